#include "app/chat/attach.h"

#include "app/index/sources.h"
#include "app/index/text_file.h"
#include "app/options/config.h"
#include "engine/base/inputs.h"
#include "engine/base/json_file.h"
#include "engine/base/text.h"

#define BLANKS " \t\n"

enum {
    WHOLE_BYTES_MAX = 8 * 1000 * 1000, /* in a message: some two million tokens */
    ASSUMED_CONTEXT = 8192,
    REPLY_TOKENS = 2048,       /* are left free, or a quarter of a small context */
    USUAL_BYTES_PER_TOKEN = 3, /* on the low side for code and for English */
    MOST_BYTES_PER_TOKEN = 16, /* a longer text is not worth counting */
};

bool attach_locate(const char *folder, const char *name, struct path *path, struct error *error)
{
    if ((strcmp(name, "~") == 0 || text_after(name, "~/")) && env_get("HOME"))
        return path_format(path, error, "%s%s", env_get("HOME"), name + 1);
    if (folder && *name != '/')
        return path_format(path, error, "%s/%s", folder, name);
    return path_format(path, error, "%s%s", strcmp(name, "-") == 0 ? "./" : "", name);
}

bool attach_locate_model(const char *folder, const char *name, struct path *path,
                         struct error *error)
{
    json_auto_t *aliases = NULL;
    const char *model = config_expand(name, &aliases, error);
    if (model != name)
        return model && path_format(path, error, "%s", model);
    if (!attach_locate(folder, name, path, error))
        return false;
    return path_is_present(path->text) || path_ends_with(name, ".gguf") ||
           attach_locate(NULL, name, path, error);
}

size_t attach_count_tokens(const struct engine *engine, const char *text)
{
    size_t count;
    return engine && engine_count_tokens(engine, text, &count)
               ? count
               : size_divide_up(strlen(text), USUAL_BYTES_PER_TOKEN);
}

static bool knows_context(const struct engine *engine)
{
    return engine && engine_info(engine)->context > 0;
}

size_t attach_context(const struct engine *engine)
{
    return knows_context(engine) ? engine_info(engine)->context : ASSUMED_CONTEXT;
}

void attached_files_free(struct attached_files *files)
{
    question_free(&files->whole);
    question_free(&files->fallback);
}

void attachment_free(struct attachment *attachment)
{
    attached_files_free(&attachment->added);
}

static void add_names(struct question *question, const char *names)
{
    buffer_printf(&question->files, "%s%s", question->files.size > 0 && *names ? ", " : "", names);
    question->typed = question->text.size;
}

void attach_files_of(struct question *question, const struct question *other)
{
    buffer_append(&question->text, buffer_text(&other->text) + other->passages_end,
                  other->typed - other->passages_end);
    add_names(question, buffer_text(&other->files));
    question->text.failed |= other->text.failed;
    if (!other->sources)
        return;
    json_t *joined = sources_join(question->sources, other->sources);
    question->text.failed |= !joined;
    json_decref(question->sources);
    question->sources = joined;
}

void attached_files_add(struct attached_files *files, const struct attached_files *more)
{
    attach_files_of(&files->whole, &more->whole);
    attach_files_of(&files->fallback, &more->fallback);
}

/* Longer than any run of backticks in the text. */
static void append_fence(struct buffer *out, const char *text)
{
    size_t length = 3;
    for (; (text = strchr(text, '`')); text += strspn(text, "`"))
        length = size_max(length, strspn(text, "`") + 1);
    while (length-- > 0)
        buffer_append_text(out, "`");
}

void attach_append_block(struct buffer *out, const char *label, const char *text)
{
    append_excerpt(out, label, PATH_MAX);
    buffer_append_text(out, ":\n");
    append_fence(out, text);
    buffer_printf(out, "\n%s\n", text);
    append_fence(out, text);
    buffer_append_text(out, "\n\n");
}

static void add_file(struct question *question, const char *label, const char *text)
{
    attach_append_block(&question->text, label, text);
    buffer_append_text(&question->files, question->files.size > 0 ? ", " : "");
    append_excerpt(&question->files, label, PATH_MAX);
    question->typed = question->text.size;
}

static size_t reply_room(size_t context)
{
    return size_min(context / 4, REPLY_TOKENS);
}

/* The rest of the prompt may take half of the room that the files left for the reply. Passages get
 * half of what is free, so files that take less than that stay whole. */
bool attach_needs_fallback(const struct engine *engine, const struct attached_files *files,
                           const char *system, const char *message)
{
    if (!knows_context(engine) || files->fallback.text.size == files->whole.text.size)
        return false;
    size_t context = attach_context(engine);
    size_t total = attach_count_tokens(engine, system) + attach_count_tokens(engine, message);
    if (total <= context - reply_room(context) / 2)
        return false;
    size_t saved = attach_count_tokens(engine, buffer_text(&files->whole.text)) -
                   attach_count_tokens(engine, buffer_text(&files->fallback.text));
    return total + saved > context;
}

/* What a message may hold, in tokens. A server that does not give its context may have a very
 * large one, so files that were named go to it whole. A folder's size is easier to overlook. */
static size_t token_limit(const struct attachment *attachment, bool is_folder)
{
    size_t context = attach_context(attachment->engine);
    return knows_context(attachment->engine) || is_folder ? context - reply_room(context)
                                                          : WHOLE_BYTES_MAX;
}

static size_t bytes_left(const struct attachment *attachment, size_t limit)
{
    size_t bytes = size_min(WHOLE_BYTES_MAX, limit * MOST_BYTES_PER_TOKEN);
    size_t other = attachment->other_text ? strlen(attachment->other_text) : 0;
    return bytes - size_min(bytes, other + attachment->added.whole.text.size);
}

static bool add_if_it_fits(struct attachment *attachment, const struct question *files,
                           size_t limit)
{
    if (files->text.size > bytes_left(attachment, limit))
        return false;
    if (attachment->used == 0 && attachment->other_text)
        attachment->used = attach_count_tokens(attachment->engine, attachment->other_text);
    size_t tokens = attach_count_tokens(attachment->engine, buffer_text(&files->text));
    if (attachment->used + tokens > limit)
        return false;
    attachment->used += tokens;
    attach_files_of(&attachment->added.whole, files);
    return true;
}

bool attach_text(struct attachment *attachment, const char *label, const char *text,
                 struct error *error)
{
    SCOPED(question_free) struct question file = {0};
    add_file(&file, label, text);
    size_t limit = token_limit(attachment, false);
    if (add_if_it_fits(attachment, &file, limit)) {
        attach_files_of(&attachment->added.fallback, &file);
        return !attached_files_failed(&attachment->added) || FAIL_MEMORY(error);
    }
    return FAIL(error,
                "%.200s: %s of text does not fit in the context; put it in a file and attach that, "
                "which is then searched",
                buffer_text(&file.files), text_of_size(strlen(text)).text);
}

/* The files of one source, as far as they have been read. */
struct whole_files {
    struct question question;
    size_t count;
    bool is_too_large;
};

/* Reads no more than `limit` bytes. Only a folder may hold what is not text. */
static bool read_files(struct file_list *list, bool is_folder, size_t limit,
                       struct whole_files *whole, struct error *error)
{
    for (size_t i = 0; i < list->count && !whole->is_too_large; i++) {
        const struct source_file *file = &list->files[i];
        /* UTF-16 may take twice the bytes. */
        if (whole->question.text.size + (size_t)file->status.st_size / 2 > limit &&
            !text_file_is_binary(file->path)) {
            whole->is_too_large = true;
            break;
        }
        SCOPED_BUFFER text = {0};
        enum text_kind kind = text_file_read(file->path, &text, error);
        if (kind != TEXT_VALID && !is_folder)
            return false;
        list->unreadable += kind == TEXT_UNREADABLE;
        if (text.size == 0 && is_folder)
            continue;
        if (!inputs_add(file->path, &file->status, error))
            return false;
        add_file(&whole->question, file->label, buffer_text(&text));
        whole->count++;
    }
    return true;
}

static bool add_source(struct attachment *attachment, json_t *source, struct whole_files *whole,
                       struct error *error)
{
    const char *name = json_text_field(source, "name");
    bool is_folder = source_is_folder(source);
    size_t limit = token_limit(attachment, is_folder);
    SCOPED(file_list_free) struct file_list list = {0};
    if (!source_list(source, &list, error) ||
        !read_files(&list, is_folder, bytes_left(attachment, limit), whole, error))
        return false;
    if (whole->count == 0 && !whole->is_too_large)
        return FAIL(error, "%s: %s", name,
                    is_folder ? "this folder has no text file that is not hidden or ignored by git"
                              : "no file matches this pattern");
    if (is_folder) {
        buffer_truncate(&whole->question.files, 0);
        append_excerpt(&whole->question.files, name, PATH_MAX);
        buffer_printf(&whole->question.files, " (%zu file%s)", whole->count, plural(whole->count));
    }
    bool fits = !whole->is_too_large && add_if_it_fits(attachment, &whole->question, limit);
    bool is_searchable = source_can_be_stored(source);
    if (!fits && !is_searchable)
        return FAIL(
            error,
            "%s: is too large to attach whole, and to be searched its full path must be UTF-8",
            name);
    SCOPED(question_free) struct question searched = {.sources = json_pack("[O]", source)};
    searched.text.failed = !searched.sources;
    if (fits)
        attachment->unreadable += list.unreadable;
    else
        attach_files_of(&attachment->added.whole, &searched);
    attach_files_of(&attachment->added.fallback, is_searchable ? &searched : &whole->question);
    return !attached_files_failed(&attachment->added) || FAIL_MEMORY(error);
}

/* Labels a file with the name as typed, so that a script's prompt is the same in any folder. */
bool attach_path(struct attachment *attachment, const char *name, struct error *error)
{
    struct path path;
    if (!*name)
        return FAIL(error, "the name of a file is empty");
    if (!attach_locate(attachment->folder, name, &path, error))
        return false;
    json_auto_t *source = source_create(name, path.text, attachment->folder, error);
    struct whole_files whole = {0};
    bool added = source && add_source(attachment, source, &whole, error);
    question_free(&whole.question);
    return added;
}

/* Returns what follows the word. */
static const char *take_word(const char *text, struct buffer *word)
{
    char quote = '\0';
    if (*text == '"' || *text == '\'')
        quote = *text++;
    for (; *text && (quote ? *text != quote : !strchr(BLANKS, *text)); text++) {
        text += !quote && text[0] == '\\' && text[1];
        buffer_append(word, text, 1);
    }
    text += *text != '\0';
    return text + strspn(text, BLANKS);
}

bool attach_names(struct attachment *attachment, const char *names, struct error *error)
{
    struct path whole;
    if (attach_locate(attachment->folder, names, &whole, error) && path_is_present(whole.text))
        return attach_path(attachment, names, error);
    do {
        SCOPED_BUFFER name = {0};
        names = take_word(names, &name);
        if (!attach_path(attachment, buffer_text(&name), error))
            return false;
    } while (*names);
    return true;
}

#include "app/chat/attach.h"

#include <sys/stat.h>

#include "app/chat/file_pattern.h"
#include "app/options/config.h"
#include "engine/base/file.h"
#include "engine/base/json_file.h"

#define BLANKS " \t\n"

enum {
    MAX_MEGABYTES = 8 /* some two million tokens */
};

bool attach_locate(const char *folder, const char *name, struct path *path, struct error *error)
{
    if (strncmp(name, "~/", 2) == 0 && env_get("HOME"))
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

bool attach_fits(const struct question *question, size_t more, struct error *error)
{
    return question->text.size + more <= (size_t)MAX_MEGABYTES * 1000000 ||
           FAIL(error, "a message's files may hold %d MB in all", MAX_MEGABYTES);
}

static void add_names(struct question *question, const char *names)
{
    buffer_printf(&question->files, "%s%s", question->files.size > 0 && *names ? ", " : "", names);
    question->typed = question->text.size;
}

void attach_files_of(struct question *question, const struct question *other)
{
    buffer_append(&question->text, buffer_text(&other->text), other->typed);
    add_names(question, buffer_text(&other->files));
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

static bool read_file(struct question *question, const char *path, const char *name,
                      struct error *error)
{
    struct stat status;
    bool found = stat(path, &status) == 0;
    if (found && !S_ISREG(status.st_mode))
        return FAIL(error, "%s: not a regular file", path);
    if (found && !attach_fits(question, (size_t)status.st_size, error))
        return FAIL_IN(error, "%s", path);
    SCOPED_BUFFER text = {0}, label = {0};
    if (!file_read_message(path, &text, error))
        return false;
    append_excerpt(&label, name, PATH_MAX);
    buffer_printf(&question->text, "%s:\n", buffer_text(&label));
    append_fence(&question->text, buffer_text(&text));
    buffer_printf(&question->text, "\n%s\n", buffer_text(&text));
    append_fence(&question->text, buffer_text(&text));
    buffer_append_text(&question->text, "\n\n");
    add_names(question, buffer_text(&label));
    return !question->text.failed || FAIL_MEMORY(error);
}

/* Labels a file with the name as typed, so that a script's prompt is the same in any folder. */
static size_t read_matches(struct question *question, const char *folder, const char *name,
                           struct error *error)
{
    struct path path;
    if (!attach_locate(folder, name, &path, error))
        return 0;
    if (path_is_present(path.text) || !strpbrk(name, "*?["))
        return read_file(question, path.text, name, error);
    SCOPED(file_matches_free) struct file_matches matches = {0};
    bool read = file_pattern_expand(folder, *name == '~' ? path.text : name, &matches, error) &&
                (matches.count > 0 || FAIL(error, "%s: no file matches this pattern", name));
    for (size_t i = 0; read && i < matches.count; i++)
        read = attach_locate(folder, matches.names[i], &path, error) &&
               read_file(question, path.text, matches.names[i], error);
    return read ? matches.count : 0;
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

size_t attach_read(struct question *question, const char *folder, const char *names,
                   struct error *error)
{
    struct path whole;
    if (attach_locate(folder, names, &whole, error) && path_is_present(whole.text))
        return read_file(question, whole.text, names, error);
    size_t total = 0, count;
    do {
        SCOPED_BUFFER name = {0};
        names = take_word(names, &name);
        total += count = read_matches(question, folder, buffer_text(&name), error);
    } while (*names && count > 0);
    return count > 0 ? total : 0;
}

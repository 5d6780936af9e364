#include "app/commands/prompt.h"

#include <errno.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/base/console.h"
#include "app/base/launcher.h"
#include "app/chat/attach.h"
#include "app/chat/next_message.h"
#include "app/options/option_value.h"
#include "engine/base/file.h"
#include "engine/base/text.h"

enum { INPUT_NOTE_MILLISECONDS = 3000 };

/* Zero if there is no such file. */
static mode_t mode_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_mode : 0;
}

static bool has_question(const struct options *options)
{
    return options->prompt.texts.count > 0 || options->operands.count > 0;
}

/* Without a question the files hold the prompt, which a folder cannot. */
bool prompt_is_in_files(const struct options *options)
{
    for (size_t i = 0; i < options->prompt.files.count; i++)
        if (S_ISDIR(mode_of(options->prompt.files.values[i])))
            return false;
    return options->prompt.files.count > 0 && !has_question(options);
}

bool prompt_is_given(const struct options *options)
{
    return has_question(options) || prompt_is_in_files(options);
}

/* Standard input follows the question anyway, so it is never attached. */
static bool names_input(const char *name)
{
    return strcmp(name, "-") == 0 || strcmp(name, "/dev/stdin") == 0;
}

/* Standard input often comes from a log or a diff, in which a stray byte is no reason to refuse. */
static bool read_message(const char *path, struct buffer *text, struct error *error)
{
    if (strcmp(path, "-") != 0)
        return file_read_message(path, text, error);
    size_t replaced = 0;
    bool read = file_read_piped(text, &replaced, error);
    if (read && replaced > 0)
        console_note("standard input is not all UTF-8: %zu byte%s became U+FFFD", replaced,
                     plural(replaced));
    return read;
}

static bool read_piped(const struct options *options, struct buffer *piped, struct error *error)
{
    bool has_prompt = prompt_is_given(options);
    /* A launcher leaves standard input open for ever. Other parents may too, hence the note. */
    if (isatty(STDIN_FILENO) || (has_prompt && launcher_read().launched))
        return true;
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    if (has_prompt && poll(&input, 1, INPUT_NOTE_MILLISECONDS) == 0)
        console_note("waiting for standard input; if none is coming, add </dev/null");
    return read_message("-", piped, error);
}

static bool check_attachment(const char *name, struct error *error)
{
    struct path path;
    if (strpbrk(name, "*?["))
        return true;
    return attach_locate(NULL, name, &path, error) &&
           (access(path.text, R_OK) == 0 || FAIL(error, "%s: %s", name, strerror(errno)));
}

bool prompt_read(const struct options *options, bool with_input, struct buffer *text,
                 struct error *error)
{
    const struct text_list *files = &options->prompt.files;
    bool attaches = !prompt_is_in_files(options), input_is_named = false;
    for (size_t i = 0; attaches && i < files->count; i++) {
        input_is_named |= names_input(files->values[i]);
        if (!names_input(files->values[i]) && !check_attachment(files->values[i], error))
            return false;
    }
    for (size_t i = 0; i < options->operands.count; i++)
        buffer_printf(text, "%s%s", i > 0 ? " " : "", options->operands.values[i]);
    SCOPED_BUFFER piped = {0};
    bool ok = text_list_join(&options->prompt.texts, NULL, "\n\n", text, error) &&
              (attaches || text_list_join(files, read_message, "\n\n", text, error)) &&
              (input_is_named ? read_message("-", &piped, error)
                              : !with_input || read_piped(options, &piped, error));
    if (ok && piped.size > 0) {
        buffer_append_text(text, text->size > 0 ? "\n\n" : "");
        buffer_append(text, piped.data, piped.size);
    }
    return ok && (!text->failed || FAIL_MEMORY(error));
}

/* A shell makes a pipe of <(command), which can be read only once, and so is never searched. */
static bool attach_named(struct chat *chat, const char *name, struct error *error)
{
    if (!S_ISFIFO(mode_of(name)))
        return next_message_attach_path(chat, name, error);
    SCOPED_BUFFER text = {0};
    return file_read_message(name, &text, error) &&
           next_message_attach_text(chat, name, buffer_text(&text), error);
}

bool prompt_attach(struct chat *chat, struct error *error)
{
    const struct text_list *files = &chat->setup.given->prompt.files;
    size_t count = prompt_is_in_files(chat->setup.given) ? 0 : files->count;
    for (size_t i = 0; i < count; i++)
        if (!names_input(files->values[i]) && !attach_named(chat, files->values[i], error))
            return false;
    return true;
}

#include "ui/input/external_editor.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/base/env.h"
#include "engine/base/file.h"
#include "ui/input/editor.h"

#define SUFFIX ".md"

/* Fills in the template `path`. Only the user can read the file. */
static bool write_input_line(char *path, struct error *error)
{
    int descriptor = mkstemps(path, strlen(SUFFIX));
    if (descriptor < 0)
        return FAIL(error, "%s: %s", path, strerror(errno));
    struct span input_line = editor_input_line().text;
    bool written = input_line.size == 0 ||
                   dprintf(descriptor, "%.*s\n", (int)input_line.size, input_line.data) > 0;
    if (close(descriptor) == 0 && written)
        return true;
    error_set(error, "%s: %s", path, strerror(errno));
    unlink(path);
    return false;
}

static void append_shell_word(struct buffer *command, const char *word)
{
    buffer_append_text(command, " '");
    for (; *word; word++)
        if (*word == '\'')
            buffer_append_text(command, "'\\''");
        else
            buffer_append(command, word, 1);
    buffer_append_text(command, "'");
}

/* The variable is a shell command, as for git. Standard output may be a file, in line mode. */
static bool run_on(const char *path, struct error *error)
{
    const char *program = env_get("VISUAL") ? env_get("VISUAL") : env_get("EDITOR");
    program = program ? program : "vi";
    SCOPED_BUFFER command = {0};
    buffer_printf(&command, "%s%s", isatty(STDOUT_FILENO) ? "" : "exec >&2; ", program);
    append_shell_word(&command, path);

    /* Ctrl-Z in the editor must stop the whole job, and the signal pipe is not read meanwhile. */
    struct sigaction before;
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, &before);
    int status = command.failed ? -1 : system(command.data);
    sigaction(SIGTSTP, &before, NULL);
    return status == 0 ||
           FAIL(error, "%s failed, so the draft is as it was; $VISUAL names the editor", program);
}

bool external_editor_run(struct error *error)
{
    SCOPED_BUFFER path = {0}, text = {0};
    buffer_printf(&path, "%s/vitro-XXXXXX" SUFFIX, env_get("TMPDIR") ? env_get("TMPDIR") : "/tmp");
    bool written = path.failed ? FAIL_MEMORY(error) : write_input_line(path.data, error);
    bool edited = written && run_on(path.data, error);
    bool read = edited && file_read_message(path.data, &text, error);
    if (read)
        editor_replace(buffer_text(&text));
    /* A file that cannot be read holds the user's work, and the error names it. */
    if (written && read == edited)
        unlink(path.data);
    return read;
}

/* Slash commands that take a reply, or its code, out of the chat. */
#include <errno.h>
#include <sys/stat.h>

#include "app/base/output_file.h"
#include "app/chat/attach.h"
#include "app/chat/queue.h"
#include "app/chat/show.h"
#include "app/chat/slash_command.h"
#include "engine/base/json_file.h"
#include "ui/text/code_block.h"

enum { MOST_COMPARED = 100 /* code blocks; each costs a parse of the reply */ };

static bool find_code(const char *answer, size_t number, struct buffer *code, struct error *error)
{
    size_t count = code_block_find(span_of(answer), number, code);
    if (number > count)
        return FAIL(error, "the reply has %zu code block%s", count, plural(count));
    return !code->failed || FAIL_MEMORY(error);
}

static bool run_copy(struct chat *chat, const char *argument, struct error *error)
{
    const struct turn *turn = slash_target(chat);
    if (!turn)
        return FAIL(error, "there is no reply to copy");
    SCOPED_BUFFER code = {0};
    size_t number;
    if (*argument && !(slash_number(argument, &number, error) &&
                       find_code(turn_answer(turn), number, &code, error)))
        return false;
    struct action copy = {.kind = ACTION_COPY,
                          .text = *argument ? buffer_text(&code) : turn_answer(turn)};
    if (!display_act(chat->display, copy))
        return FAIL(error, "a clipboard needs a terminal");
    SCOPED_BUFFER source = {0};
    if (chat->line->target)
        buffer_printf(&source, " of turn %zu", turn->depth + 1);
    chat_say(chat, ENTRY_NOTE, "Sent %s%s%s to the terminal's clipboard.",
             *argument ? "code block " : "the reply", argument, buffer_text(&source));
    return true;
}

const struct slash_command slash_copy = {{"/copy", "[N]", "copy the reply, or its Nth code block"},
                                         .run = run_copy,
                                         .traits = NOT_IN_SCRIPTS};

/* Takes "FILE" or "FILE N". The name may have spaces, and quotes around it. `*number` stays zero if
 * there is none. */
static bool parse_write(const char *argument, struct buffer *name, size_t *number,
                        struct error *error)
{
    const char *space = strrchr(argument, ' ');
    struct span text = span_of(argument);
    if (space && !space[1 + strspn(space + 1, "0123456789")]) {
        if (!slash_number(space + 1, number, error))
            return false;
        text.size = (size_t)(space - argument);
        while (text.data[text.size - 1] == ' ')
            text.size--;
    }
    if (text.size > 2 && strchr("\"'", text.data[0]) && text.data[text.size - 1] == text.data[0])
        text = (struct span){text.data + 1, text.size - 2};
    buffer_append(name, text.data, text.size);
    return !name->failed || FAIL_MEMORY(error);
}

/* The longest block is usually the program; the others tend to install or run it. */
static size_t longest_block(const char *answer, size_t count)
{
    size_t longest = 1, longest_size = 0;
    for (size_t number = 1; number <= count; number++) {
        SCOPED_BUFFER code = {0};
        code_block_find(span_of(answer), number, &code);
        longest = code.size > longest_size ? number : longest;
        longest_size = size_max(code.size, longest_size);
    }
    return longest;
}

/* Appends the code, and to `source` what it is. */
static bool choose_code(const struct turn *turn, size_t number, struct buffer *code,
                        struct buffer *source, struct error *error)
{
    const char *answer = turn_answer(turn);
    if (*turn_setting(turn, "schema") && number == 0) {
        buffer_printf(code, "%s\n", answer);
        buffer_append_text(source, "the answer");
        return true;
    }
    size_t count = code_block_find(span_of(answer), 0, code);
    bool guesses = number == 0 && count > 1;
    if (count == 0)
        return FAIL(error, "the reply has no code block; /export writes the whole chat");
    if (guesses && count > MOST_COMPARED)
        return FAIL(error, "the reply has %zu code blocks; /write FILE N takes one", count);
    if (number == 0)
        number = longest_block(answer, count);
    buffer_printf(source, "code block %zu%s", number, guesses ? ", the longest," : "");
    return find_code(answer, number, code, error) &&
           (code->size > 0 || FAIL(error, "code block %zu is empty", number));
}

/* Whoever may read the file may then run it. */
static bool make_executable(const char *path, struct error *error)
{
    struct stat status;
    return (stat(path, &status) == 0 &&
            chmod(path, (status.st_mode & ACCESSPERMS) | (status.st_mode & 0444) >> 2) == 0) ||
           FAIL(error, "%s: written, but not made executable: %s", path, strerror(errno));
}

static bool run_write(struct chat *chat, const char *argument, struct error *error)
{
    const struct turn *turn = slash_target(chat);
    SCOPED_BUFFER name = {0}, code = {0}, source = {0};
    size_t number = 0;
    struct path path;
    if (!turn)
        return FAIL(error, "there is no reply to write");
    if (!parse_write(argument, &name, &number, error) ||
        !choose_code(turn, number, &code, &source, error) ||
        !attach_locate(chat->setup.folder, name.data, &path, error) ||
        !output_check(path.text, OUTPUT_CODE, error))
        return false;
    bool replaces = path_is_present(path.text), is_cut = turn->finish_reason != FINISH_COMPLETE;
    if (replaces && !chat->display->can_ask)
        return FAIL(error, "%s exists, and nobody can be asked whether to replace it", path.text);
    const char *question =
        is_cut ? "The reply was cut short. Replace this file?" : "Replace this file?";
    enum user_answer answer = replaces ? queue_ask(chat, question, path.text) : ANSWER_YES;
    if (answer == ANSWER_NO)
        chat_say(chat, ENTRY_NOTE, "%s is as it was.", path.text);
    if (answer != ANSWER_YES)
        return true;
    bool is_script = !replaces && text_after(buffer_text(&code), "#!");
    if (!output_write(path.text, OUTPUT_CODE, &code, error) ||
        (is_script && !make_executable(path.text, error)))
        return false;
    chat_say(chat, ENTRY_NOTE, "Wrote %s of turn %zu to %s (%s%s).", buffer_text(&source),
             turn->depth + 1, path.text, text_of_size(code.size).text,
             is_script ? ", executable" : "");
    if (is_cut)
        chat_say(chat, ENTRY_WARNING, "The reply was cut short, so the code may be too.");
    return true;
}

const struct slash_command slash_write = {
    {"/write", "FILE [N]", "save the reply's longest code block, or its Nth"},
    .run = run_write,
    .traits = QUEUED | NOT_IN_SCRIPTS | TAKES_TURN | TAKES_PATH | RUNS_AT_EXIT};

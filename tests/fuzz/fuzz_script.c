/* A script, or a recording if the input begins with a brace. A script that is read must read the
 * same once it is written again, and any recording can be compared with a run. */
#include <stdlib.h>

#include "app/chat/slash.h"
#include "app/replay/expectation.h"
#include "app/replay/line.h"
#include "app/replay/recording.h"
#include "app/store/script.h"
#include "engine/base/text.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/scratch.h"

static const char a_run[] =
    "{\"format\": \"vitro-recording\", \"version\": 1, \"model\": {\"name\": \"tiny\"},"
    " \"settings\": {\"ctx-size\": \"9\"}, \"turns\": [{\"prompt\": \"hi\", \"reply\": \"Hé th\","
    " \"tokens\": \"259:1 260:3 261:2\", \"settings\": {\"seed\": \"0\"}}]}";

static bool is_text(struct span text)
{
    return !memchr(text.data, '\0', text.size) && text_valid_length(text) == text.size;
}

/* Only a command that stays within the scratch folder may look at files. */
static void check_command(const char *line)
{
    static const char *folder;
    if (!folder) {
        scratch_write("a.txt", "``` a\n", 6);
        scratch_write("b c.txt", "\xFF", 1);
        folder = scratch_path(".");
    }
    struct slash_line slash;
    if (!slash_parse(line, &slash))
        return;
    bool may_leave = strpbrk(line + 1, "/~") || strstr(line, "..");
    struct error error = {0};
    if (!(slash.command && slash.command->traits & TAKES_PATH && may_leave))
        require(slash_check(line, folder, &error) || *error.message);
}

static void try_step(const struct step *step)
{
    struct error error;
    SCOPED(line_free) struct played_line line = {0};
    SCOPED(expectation_free) struct expectation expectation = {0};
    const struct turn turn = {.reply = step->text}; /* so that replies vary too */
    if (step_is_choice(step))
        line_prepare(&line, step, (struct test_case){0}, NULL, &error);
    else if (step->kind == STEP_COMMAND)
        check_command(step->text.data);
    else if (step_is_check(step) &&
             expectation_prepare(&expectation, step, (struct test_case){0}, &error))
        expectation_test(&expectation, &turn, &error);
}

/* Any text can be a message, and any text an argument. */
static void require_it_reads_back(struct span text)
{
    struct buffer written = {0};
    struct script again = {0};
    struct error error;
    script_append_message(&written, text);
    script_append_command(&written, "/expect", text);
    require(script_parse(&again, "again", buffer_span(&written), &error) && again.count == 2);
    require(again.steps[0].kind == STEP_MESSAGE && again.steps[1].kind == STEP_EXPECT);
    for (size_t i = 0; i < again.count; i++)
        require(span_equals(text, again.steps[i].text.data));
    script_free(&again);
    buffer_free(&written);
}

static void try_script(struct span text)
{
    struct script script = {0};
    struct error error;
    bool read = script_parse(&script, "name", text, &error);
    require(read || strncmp(error.message, "name:", strlen("name:")) == 0);
    for (size_t i = 0; read && i < script.count; i++) {
        require(script.steps[i].line > (i > 0 ? script.steps[i - 1].line : 0));
        require_it_reads_back(buffer_span(&script.steps[i].text));
        try_step(&script.steps[i]);
    }
    if (read && script.count > 0)
        require_it_reads_back(text);
    script_free(&script);
}

static void try_recording(struct span text)
{
    struct error error;
    json_t *recorded = recording_parse(text, &error);
    if (!recorded)
        return;
    json_t *now = recording_parse(span_of(a_run), &error);
    require(now != NULL);
    for (size_t turn = 0; turn <= recording_turn_count(recorded); turn++) {
        struct difference difference = {0};
        require(!recording_differs(recorded, recorded, turn, &difference));
        if (recording_differs(recorded, now, turn, &difference))
            require(difference.summary.size > 0 && !strchr(difference.summary.data, '\n') &&
                    is_text(buffer_span(&difference.summary)));
        buffer_free(&difference.summary);
        buffer_free(&difference.changes);
    }
    json_decref(now);
    json_decref(recorded);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span text = {(const char *)data, size};
    if (size > 0 && is_text(text))
        (*data == '{' ? try_recording : try_script)(text);
    return 0;
}

#include "app/replay/line.h"

#include "app/base/write.h"
#include "app/cases/fill.h"
#include "app/chat/attach.h"
#include "app/chat/slash.h"

static bool is_named(const struct step *step, const char *name, struct slash_line *slash)
{
    return step->kind == STEP_COMMAND && slash_parse(step->text.data, slash) &&
           span_equals(slash->command ? span_of(slash->command->help.name) : slash->name, name);
}

bool step_is_choice(const struct step *step)
{
    return is_named(step, "/choose", &(struct slash_line){0});
}

bool step_asks_model(const struct step *step)
{
    struct slash_line slash;
    if (step->kind != STEP_COMMAND)
        return step->kind == STEP_MESSAGE;
    return slash_parse(step->text.data, &slash) && slash.command &&
           slash.command->traits & ASKS_MODEL;
}

static bool add_option(json_t *options, struct span text, struct test_case row, struct error *error)
{
    SCOPED_BUFFER filled = {0};
    if (!fill(text, row, FILL_TEXT, &filled, error))
        return false;
    struct span option = span_trim(buffer_span(&filled));
    size_t count = json_array_size(options);
    if (option.size == 0)
        return FAIL(error, "option %zu of /choose is empty", count + 1);
    if (count == ENGINE_MAX_OPTIONS)
        return FAIL(error, "/choose takes %d options at most", ENGINE_MAX_OPTIONS);
    for (size_t i = 0; i < count; i++)
        if (span_equals(option, json_string_value(json_array_get(options, i))))
            return FAIL(error, "/choose has the option '%.*s' twice", SPAN_ARGUMENTS(option));
    return json_array_append_new(options, json_of_span(option)) == 0 || FAIL_MEMORY(error);
}

static bool prepare_options(struct span text, struct test_case row, struct buffer *out,
                            struct error *error)
{
    if (fill_find(text, row, "|") == text.size)
        return FAIL(error, "usage: /choose A|B|..., with each | in the script itself");
    json_auto_t *options = json_array();
    for (size_t at = 0, size; at <= text.size; at += size + 1) {
        size = fill_find((struct span){text.data + at, text.size - at}, row, "|");
        if (!add_option(options, (struct span){text.data + at, size}, row, error))
            return false;
    }
    write_json(out, json_incref(options), LAYOUT_ONE_LINE);
    buffer_truncate(out, span_trim(buffer_span(out)).size);
    return !out->failed || FAIL_MEMORY(error);
}

/* The filled argument must name one file or folder below the folder that the script spells out.
 * /read takes an existing name literally, so a value cannot act as a pattern or a list. */
static bool prepare_read(struct span argument, struct test_case row, const char *folder,
                         struct buffer *out, struct error *error)
{
    SCOPED_BUFFER filled = {0};
    if (!fill(argument, row, FILL_TEXT, &filled, error))
        return false;
    const char *name = buffer_text(&filled);
    size_t given = fill_literal_size(argument);
    const char *component = name + given;
    while (component > name && component[-1] != '/')
        component--;
    if ((component == name && strspn(name, "/~") > 0) || strstr(component, "../") ||
        strcmp(basename(component), "..") == 0)
        return FAIL(error, "'%.200s': a case's value cannot lead /read out of its folder", name);
    struct path path;
    if (!attach_locate(folder, name, &path, error))
        return false;
    bool is_folder_itself = component[strspn(component, "./")] == '\0';
    if (is_folder_itself || span_trim(buffer_span(&filled)).size < filled.size ||
        !path_is_present(path.text) || strcmp(name, "off") == 0)
        return FAIL(error, "'%.200s' is not the name of a file in %s", name, folder);
    buffer_printf(out, "/read %s", name);
    return !out->failed || FAIL_MEMORY(error);
}

bool line_prepare(struct played_line *line, const struct step *step, struct test_case row,
                  const char *folder, struct error *error)
{
    struct span text = buffer_span(&step->text);
    struct slash_line slash;
    if (step->kind == STEP_MESSAGE) {
        line->kind = LINE_MESSAGE;
        return fill(text, row, FILL_TEXT, &line->text, error) &&
               (!text_is_blank(buffer_text(&line->text)) || FAIL(error, "the message is empty"));
    }
    if (is_named(step, "/choose", &slash)) {
        line->kind = LINE_OPTIONS;
        return prepare_options(slash.argument, row, &line->text, error);
    }
    line->kind = LINE_COMMAND;
    if (!row.cases || fill_literal_size(text) == text.size)
        return fill(text, row, FILL_TEXT, &line->text, error);
    if (is_named(step, "/system", &slash)) {
        line->kind = LINE_SYSTEM_PROMPT;
        return fill(slash.argument, row, FILL_TEXT, &line->text, error);
    }
    if (is_named(step, "/read", &slash))
        return prepare_read(slash.argument, row, folder, &line->text, error);
    if (is_named(step, "/set", &slash) || is_named(step, "/think", &slash))
        return fill(text, row, FILL_NUMBER, &line->text, error);
    return FAIL(error, "a case's values go in messages, checks, /system, /choose and /read, and as "
                       "numbers in /set and /think");
}

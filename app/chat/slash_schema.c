/* The slash command for the form of the answers. */
#include "app/chat/attach.h"
#include "app/chat/show.h"
#include "app/chat/slash_command.h"
#include "app/session/schema.h"

static bool read_schema(const char *argument, const char *folder, struct buffer *schema,
                        struct error *error)
{
    const char *pattern = slash_after_word(argument, "regex");
    if (strcmp(argument, "off") == 0)
        return true;
    if (pattern)
        return *pattern ? schema_from_regex(pattern, schema, error)
                        : FAIL(error, "/schema regex needs a pattern");
    if (strcmp(argument, "json") == 0)
        return schema_from_json(span_of(SCHEMA_OF_ANY_OBJECT), schema, error);
    if (*argument == '{' || strcmp(argument, "true") == 0)
        return schema_from_json(span_of(argument), schema, error);
    struct path path;
    return attach_locate(folder, argument, &path, error) &&
           schema_from_file(path.text, schema, error);
}

static bool check_schema(const char *argument, const char *folder, struct error *error)
{
    SCOPED_BUFFER schema = {0};
    return !*argument || read_schema(argument, folder, &schema, error);
}

static bool run_schema(struct chat *chat, const char *argument, struct error *error)
{
    struct buffer schema = {0}, shown = {0};
    if (*argument && !read_schema(argument, chat->setup.folder, &schema, error)) {
        buffer_free(&schema);
        return false;
    }
    if (*argument) {
        buffer_free(&chat->schema);
        chat->schema = schema;
    }
    show_append_schema(chat, &shown);
    return show_note(chat, &shown, error);
}

const struct slash_command slash_schema = {
    {"/schema", "[FORM]", "answer as {SCHEMA}, FILE, json, regex RE; or off"},
    .run = run_schema,
    .traits = QUEUED | TAKES_PATH | PREREQUISITE | RUNS_AT_EXIT,
    .check = check_schema,
    .words = "json regex off "};

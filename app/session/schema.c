#include "app/session/schema.h"

#include "engine/base/file.h"
#include "engine/base/json_file.h"
#include "engine/base/reply_layout.h"
#include "engine/base/text.h"

#define REGEX_PREFIX "regex "

struct response_format schema_format(const char *schema)
{
    const char *pattern = text_after(schema, REGEX_PREFIX);
    if (pattern)
        return (struct response_format){RESPONSE_REGEX, pattern};
    return *schema ? (struct response_format){RESPONSE_JSON, schema} : (struct response_format){0};
}

static bool can_enforce(enum response_kind kind, struct span source, struct error *error)
{
    struct grammar *grammar = response_format_compile(kind, source, GRAMMAR_STRICT, error);
    grammar_destroy(grammar);
    return grammar != NULL;
}

bool schema_from_json(struct span json, struct buffer *schema, struct error *error)
{
    if (!can_enforce(RESPONSE_JSON, json, error))
        return false;
    bool in_string = false;
    for (size_t at = 0; at < json.size;) {
        size_t size = json.data[at] == '\\' ? 2 : 1;
        in_string ^= json.data[at] == '"';
        if (in_string || !byte_is_space(json.data[at]))
            buffer_append(schema, json.data + at, size);
        at += size;
    }
    return !schema->failed || FAIL_MEMORY(error);
}

bool schema_from_file(const char *path, struct buffer *schema, struct error *error)
{
    SCOPED_BUFFER json = {0};
    return file_read_text_within(path, GRAMMAR_SOURCE_BYTES_MAX, &json, error) &&
           (schema_from_json(buffer_span(&json), schema, error) || FAIL_IN(error, "%s", path));
}

/* White space that a line of a script would lose is spelled as an escape. */
bool schema_from_regex(const char *pattern, struct buffer *schema, struct error *error)
{
    if (!can_enforce(RESPONSE_REGEX, span_of(pattern), error))
        return false;
    buffer_append_text(schema, REGEX_PREFIX);
    for (const char *at = pattern; *at; at++) {
        const char *start = at;
        at += *at == '\\' && at[1];
        if (byte_is_space(*at) && (*at != ' ' || start == pattern || !at[1]))
            buffer_printf(schema, "\\x%02x", *at);
        else
            buffer_append(schema, start, (size_t)(at + 1 - start));
    }
    return !schema->failed || FAIL_MEMORY(error);
}

bool schema_from_options(const struct schema_options *options, struct buffer *schema,
                         struct error *error)
{
    if (options->json_schema_path)
        return schema_from_file(options->json_schema_path, schema, error);
    if (options->regex)
        return schema_from_regex(options->regex, schema, error) || FAIL_IN(error, "--regex");
    const char *json = options->any_object ? SCHEMA_OF_ANY_OBJECT : options->json_schema;
    if (!json || schema_from_json(span_of(json), schema, error))
        return true;
    return path_is_present(json) ? FAIL(error, "-j takes the schema itself; for a file, use -jf")
                                 : FAIL_IN(error, "-j");
}

#include "app/serve/api_json.h"

#include <float.h>

#include "engine/base/json_any.h"

static int append_bytes(const char *bytes, size_t size, void *out)
{
    buffer_append(out, bytes, size);
    return 0;
}

static void append_value(struct buffer *out, const json_t *value, size_t digits)
{
    size_t flags = JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(digits);
    if (!value || json_dump_callback(value, append_bytes, out, flags) != 0)
        out->failed = true;
}

void api_append_json(struct buffer *out, json_t *value)
{
    append_value(out, value, FLT_DECIMAL_DIG);
    json_decref(value);
}

/* Seventeen digits would show the model 0.1 as 0.10000000000000001. */
void api_append_copy(struct buffer *out, const json_t *value)
{
    SCOPED_BUFFER brief = {0};
    append_value(&brief, value, DBL_DIG);
    json_auto_t *read_back = json_parse_any(buffer_span(&brief), IGNORED_ERROR);
    append_value(out, value, json_equal(read_back, value) ? DBL_DIG : DBL_DECIMAL_DIG);
}

void api_append_error(struct buffer *out, const struct api_error *error)
{
    const char *type =
        error->status >= HTTP_SERVER_ERROR ? "server_error" : "invalid_request_error";
    api_append_json(out, json_pack("{s{so ss sn ss?}}", "error", "message",
                                   json_of_text(error->cause.message), "type", type, "param",
                                   "code", error->code));
}

bool api_read_bool(const json_t *object, const char *key, bool *value, struct error *error)
{
    const json_t *field = json_field(object, key);
    if (json_is_boolean(field))
        *value = json_is_true(field);
    return !field || json_is_boolean(field) || FAIL(error, "%s: must be true or false", key);
}

bool api_read_count(const json_t *object, const char *key, size_t most, size_t *value,
                    struct error *error)
{
    const json_t *field = json_field(object, key);
    uint64_t count = *value;
    if (field && !json_whole(field, most, &count))
        return FAIL(error, "%s: must be a whole number from 0 to %zu", key, most);
    *value = count;
    return true;
}

const char *api_text_of(const json_t *value)
{
    const char *text = json_string_value(value);
    return text && strlen(text) == json_string_length(value) ? text : NULL;
}

bool api_read_text(const json_t *object, const char *key, const char **value, struct error *error)
{
    const json_t *field = json_field(object, key);
    if (api_text_of(field))
        *value = json_string_value(field);
    return !field || api_text_of(field) || FAIL(error, "%s: must be a string without NUL", key);
}

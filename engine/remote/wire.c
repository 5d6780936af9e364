#include "engine/remote/wire.h"

#include "engine/base/utf8_stream.h"
#include "engine/remote/json_repair.h"

json_t *wire_parse_chunk(struct span bytes, unsigned *high_surrogate)
{
    struct buffer text = utf8_repair(bytes), json = {0};
    json_repair(&json, buffer_text(&text), high_surrogate);
    json_t *root = json_loads(buffer_text(&json), JSON_DECODE_INT_AS_REAL, NULL);
    buffer_free(&text);
    buffer_free(&json);
    return root;
}

json_t *wire_parse(struct span bytes)
{
    return wire_parse_chunk(bytes, NULL);
}

struct span wire_text(const json_t *value)
{
    return json_is_string(value) ? json_span(value) : span_of("");
}

size_t wire_count(const json_t *object, const char *key)
{
    uint64_t count = 0;
    return json_whole(json_field(object, key), INT32_MAX, &count) ? count : 0;
}

const json_t *wire_complaint(const json_t *answer)
{
    static const char *const keys[] = {"error", "detail", "message", "msg"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const json_t *outer = json_field(answer, keys[i]);
        const json_t *inner =
            outer ? wire_complaint(json_is_array(outer) ? json_array_get(outer, 0) : outer) : NULL;
        if (outer)
            return inner ? inner : outer;
    }
    return NULL;
}

#include "engine/remote/wire.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "engine/base/json_any.h"
#include "engine/base/utf8_stream.h"

#define REPLACEMENT "\\uFFFD"

enum {
    ESCAPE_SIZE = 6, /* \uXXXX */
    NO_ESCAPE = 0x10000,
};

struct json_repair {
    struct buffer *out;
    unsigned carried; /* the high surrogate that ended the text of the chunk before */
    unsigned held;    /* the one to carry to the next chunk */
};

static unsigned escape_at(const char *text)
{
    if (text[0] != '\\' || text[1] != 'u')
        return NO_ESCAPE;
    char digits[5] = "";
    for (size_t i = 0; i < 4; i++) {
        if (!isxdigit((unsigned char)text[2 + i]))
            return NO_ESCAPE;
        digits[i] = text[2 + i];
    }
    return (unsigned)strtoul(digits, NULL, 16);
}

static bool is_high(unsigned unit)
{
    return unit >= 0xD800 && unit <= 0xDBFF;
}

static bool is_low(unsigned unit)
{
    return unit >= 0xDC00 && unit <= 0xDFFF;
}

/* Each of these takes the text at `at`, and returns the first byte that it has not consumed. */
static const char *complete_pair(struct json_repair *repair, const char *at)
{
    unsigned low = escape_at(at);
    repair->held = 0;
    if (!is_low(low)) {
        buffer_append_text(repair->out, REPLACEMENT);
        return at;
    }
    buffer_printf(repair->out, "\\u%04X\\u%04X", repair->carried, low);
    return at + ESCAPE_SIZE;
}

static const char *copy_escape(struct json_repair *repair, const char *at, bool is_reply_text)
{
    unsigned unit = escape_at(at);
    size_t size = unit == NO_ESCAPE ? strnlen(at, 2) : ESCAPE_SIZE;
    if (is_high(unit) && is_low(escape_at(at + size))) {
        size += ESCAPE_SIZE;
        buffer_append(repair->out, at, size);
    } else if (is_high(unit) && is_reply_text && at[size] == '"') {
        repair->held = unit;
    } else if (is_high(unit) || is_low(unit) || unit == 0) {
        buffer_append_text(repair->out, REPLACEMENT);
    } else {
        buffer_append(repair->out, at, size);
    }
    return at + size;
}

static const char *copy_string(struct json_repair *repair, const char *at, bool is_reply_text)
{
    buffer_append(repair->out, at++, 1);
    if (is_reply_text && repair->carried && *at != '"')
        at = complete_pair(repair, at);
    while (*at && *at != '"') {
        size_t plain = strcspn(at, "\\\"");
        buffer_append(repair->out, at, plain);
        at = plain > 0 ? at + plain : copy_escape(repair, at, is_reply_text);
    }
    size_t quote = strnlen(at, 1);
    buffer_append(repair->out, at, quote);
    return at + quote;
}

/* A number, a literal or one byte of punctuation. */
static const char *copy_bare(struct buffer *out, const char *at)
{
    size_t size = strcspn(at, "\"{}[]:, \t\r\n");
    char *end = NULL;
    double number = size > 0 ? strtod(at, &end) : 0;
    size = size_max(size, 1);
    if (end == at + size && !isfinite(number))
        buffer_append_text(out, number < 0 ? "-1e300" : "null");
    else
        buffer_append(out, at, size);
    return at + size;
}

static bool names_reply_text(struct span key)
{
    static const char *const keys[] = {
        "\"content\"",   "\"text\"",     "\"refusal\"",
        "\"reasoning\"", "\"thinking\"", "\"reasoning_content\"",
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (span_equals(key, keys[i]))
            return true;
    }
    return false;
}

/* -Infinity becomes a very low number, other numbers that are not finite become null, and an
 * escaped NUL or half of a surrogate pair becomes U+FFFD. */
static void repair_json(struct buffer *out, const char *json, unsigned *high_surrogate)
{
    unsigned carried = high_surrogate ? *high_surrogate : 0;
    struct json_repair repair = {.out = out, .carried = carried, .held = carried};
    struct span last_string = {0};
    bool after_colon = false;
    for (const char *at = json; *at;) {
        const char *start = at;
        if (*start == '"') {
            bool is_reply_text = high_surrogate && after_colon && names_reply_text(last_string);
            at = copy_string(&repair, start, is_reply_text);
            last_string = (struct span){start, (size_t)(at - start)};
        } else {
            at = copy_bare(out, start);
        }
        if (!isspace((unsigned char)*start))
            after_colon = *start == ':';
    }
    if (high_surrogate)
        *high_surrogate = repair.held;
}

json_t *wire_parse(struct span bytes, unsigned *high_surrogate)
{
    struct buffer text = utf8_repair(bytes), json = {0};
    repair_json(&json, buffer_text(&text), high_surrogate);
    json_t *root = json_parse_any(buffer_span(&json), IGNORED_ERROR);
    if (!json_is_object(root) && !json_is_array(root)) {
        json_decref(root);
        root = NULL;
    }
    buffer_free(&text);
    buffer_free(&json);
    return root;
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

const json_t *wire_error(const json_t *answer)
{
    static const char *const keys[] = {"error", "detail", "message", "msg"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const json_t *outer = json_field(answer, keys[i]);
        const json_t *inner =
            outer ? wire_error(json_is_array(outer) ? json_array_get(outer, 0) : outer) : NULL;
        if (outer)
            return inner ? inner : outer;
    }
    return NULL;
}

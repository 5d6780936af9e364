#include "engine/grammar/document.h"

#include <stdlib.h>

#include "engine/base/json_file.h"
#include "engine/base/text.h"
#include "engine/grammar/character.h"

#define NAMED_SCHEMAS "properties patternProperties dependentSchemas dependencies $defs definitions"
#define PLAIN_VALUES "const enum default examples"

/* What a piece of JSON is to the schema around it. */
enum json_role { ROLE_SCHEMA, ROLE_NAMED_SCHEMAS, ROLE_VALUE };

bool keyword_is_among(const char *key, const char *words)
{
    for (size_t size = strlen(key); *words; words += *words == ' ') {
        size_t length = strcspn(words, " ");
        if (length == size && memcmp(words, key, size) == 0)
            return true;
        words += length;
    }
    return false;
}

static char *join(struct compilation *compilation, struct span first, const char *second)
{
    size_t size = strlen(second) + 1;
    char *text = compilation_allocate(compilation, first.size + size, 1);
    memcpy(mempcpy(text, first.data, first.size), second, size);
    return text;
}

/* The length of a URI's scheme and colon, and with `and_host` of its authority too. */
static size_t origin_length(const char *uri, bool and_host)
{
    size_t length = strcspn(uri, ":/?#");
    length = uri[length] == ':' ? length + 1 : 0;
    if (and_host && uri[length] == '/' && uri[length + 1] == '/')
        length += 2 + strcspn(uri + length + 2, "/?#");
    return length;
}

/* The length of what comes before the last segment of a path that ends at `end`. */
static size_t folder_length(const char *uri, size_t end, size_t origin)
{
    while (end > origin && uri[end - 1] != '/')
        end--;
    return end;
}

/* As RFC 3986, except that dot segments in the middle of a reference are kept. The base has no
 * fragment. */
static char *resolve_uri(struct compilation *compilation, const char *base, const char *reference)
{
    size_t origin = origin_length(base, true), kept;
    compilation_spend(compilation, strlen(base) + strlen(reference));
    if (origin_length(reference, false) > 0) {
        kept = 0;
    } else if (reference[0] == '\0' || reference[0] == '#') {
        kept = strlen(base);
    } else if (reference[0] == '/') {
        kept = origin_length(base, reference[1] != '/');
    } else {
        kept = folder_length(base, strcspn(base, "?"), origin);
        for (const char *rest;; reference = rest) {
            if ((rest = text_after(reference, "../")))
                kept = kept > origin + 1 ? folder_length(base, kept - 1, origin) : kept;
            else if (!(rest = text_after(reference, "./")))
                break;
        }
        if (kept == origin && origin > origin_length(base, false))
            reference = join(compilation, span_of("/"), reference);
    }
    return join(compilation, (struct span){base, kept}, reference);
}

static const json_t **resource(const struct schema_document *document, struct span uri)
{
    return compilation_memo(document->compilation, MEMO_RESOURCE, uri, sizeof(json_t *));
}

static const char **base_of(const struct schema_document *document, const json_t *schema)
{
    return compilation_memo(document->compilation, MEMO_BASE, MEMO_KEY(schema), sizeof(char *));
}

static void declare(const struct schema_document *document, struct span uri, const json_t *schema)
{
    const json_t **declared = resource(document, uri);
    if (!*declared)
        *declared = schema;
}

/* Returns the base of the references within the schema. */
static const char *index_identifiers(const struct schema_document *document, const json_t *schema,
                                     const char *base)
{
    struct compilation *compilation = document->compilation;
    bool refers = json_is_string(json_object_get(schema, "$ref"));
    const char *id = json_text_field(schema, document->draft == DRAFT_4 ? "id" : "$id");
    if (*id && !(refers && document->draft <= DRAFT_7)) {
        char *uri = resolve_uri(compilation, base, id);
        declare(document, span_of(uri), schema);
        *strchrnul(uri, '#') = '\0';
        declare(document, span_of(uri), schema);
        base = uri;
    }
    static const char *const anchors[] = {"$anchor", "$dynamicAnchor"};
    for (size_t i = 0; i < COUNT_OF(anchors); i++) {
        const char *anchor = json_text_field(schema, anchors[i]);
        if (!*anchor)
            continue;
        const char *fragment = join(compilation, span_of("#"), anchor);
        declare(document, span_of(resolve_uri(compilation, base, fragment)), schema);
    }
    if (refers)
        *base_of(document, schema) = base;
    return base;
}

static enum json_role role_within(enum json_role outer, const char *key)
{
    if (outer != ROLE_SCHEMA)
        return outer == ROLE_NAMED_SCHEMAS ? ROLE_SCHEMA : ROLE_VALUE;
    if (keyword_is_among(key, NAMED_SCHEMAS))
        return ROLE_NAMED_SCHEMAS;
    return keyword_is_among(key, PLAIN_VALUES) ? ROLE_VALUE : ROLE_SCHEMA;
}

static void index_json(struct schema_document *document, const json_t *json, enum json_role role,
                       const char *base)
{
    compilation_enter(document->compilation);
    document->size += 1 + json_string_length(json);
    if (document->size > GRAMMAR_SOURCE_BYTES_MAX)
        compilation_refuse(document->compilation, "larger than %d bytes", GRAMMAR_SOURCE_BYTES_MAX);
    if (role == ROLE_SCHEMA && json_is_object(json))
        base = index_identifiers(document, json, base);
    const char *key;
    size_t index;
    json_t *part;
    json_object_foreach((json_t *)json, key, part) {
        document->size += strlen(key);
        index_json(document, part, role_within(role, key), base);
    }
    json_array_foreach(json, index, part)
        index_json(document, part, role, base);
    compilation_leave(document->compilation);
}

static enum schema_draft declared_draft(const json_t *root)
{
    const char *uri = json_text_field(root, "$schema");
    const char *old = strstr(uri, "/draft-0");
    if (old)
        return old[strlen("/draft-0")] <= '4' ? DRAFT_4 : DRAFT_7;
    return strstr(uri, "/draft/") ? DRAFT_2020 : DRAFT_UNDECLARED;
}

struct schema_document schema_document_index(struct compilation *compilation, const json_t *root)
{
    struct schema_document document = {compilation, root, .draft = declared_draft(root)};
    declare(&document, span_of(""), root);
    index_json(&document, root, ROLE_SCHEMA, "");
    return document;
}

/* Replaces each escape with its character, in place. */
static void decode_percents(char *text)
{
    char *out = text;
    for (; *text; text++) {
        int high = *text == '%' ? hex_digit_value((unsigned char)text[1]) : -1;
        int low = high >= 0 ? hex_digit_value((unsigned char)text[2]) : -1;
        *out++ = (char)(low >= 0 ? 16 * high + low : *text);
        text += low >= 0 ? 2 : 0;
    }
    *out = '\0';
}

static void decode_tildes(char *text)
{
    char *out = text;
    for (; *text; text++) {
        bool is_escape = *text == '~' && (text[1] == '0' || text[1] == '1');
        *out++ = (char)(is_escape && *++text == '1' ? '/' : is_escape ? '~' : *text);
    }
    *out = '\0';
}

/* The pointer lacks its first slash, and is overwritten. */
static const json_t *follow_pointer(const json_t *json, char *pointer)
{
    decode_percents(pointer);
    for (char *token; json && (token = strsep(&pointer, "/"));) {
        decode_tildes(token);
        if (json_is_array(json) && *token && !token[strspn(token, "0123456789")])
            json = json_array_get(json, strtoul(token, NULL, 10));
        else
            json = json_object_get(json, token);
    }
    return json;
}

const json_t *schema_document_resolve(const struct schema_document *document, const json_t *schema)
{
    const char *reference = json_text_field(schema, "$ref"), *base = *base_of(document, schema);
    char *uri = resolve_uri(document->compilation, base ? base : "", reference);
    char *fragment = strchrnul(uri, '#');
    const json_t *target = *resource(document, (struct span){uri, (size_t)(fragment - uri)});
    if (!target)
        compilation_refuse(document->compilation,
                           "\"%.200s\" is outside the schema, and is never fetched", reference);
    if (*fragment && fragment[1] == '/')
        target = follow_pointer(target, fragment + 2);
    else if (*fragment && fragment[1])
        target = *resource(document, span_of(uri));
    if (!target)
        compilation_refuse(document->compilation, "\"%.200s\" refers to nothing", reference);
    return target;
}

static void append_token(struct buffer *path, const char *token)
{
    buffer_append_text(path, "/");
    for (; *token; token++) {
        if (*token == '~' || *token == '/')
            buffer_append_text(path, *token == '~' ? "~0" : "~1");
        else
            buffer_append(path, token, 1);
    }
}

static bool append_path(const json_t *json, const json_t *sought, struct buffer *path)
{
    if (json == sought)
        return true;
    size_t size = path->size, index;
    const char *key;
    json_t *part;
    json_object_foreach((json_t *)json, key, part) {
        append_token(path, key);
        if (append_path(part, sought, path))
            return true;
        buffer_truncate(path, size);
    }
    json_array_foreach(json, index, part) {
        buffer_printf(path, "/%zu", index);
        if (append_path(part, sought, path))
            return true;
        buffer_truncate(path, size);
    }
    return false;
}

void schema_document_path(const json_t *root, struct schema_place place, struct buffer *path)
{
    buffer_append_text(path, "#");
    append_path(root, place.schema, path);
    if (place.keyword)
        append_token(path, place.keyword);
}

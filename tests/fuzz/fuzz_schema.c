/* The input is a JSON Schema and, after a NUL, the beginning of a reply. */
#include "tests/fuzz/grammar_promises.h"

#include "engine/base/json_any.h"

/* Jansson lacks a NUL in a key, and numbers past the doubles. */
static void require_json(struct span text)
{
    struct error error;
    json_auto_t *json = json_parse_any(text, &error);
    require(json || strstr(error.message, "NUL byte in object key") ||
            strstr(error.message, "overflow"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span text, source = split_input(data, size, &text);
    json_auto_t *schema = json_parse_any(source, IGNORED_ERROR);
    if (!schema)
        return 0;
    struct grammar *strict = grammar_from_schema(schema, GRAMMAR_STRICT, IGNORED_ERROR);
    struct grammar *loose = grammar_from_schema(schema, GRAMMAR_LOOSE, IGNORED_ERROR);
    struct grammar *validating = grammar_from_schema(schema, GRAMMAR_VALIDATING, IGNORED_ERROR);
    SCOPED_BUFFER reply = {0}, arguments = {0};
    require(loose);
    if (finish_text(loose, text, &arguments))
        require_json(buffer_span(&arguments));
    if (validating && validates(validating, text))
        require_json(text);
    if (strict && finish_text(strict, text, &reply)) {
        require_json(buffer_span(&reply));
        require(!validating || validates(validating, buffer_span(&reply)));
    }
    grammar_destroy(strict);
    grammar_destroy(loose);
    grammar_destroy(validating);
    return 0;
}

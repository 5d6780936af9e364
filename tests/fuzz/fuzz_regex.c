/* The input is a regular expression and, after a NUL, the beginning of a reply. */
#include "tests/fuzz/grammar_promises.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span text, pattern = split_input(data, size, &text);
    struct grammar *strict = grammar_from_regex(pattern, GRAMMAR_STRICT, IGNORED_ERROR);
    SCOPED_BUFFER reply = {0};
    if (strict && finish_text(strict, text, &reply)) {
        struct grammar *validating = grammar_from_regex(pattern, GRAMMAR_VALIDATING, IGNORED_ERROR);
        require(validating && validates(validating, buffer_span(&reply)));
        grammar_destroy(validating);
    }
    grammar_destroy(strict);
    return 0;
}

#include "tests/support/unit.h"

#include "tests/support/grammar_check.h"
#include "tests/support/mask_walk.h"
#include "tests/support/small_vocabulary.h"

static void fill_mask(struct matching *matching)
{
    struct error error;
    struct mask_walker *walker = mask_walker_small();
    assert_succeeds(token_trie_mask(walker->trie, matching->matcher, walker->mask, &error), &error);
}

/* The bounds cross the slices' own, as the string grows. */
UNIT_TEST(a_mask_holds_the_tokens_that_are_taken_alone)
{
    static const char *const schemas[] = {
        "{'items': {'maxLength': 45}}",
        "{'items': {'pattern': 'xyz$', 'minLength': 20, 'maxLength': 48}}",
        "{'items': {'pattern': '^[a-k]*$'}}",
        "{'items': {'type': 'string', 'maxLength': 45}, 'uniqueItems': true}",
    };
    static const char text[] = "[\"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaabcdefghij\","
                               "\"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaabcdefghié\"]";
    for (size_t i = 0; i < COUNT_OF(schemas); i++) {
        SCOPED_MATCHING matching = matching_schema(schemas[i], GRAMMAR_STRICT);
        for (const char *at = text; *at && matcher_push(matching.matcher, (unsigned char)*at);
             at++) {
            fill_mask(&matching);
            assert_true(mask_walker_agrees(mask_walker_small(), matching.matcher));
        }
        assert_true(matcher_text(matching.matcher).size > 45);
    }
}

UNIT_TEST(control_tokens_and_endings_are_never_allowed)
{
    SCOPED_MATCHING matching = matching_regex(".*", GRAMMAR_STRICT);
    fill_mask(&matching);
    const uint64_t *mask = mask_walker_small()->mask;
    assert_true(token_mask_allows(mask, SMALL_NOTE));
    for (int32_t id = SMALL_BOS; id <= SMALL_STOP; id++)
        assert_false(token_mask_allows(mask, id));
}

/* A notation whose strings are in single quotes. */
static bool push_single_quoted(void *context, unsigned char byte)
{
    return byte != '"' && matcher_push(context, byte == '\'' ? '"' : byte);
}

static void pop(void *context, size_t count)
{
    matcher_undo(context, matcher_text(context).size - count);
}

UNIT_TEST(a_mask_can_be_taken_through_a_translator)
{
    struct mask_walker *walker = mask_walker_small();
    SCOPED_MATCHING matching = matching_schema("{'type': 'object'}", GRAMMAR_LOOSE);
    for (const char *at = "{'a': ['b', 1]}"; *at; at++) {
        assert_true(push_single_quoted(matching.matcher, (unsigned char)*at));
        size_t size = matcher_text(matching.matcher).size;
        struct byte_acceptor acceptor = {matching.matcher,
                                         push_single_quoted,
                                         pop,
                                         {.plain_run = matcher_hints(matching.matcher).plain_run}};
        token_trie_mask_through(walker->trie, &acceptor, walker->mask);
        assert_int_equal(matcher_text(matching.matcher).size, size);
        for (int32_t id = 0; (size_t)id < tokenizer_size(walker->tokenizer); id++) {
            struct span piece = tokenizer_piece(walker->tokenizer, id);
            bool is_taken = piece.size > 0 && !tokenizer_ends_turn(walker->tokenizer, id);
            for (size_t i = 0; is_taken && i < piece.size; i++)
                is_taken = push_single_quoted(matching.matcher, (unsigned char)piece.data[i]);
            matcher_undo(matching.matcher, size);
            assert_int_equal(token_mask_allows(walker->mask, id), is_taken);
        }
    }
}

static void assert_encodes(const char *text, size_t capacity, const char *pieces)
{
    const struct mask_walker *walker = mask_walker_small();
    int32_t ids[16];
    size_t count = token_trie_encode(walker->trie, span_of(text), ids, capacity);
    SCOPED_BUFFER found = {0};
    for (size_t i = 0; i < count; i++)
        buffer_printf(&found, "%.*s|", SPAN_ARGUMENTS(tokenizer_piece(walker->tokenizer, ids[i])));
    assert_string_equal(buffer_text(&found), pieces);
}

UNIT_TEST(drafts_take_the_longest_tokens)
{
    assert_encodes("{\"name\":\"abcdefghijk世界", 16, "{\"|name|\":\"|abcdefghijk|世界|");
    assert_encodes(",\n    \"age", 16, ",\n|   | \"|age|");
    assert_encodes("    x", 16, "    |x|");
    assert_encodes("truenull", 1, "true|");
    assert_encodes("", 16, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mask_holds_the_tokens_that_are_taken_alone),
        cmocka_unit_test(control_tokens_and_endings_are_never_allowed),
        cmocka_unit_test(a_mask_can_be_taken_through_a_translator),
        cmocka_unit_test(drafts_take_the_longest_tokens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

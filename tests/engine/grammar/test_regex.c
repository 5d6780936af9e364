#include "tests/support/unit.h"

#include "tests/support/grammar_check.h"

/* clang-format off */
static const struct {
    const char *pattern, *valid, *invalid;
} cases[] = {
    {"yes|no|", "yes |  | no", "yesno | ye"},
    {"^(?:ab)+?c{2}d{1,2}e{2,}(?<f>f)?$", "abccdee | ababccddeeef", "ccdee | abcdee | abccdddee | abccde"},
    {"a{,2}}]", "a{,2}}]", "aa"},
    {"[a-c\\d_-][^\\s\"][\\w-.][]?[^]", "aé-\n | -x.😀", "dx.a | a\u3000.a | a'.a | axéa"},
    {".\\D\\W\\S", "😀aé'", "\naéa | \u2028aéa | a1éa | aa_a"},
    {"\\x41\\u00e9\\u{1F600}\\ud83d\\ude00\\t\\cJ\\.\\\\", "Aé😀😀\t\n.\\", ""},
    {"\\p{Lu}\\p{Letter}[\\P{L}]", "É世1", "é世1 | É11 | É世a"},
    {"(a|^b)(c$|d)e?", "ac | bde", "ace"},
    {"(a*)*b(|c)+", "b | aabcc", "a"},
    {"(?=.*\\d)(?!.*--)[a-z\\d-]{3,5}", "a-1 | 12345", "abc | 1--a | a1"},
    {"[ab]*a[ab]{24}", "babbbbbbbbbbbbbbbbbbbbbbbb", "abbbbbbbbbbbbbbbbbbbbbbbbb"},
};

static const struct {
    const char *pattern, *message;
} refusals[] = {
    {"(a)\\1", "a backreference is not supported (at byte 5"},
    {"(?<!a)b", "lookbehind"},
    {"a(?=b)b", "lookahead is supported only"},
    {"\\bword", "word boundary"},
    {"(?i)a", "flags"},
    {"\\Aa", "\\A is not an escape"},
    {"\\p{Greek}", "\\p{Greek} is not supported"},
    {"(a", "( is not closed"},
    {"a)", ") closes nothing"},
    {"[a", "[ is not closed"},
    {"a\\", "ends too early"},
    {"[b-a]", "range is out of order"},
    {"a{2,1}", "count is out of order"},
    {"\\u{110000}", "names no character"},
    {"a\xFF", "not UTF-8"},
    {"a{1000}{1000}", "nothing to repeat"},
    {"(a{1000}){1000}", "more than 250000 states"},
    {"(a?){2000}", "more than 1000000 transitions"},
    {"a^b|\\ud800", "no text matches"},
    {"a\\r\\n", "needs a control character"},
};
/* clang-format on */

UNIT_TEST(patterns_match_whole_texts)
{
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_MATCHING matching = matching_regex(cases[i].pattern, GRAMMAR_STRICT);
        assert_verdicts(&matching, cases[i].valid, cases[i].invalid);
        assert_walks(&matching);
    }
}

UNIT_TEST(a_refusal_names_its_cause)
{
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        struct error error;
        assert_null(grammar_from_regex(span_of(refusals[i].pattern), GRAMMAR_STRICT, &error));
        assert_contains(error.message, refusals[i].message);
    }
}

UNIT_TEST(a_model_writes_only_what_is_printed_unchanged)
{
    static const char controls[] = "\r | \x1B | \x7F | \xC2\x9B";
    SCOPED_MATCHING strict = matching_regex("[^]*", GRAMMAR_STRICT);
    assert_stops(&strict, controls);
    SCOPED_MATCHING validating = matching_regex("[^]*", GRAMMAR_VALIDATING);
    assert_verdicts(&validating, controls, "\xFF | \xC3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patterns_match_whole_texts),
        cmocka_unit_test(a_refusal_names_its_cause),
        cmocka_unit_test(a_model_writes_only_what_is_printed_unchanged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "tests/support/grammar_check.h"

#include "tests/support/mask_walk.h"
#include "tests/support/unit.h"

enum { WALKS = 6, WALK_TOKENS_MAX = 150 };

struct buffer with_double_quotes(const char *text)
{
    struct buffer quoted = {0};
    for (; *text; text++)
        buffer_append(&quoted, *text == '\'' ? "\"" : text, 1);
    return quoted;
}

static struct matching start(struct grammar *grammar, const char *source, struct error *error)
{
    struct matching matching = {grammar, grammar ? matcher_create(grammar, error) : NULL, source};
    if (!matching.matcher)
        error_prefix(error, "%.300s", source);
    assert_succeeds(matching.matcher, error);
    return matching;
}

struct matching matching_schema(const char *schema, enum grammar_mode mode)
{
    struct error error;
    SCOPED_BUFFER text = with_double_quotes(schema);
    return start(grammar_from_schema_text(buffer_span(&text), mode, &error), schema, &error);
}

struct matching matching_regex(const char *pattern, enum grammar_mode mode)
{
    struct error error;
    return start(grammar_from_regex(span_of(pattern), mode, &error), pattern, &error);
}

void matching_free(struct matching *matching)
{
    matcher_destroy(matching->matcher);
    grammar_destroy(matching->grammar);
}

/* Returns how many bytes were left over. */
static size_t push_afresh(struct matching *matching, struct span text)
{
    matcher_undo(matching->matcher, 0);
    return text.size - matcher_push_text(matching->matcher, text);
}

void matching_reset(struct matching *matching, const char *text)
{
    SCOPED_BUFFER quoted = with_double_quotes(text);
    if (push_afresh(matching, buffer_span(&quoted)) > 0)
        fail_msg("%.300s refuses %.300s", matching->source, text);
}

enum verdict { VERDICT_VALID, VERDICT_INVALID, VERDICT_STOPS };

static void assert_each(struct matching *matching, const char *texts, enum verdict verdict)
{
    static const char *const claims[] = {"allow", "refuse", "stop at the end of"};
    static const char separator[] = " | ";
    SCOPED_BUFFER list = with_double_quotes(texts);
    if (list.size > 0)
        buffer_append_text(&list, separator);
    for (const char *at = buffer_text(&list), *end; (end = strstr(at, separator));
         at = end + strlen(separator)) {
        struct span text = {at, (size_t)(end - at)};
        size_t left = push_afresh(matching, text);
        bool is_valid = left == 0 && matcher_is_complete(matching->matcher);
        if (verdict == VERDICT_STOPS ? left != 1 : is_valid != (verdict == VERDICT_VALID))
            fail_msg("%.300s should %s %.*s", matching->source, claims[verdict],
                     SPAN_ARGUMENTS(text));
    }
}

void assert_verdicts(struct matching *matching, const char *valid, const char *invalid)
{
    assert_each(matching, valid, VERDICT_VALID);
    assert_each(matching, invalid, VERDICT_INVALID);
}

void assert_stops(struct matching *matching, const char *texts)
{
    assert_each(matching, texts, VERDICT_STOPS);
}

void assert_walks(struct matching *matching)
{
    struct mask_walker *walker = mask_walker_small();
    walker->check_every = 4;
    for (size_t i = 0; i < WALKS; i++) {
        matcher_undo(matching->matcher, 0);
        enum walk_ending ending = mask_walk(walker, matching->matcher, WALK_TOKENS_MAX);
        if (ending != WALK_COMPLETE && ending != WALK_TOO_LONG)
            fail_msg("%.300s: %s after %.*s", matching->source, walk_ending_name(ending),
                     SPAN_ARGUMENTS(matcher_text(matching->matcher)));
    }
}

void assert_schema_refused(const char *schema, const char *message)
{
    struct error error;
    SCOPED_BUFFER text = with_double_quotes(schema);
    if (grammar_from_schema_text(buffer_span(&text), GRAMMAR_STRICT, &error))
        fail_msg("%.300s should be refused", schema);
    assert_contains(error.message, message);
}

#include "engine/local/constraint.h"

#include <stdlib.h>

#include "engine/grammar/continuation.h"

enum {
    GAP_TOKENS_MAX = 4,
    PREDICTED_BYTES = 64,
};

typedef bool token_test(struct constraint *, const struct reply_parser *, int32_t id);

static void allow(uint64_t *mask, int32_t id)
{
    mask[id / 64] |= (uint64_t)1 << id % 64;
}

static bool token_masks_prepare(struct token_masks *masks, struct error *error)
{
    if (masks->trie)
        return true;
    masks->trie = token_trie_create(masks->tokenizer, error);
    if (!masks->trie)
        return false;
    masks->end_of_turn = calloc(token_trie_mask_words(masks->trie), sizeof(uint64_t));
    masks->latest = calloc(token_trie_mask_words(masks->trie), sizeof(uint64_t));
    if (!masks->end_of_turn || !masks->latest) {
        token_masks_free(masks);
        return FAIL_MEMORY(error);
    }
    for (int32_t id = 0; (size_t)id < tokenizer_size(masks->tokenizer); id++)
        if (tokenizer_ends_turn(masks->tokenizer, id))
            allow(masks->end_of_turn, id);
    return true;
}

void token_masks_free(struct token_masks *masks)
{
    token_trie_destroy(masks->trie);
    free(masks->end_of_turn);
    free(masks->latest);
    *masks = (struct token_masks){masks->tokenizer, .trie = NULL};
}

bool constraint_begin(struct constraint *constraint, struct response_format format,
                      struct error *error)
{
    if (constraint->needs_call)
        return token_masks_prepare(constraint->masks, error);
    if (format.kind == RESPONSE_TEXT)
        return true;
    constraint->grammar =
        response_format_compile(format.kind, span_of(format.source), GRAMMAR_STRICT, error);
    constraint->matcher = constraint->grammar ? matcher_create(constraint->grammar, error) : NULL;
    return constraint->matcher && token_masks_prepare(constraint->masks, error);
}

void constraint_free(struct constraint *constraint)
{
    matcher_destroy(constraint->matcher);
    grammar_destroy(constraint->grammar);
    *constraint = (struct constraint){0};
}

bool constraint_follow_calls(struct constraint *constraint, struct call_matcher *calls,
                             struct error *error)
{
    struct token_masks *masks = constraint->masks;
    constraint_free(constraint);
    *constraint = (struct constraint){masks, .calls = calls, .answering = true};
    return token_masks_prepare(masks, error);
}

/* Before the answer. */

static bool is_reasoning(const struct reply_parser *parser)
{
    return reply_is_reasoning(parser) || parser->harmony.state == HARMONY_IN_REASONING ||
           parser->harmony.state == HARMONY_IN_HEADER;
}

static void note_answer(void *context, enum delta_kind kind, struct span text UNUSED)
{
    *(bool *)context |= kind == DELTA_ANSWER;
}

bool constraint_is_free(const struct constraint *constraint, const struct reply_parser *parser,
                        int32_t id)
{
    if (!constraint->needs_call && (!constraint->matcher || constraint->answering))
        return !constraint->matcher;
    const struct tokenizer *tokenizer = constraint->masks->tokenizer;
    struct span piece = tokenizer_piece(tokenizer, id);
    bool answers = false;
    struct reply_parser after = *parser;
    after.emit = note_answer;
    after.context = &answers;
    reply_parser_feed(&after, id, piece);
    if (answers || tokenizer_ends_turn(tokenizer, id))
        return false;
    if (is_reasoning(parser) || is_reasoning(&after) || reply_parser_is_marker(parser, id))
        return true;
    if (after.held_size > 0)
        return constraint->expects_reasoning && after.held[0] == '<' && piece.size > 0;
    return piece.size > 0 && constraint->gap_tokens < GAP_TOKENS_MAX;
}

static bool must_reason(const struct constraint *constraint, const struct reply_parser *parser)
{
    return !constraint->answering && (is_reasoning(parser) || parser->held_size > 0);
}

bool constraint_demands_call(const struct constraint *constraint, const struct reply_parser *parser)
{
    return constraint->needs_call && !must_reason(constraint, parser);
}

/* In the answer. */

static bool push_all_or_none(struct matcher *matcher, struct span piece)
{
    size_t mark = matcher_text(matcher).size;
    bool whole = matcher_push_text(matcher, piece) == piece.size;
    if (!whole)
        matcher_undo(matcher, mark);
    return whole;
}

static struct span printed_piece(const struct constraint *constraint, int32_t id)
{
    return (constraint->loses_leading_space ? tokenizer_opening_piece
                                            : tokenizer_piece)(constraint->masks->tokenizer, id);
}

static bool can_reason(struct constraint *constraint, const struct reply_parser *parser, int32_t id)
{
    return constraint_is_free(constraint, parser, id);
}

static bool can_open(struct constraint *constraint, const struct reply_parser *parser UNUSED,
                     int32_t id)
{
    const struct tokenizer *tokenizer = constraint->masks->tokenizer;
    bool taken = tokenizer_piece(tokenizer, id).size > 0 && !tokenizer_ends_turn(tokenizer, id) &&
                 push_all_or_none(constraint->matcher, printed_piece(constraint, id));
    matcher_undo(constraint->matcher, 0);
    return taken;
}

/* Tests every token. That is slower than walking the trie, but rarely needed. */
static void mask_by_testing(struct constraint *constraint, const struct reply_parser *parser,
                            token_test *passes)
{
    const struct token_masks *masks = constraint->masks;
    memset(masks->latest, 0, token_trie_mask_words(masks->trie) * sizeof *masks->latest);
    for (int32_t id = 0; (size_t)id < tokenizer_size(masks->tokenizer); id++)
        if (passes(constraint, parser, id))
            allow(masks->latest, id);
}

const uint64_t *constraint_mask(struct constraint *constraint, const struct reply_parser *parser,
                                struct error *error)
{
    const struct token_masks *masks = constraint->masks;
    if (must_reason(constraint, parser)) {
        mask_by_testing(constraint, parser, can_reason);
        return masks->latest;
    }
    if (constraint->calls) {
        call_matcher_mask(constraint->calls, masks->trie, masks->latest);
        if (!call_matcher_check(constraint->calls, error))
            return NULL;
    } else if (constraint->loses_leading_space) {
        mask_by_testing(constraint, parser, can_open);
    } else if (!token_trie_mask(masks->trie, constraint->matcher, masks->latest, error)) {
        return NULL;
    }
    if (constraint->calls ? call_matcher_progress(constraint->calls) == CALL_COMPLETE
                          : matcher_is_complete(constraint->matcher))
        for (size_t i = 0; i < token_trie_mask_words(masks->trie); i++)
            masks->latest[i] |= masks->end_of_turn[i];
    return masks->latest;
}

bool constraint_take(struct constraint *constraint, const struct reply_parser *parser, int32_t id,
                     struct error *error)
{
    if (!constraint->matcher && !constraint->needs_call)
        return true;
    bool is_free = constraint_is_free(constraint, parser, id);
    constraint->gap_tokens += parser->state == REPLY_CLOSED;
    if (constraint->needs_call)
        return is_free || FAIL(error, "the reply cannot go on: its beginning is not a tool call");
    constraint->answering = !is_free;
    bool taken = !constraint->answering ||
                 push_all_or_none(constraint->matcher, printed_piece(constraint, id));
    constraint->loses_leading_space = false;
    return taken || (matcher_check(constraint->matcher, error) &&
                     FAIL(error, "the reply cannot go on: its beginning does not fit the schema"));
}

bool constraint_is_finished(struct constraint *constraint)
{
    if (!constraint->answering || constraint->calls || !matcher_is_complete(constraint->matcher))
        return false;
    size_t mark = constraint_mark(constraint);
    bool goes_on = false;
    for (unsigned byte = 0; !goes_on && byte <= UINT8_MAX; byte++)
        goes_on = matcher_push(constraint->matcher, (unsigned char)byte);
    constraint_undo(constraint, mark);
    return !goes_on;
}

/* Drafts. */

struct constraint_prediction constraint_predict(struct constraint *constraint)
{
    if (!constraint->answering)
        return (struct constraint_prediction){TOKEN_NONE, true};
    const struct token_trie *trie = constraint->masks->trie;
    char bytes[PREDICTED_BYTES];
    int32_t ids[2];
    size_t count = 0;
    if (constraint->calls) {
        count = call_matcher_predict(constraint->calls, trie, ids, COUNT_OF(ids));
    } else {
        struct span text = {bytes, continuation_likely(constraint->matcher, bytes, sizeof bytes)};
        count = token_trie_encode(trie, text, ids, COUNT_OF(ids));
    }
    return (struct constraint_prediction){count > 0 ? ids[0] : TOKEN_NONE, count < 2};
}

bool constraint_try(struct constraint *constraint, int32_t id)
{
    if (constraint->calls)
        return call_matcher_try(constraint->calls, id);
    return !constraint->answering ||
           push_all_or_none(constraint->matcher, printed_piece(constraint, id));
}

bool constraint_allows(struct constraint *constraint, int32_t id)
{
    size_t mark = constraint_mark(constraint);
    bool allowed = constraint_try(constraint, id);
    constraint_undo(constraint, mark);
    return allowed;
}

size_t constraint_mark(const struct constraint *constraint)
{
    if (constraint->calls)
        return call_matcher_mark(constraint->calls);
    return constraint->answering ? matcher_text(constraint->matcher).size : 0;
}

void constraint_undo(struct constraint *constraint, size_t mark)
{
    if (constraint->calls)
        call_matcher_undo(constraint->calls, mark);
    else if (constraint->answering)
        matcher_undo(constraint->matcher, mark);
}

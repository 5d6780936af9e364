#include "tests/support/mask_walk.h"

#include <stdlib.h>

#include "engine/tokenizer/byte_alphabet.h"
#include "tests/support/small_vocabulary.h"

const char *walk_ending_name(enum walk_ending ending)
{
    static const char *const names[] = {"complete", "too long", "dead end", "wrong mask", "failed"};
    return names[ending];
}

struct mask_walker mask_walker_create(const struct tokenizer *tokenizer)
{
    struct mask_walker walker = {.tokenizer = tokenizer};
    walker.trie = token_trie_create(tokenizer, IGNORED_ERROR);
    if (!walker.trie || !(walker.mask = calloc(token_trie_mask_words(walker.trie), 8)))
        abort();
    for (int32_t id = 0; (size_t)id < tokenizer_size(tokenizer); id++) {
        struct span piece = tokenizer_piece(tokenizer, id);
        if (piece.size == 1)
            walker.byte_tokens[(unsigned char)piece.data[0]] = id;
    }
    return walker;
}

void mask_walker_free(struct mask_walker *walker)
{
    token_trie_destroy(walker->trie);
    free(walker->mask);
}

/* clang-format off */
static const char *const small_pieces[] = {
    "{\"", "\":", "\":\"", "\",\"", "\",", " \"", "\"}", "\"]", "\"\"", "a\"", "a\",\"a\"", "\":1,\"",
    "[]", "{}", "[[", "]]", "}}", "},{", ",\n", "{\n", "\n\n", "  ", "   ", "    ", "\n}", ", ",
    "true", " false", "null", "name", "age", "10", "00", "999", "1,", ".5", "-1", "e-", "1,1",
    "\\n", "\\\"", "\\u", "\\u00", "\\ud83d", "\\ude00", "\\\\\"", "it's", "a\n", "a\x7F", "\xC2\x85",
    "é", "世", "世界", "😀", "\xE4\xB8", "\x96\xE7", "a\xF0\x9F", "\xED\xA0", "\u2028",
    "abcdefghij", "abcdefghijk", "éééééééééé", "a piece of more than thirty characters",
};
/* clang-format on */

struct mask_walker *mask_walker_small(void)
{
    static struct metadata metadata;
    static struct mask_walker walker;
    if (walker.trie)
        return &walker;
    metadata = small_vocabulary("gpt-2");
    for (size_t i = 0; i < COUNT_OF(small_pieces); i++) {
        SCOPED_BUFFER spelling = {0};
        byte_alphabet_spell(&spelling, span_of(small_pieces[i]));
        small_vocabulary_add(&metadata, buffer_text(&spelling), TOKEN_NORMAL);
    }
    small_vocabulary_add(&metadata, "é", TOKEN_USER_DEFINED); /* the same piece as another */
    const struct tokenizer *tokenizer = tokenizer_create(&metadata, IGNORED_ERROR);
    if (!tokenizer)
        abort();
    walker = mask_walker_create(tokenizer);
    return &walker;
}

bool mask_walker_agrees(const struct mask_walker *walker, struct matcher *matcher)
{
    size_t size = matcher_text(matcher).size;
    for (int32_t id = 0; (size_t)id < 64 * token_trie_mask_words(walker->trie); id++) {
        struct span piece = tokenizer_piece(walker->tokenizer, id);
        bool is_taken = piece.size > 0 && !tokenizer_ends_turn(walker->tokenizer, id) &&
                        matcher_push_text(matcher, piece) == piece.size;
        matcher_undo(matcher, size);
        if (is_taken != token_mask_allows(walker->mask, id))
            return false;
    }
    return true;
}

static int32_t first_allowed(const struct mask_walker *walker, const char *bytes)
{
    for (; *bytes; bytes++)
        if (token_mask_allows(walker->mask, walker->byte_tokens[(unsigned char)*bytes]))
            return walker->byte_tokens[(unsigned char)*bytes];
    return TOKEN_NONE;
}

static int32_t any_allowed_byte(struct mask_walker *walker)
{
    int32_t allowed[256];
    size_t count = 0;
    for (size_t byte = 0; byte < 256; byte++)
        if (token_mask_allows(walker->mask, walker->byte_tokens[byte]))
            allowed[count++] = walker->byte_tokens[byte];
    return count > 0 ? allowed[noise_below(&walker->noise, count)] : TOKEN_NONE;
}

static int32_t any_allowed_token(struct mask_walker *walker)
{
    size_t count = tokenizer_size(walker->tokenizer), start = noise_below(&walker->noise, count);
    for (size_t i = 0; i < count; i++)
        if (token_mask_allows(walker->mask, (int32_t)((start + i) % count)))
            return (int32_t)((start + i) % count);
    return TOKEN_NONE;
}

static int32_t choose(struct mask_walker *walker, bool hurries, bool repeats)
{
    int32_t token = TOKEN_NONE;
    size_t draw = noise_below(&walker->noise, 8);
    if (hurries)
        token = first_allowed(walker, "}]\",:");
    else if (draw < (repeats ? 7 : 2))
        token = first_allowed(walker, draw % 2 ? ",\":{[1a" : "\",:[{1a");
    if (token == TOKEN_NONE && noise_below(&walker->noise, 4) > 0)
        token = any_allowed_byte(walker);
    return token == TOKEN_NONE ? any_allowed_token(walker) : token;
}

enum walk_ending mask_walk(struct mask_walker *walker, struct matcher *matcher, size_t tokens_max)
{
    bool repeats = noise_below(&walker->noise, 2);
    for (size_t count = 0; count < tokens_max; count++) {
        if (!token_trie_mask(walker->trie, matcher, walker->mask, IGNORED_ERROR))
            return WALK_FAILED;
        if (walker->check_every > 0 && noise_below(&walker->noise, walker->check_every) == 0 &&
            !mask_walker_agrees(walker, matcher))
            return matcher_check(matcher, IGNORED_ERROR) ? WALK_WRONG_MASK : WALK_FAILED;
        int32_t token =
            choose(walker, noise_below(&walker->noise, tokens_max) < 3 * count, repeats);
        if (matcher_is_complete(matcher) &&
            (token == TOKEN_NONE || noise_below(&walker->noise, 4) == 0))
            return WALK_COMPLETE;
        if (token == TOKEN_NONE)
            return WALK_DEAD_END;
        struct span piece = tokenizer_piece(walker->tokenizer, token);
        if (matcher_push_text(matcher, piece) < piece.size)
            return WALK_WRONG_MASK;
    }
    return WALK_TOO_LONG;
}

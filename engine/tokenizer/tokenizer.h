/* Text to token ids and back, from the vocabulary in a model's metadata. A tokenizer does not
 * change once made, so several threads may encode and read pieces at once. */
#pragma once

#include "engine/gguf/metadata.h"
#include "engine/tokenizer/tokens.h"

struct tokenizer;
struct vocabulary;

/* The metadata must outlive the tokenizer. */
struct tokenizer *tokenizer_create(const struct metadata *metadata, struct error *error);
void tokenizer_destroy(struct tokenizer *tokenizer);

size_t tokenizer_size(const struct tokenizer *tokenizer);

const struct vocabulary *tokenizer_vocabulary(const struct tokenizer *tokenizer);

/* The id that starts a text, or TOKEN_NONE if the model adds none. */
int32_t tokenizer_added_bos(const struct tokenizer *tokenizer);

/* Appends the ids of `text`, which may be any bytes, with no BOS. The spelling of a control token
 * becomes that token only if `parse_control` is set. */
bool tokenizer_encode(const struct tokenizer *tokenizer, struct span text, bool parse_control,
                      struct tokens *tokens, struct error *error);

/* The same for text of mixed origin. `trusted` has a flag for each byte, and a spelling becomes a
 * control token only if all its bytes are flagged. The flags change nothing else. */
bool tokenizer_encode_mixed(const struct tokenizer *tokenizer, struct span text,
                            const bool *trusted, struct tokens *tokens, struct error *error);

/* The same for text that goes on from earlier tokens, such as the given beginning of a reply: no
 * space is put before it, and it yields no control token. */
bool tokenizer_encode_continuation(const struct tokenizer *tokenizer, struct span text,
                                   struct tokens *tokens, struct error *error);

/* The bytes that a token prints, which may end inside a character. Empty for control tokens and
 * for ids outside the vocabulary. */
struct span tokenizer_piece(const struct tokenizer *tokenizer, int32_t id);

/* The same for the first token of a chat's reply: without the space that SentencePiece puts before
 * a text. */
struct span tokenizer_opening_piece(const struct tokenizer *tokenizer, int32_t id);

/* The piece, or for a token that prints nothing, such as the end of the turn, its spelling. */
struct span tokenizer_label(const struct tokenizer *tokenizer, int32_t id);

/* Whether generation stops on this token. */
bool tokenizer_ends_turn(const struct tokenizer *tokenizer, int32_t id);

/* Whether every ordinary token has the same id in both. Special tokens and padding may differ, and
 * so may the sizes. */
bool tokenizer_same_vocabulary(const struct tokenizer *first, const struct tokenizer *second);

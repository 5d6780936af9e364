/* Maps a tokenizer.json's normalizer and pre-tokenizer to GGUF's name for them. A tokenizer that
 * matches no name is refused, since a near match would tokenize text wrongly. */
#pragma once

#include "engine/base/json_file.h"
#include "engine/gguf/metadata.h"

/* Whether the tokenizer is of SentencePiece's kind, rather than byte-level. */
static inline bool hf_is_sentencepiece(const json_t *tokenizer)
{
    return json_is_true(json_field(json_field(tokenizer, "model"), "byte_fallback"));
}

bool hf_read_pretokenizer(const json_t *tokenizer, struct metadata *metadata, struct error *error);

/* Whether vitro supports the tokenizer.json at `path`; checked before weights are downloaded. */
bool hf_check_pretokenizer(const char *path, struct error *error);

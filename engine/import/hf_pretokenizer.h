/* The name that GGUF has for a tokenizer.json's way of splitting text. A tokenizer that matches no
 * name is refused, since a near match would misread text. */
#pragma once

#include "engine/base/json_file.h"
#include "engine/gguf/metadata.h"

/* Whether the tokenizer is of SentencePiece's kind, rather than byte-level. */
static inline bool hf_is_sentencepiece(const json_t *tokenizer)
{
    return json_is_true(json_field(json_field(tokenizer, "model"), "byte_fallback"));
}

bool hf_read_pretokenizer(const json_t *tokenizer, struct metadata *metadata, struct error *error);

/* Whether vitro knows the splitting of the tokenizer.json at `path`, so that a download of the
 * weights can be spared. */
bool hf_check_pretokenizer(const char *path, struct error *error);

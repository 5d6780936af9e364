/* A list of token ids. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "engine/base/error.h"

enum { TOKEN_NONE = -1 };

/* Growable; zeroed, it is empty. */
struct tokens {
    int32_t *ids;
    size_t count;
    size_t capacity;
};

bool tokens_append(struct tokens *tokens, int32_t id, struct error *error);
void tokens_free(struct tokens *tokens);

#include "engine/tokenizer/tokens.h"

#include <stdlib.h>

#include "engine/base/buffer.h"

bool tokens_append(struct tokens *tokens, int32_t id, struct error *error)
{
    int32_t *ids = array_reserve(tokens->ids, &tokens->capacity, tokens->count + 1, sizeof *ids);
    if (!ids)
        return FAIL_MEMORY(error);
    ids[tokens->count++] = id;
    tokens->ids = ids;
    return true;
}

void tokens_free(struct tokens *tokens)
{
    free(tokens->ids);
    *tokens = (struct tokens){0};
}

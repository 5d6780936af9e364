#include "engine/tokenizer/specials.h"

#include <stdlib.h>

static int compare_tokens(const void *left, const void *right)
{
    const struct token *a = *(const struct token *const *)left;
    const struct token *b = *(const struct token *const *)right;
    int order =
        memcmp(a->spelling.data, b->spelling.data, size_min(a->spelling.size, b->spelling.size));
    if (order == 0)
        order = (a->spelling.size > b->spelling.size) - (a->spelling.size < b->spelling.size);
    return order != 0 ? order : (a > b) - (a < b);
}

bool specials_index(struct specials *specials, const struct vocabulary *vocabulary,
                    struct error *error)
{
    specials->sorted = calloc(vocabulary->count, sizeof(const struct token *));
    if (!specials->sorted)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < vocabulary->count; i++)
        if (token_is_special(&vocabulary->tokens[i]))
            specials->sorted[specials->count++] = &vocabulary->tokens[i];
    qsort(specials->sorted, specials->count, sizeof(const struct token *), compare_tokens);
    return true;
}

void specials_free(struct specials *specials)
{
    free(specials->sorted);
    *specials = (struct specials){0};
}

/* Among tokens that share their first `depth` bytes, the first whose next byte is at least `byte`.
 */
static size_t lower_bound(const struct specials *specials, size_t begin, size_t end, size_t depth,
                          int byte)
{
    while (begin < end) {
        size_t middle = begin + (end - begin) / 2;
        struct span spelling = specials->sorted[middle]->spelling;
        if (spelling.size <= depth || (unsigned char)spelling.data[depth] < byte)
            begin = middle + 1;
        else
            end = middle;
    }
    return begin;
}

const struct token *specials_match(const struct specials *specials, struct span text,
                                   size_t trusted_size)
{
    const struct token *longest = NULL;
    size_t begin = 0, end = specials->count;
    for (size_t depth = 0; depth < text.size; depth++) {
        int byte = (unsigned char)text.data[depth];
        begin = lower_bound(specials, begin, end, depth, byte);
        end = lower_bound(specials, begin, end, depth, byte + 1);
        if (begin == end)
            break;
        const struct token *token = specials->sorted[begin];
        if (token->spelling.size == depth + 1 && (depth < trusted_size || !token_is_control(token)))
            longest = token;
    }
    return longest;
}

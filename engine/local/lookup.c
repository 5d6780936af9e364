#include "engine/local/lookup.h"

#include "engine/base/common.h"

static size_t distance(size_t a, size_t b)
{
    return size_max(a, b) - size_min(a, b);
}

static size_t repeated_length(const int32_t *tokens, size_t count, size_t next)
{
    size_t most = size_min(next, LOOKUP_LENGTH_MAX), length = 0;
    while (length < most && tokens[next - 1 - length] == tokens[count - 1 - length])
        length++;
    return length;
}

/* A scan takes about a nanosecond a token, far less than attention does, so there is no index. */
struct lookup_match lookup_find(const int32_t *tokens, size_t count, size_t near)
{
    if (near < count && repeated_length(tokens, count, near) == LOOKUP_LENGTH_MAX)
        return (struct lookup_match){near, LOOKUP_LENGTH_MAX};
    struct lookup_match best = {0};
    for (size_t next = 1; next < count; next++) {
        if (tokens[next - 1] != tokens[count - 1])
            continue;
        size_t length = repeated_length(tokens, count, next);
        if (length > best.length ||
            (length == best.length && distance(next, near) <= distance(best.next, near)))
            best = (struct lookup_match){next, length};
    }
    return best;
}

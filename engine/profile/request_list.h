/* A server's requests as plain data: their states and counts, and never any text. */
#pragma once

#include <stdint.h>

enum { PROFILE_REQUESTS_MAX = 64 };

struct request_progress {
    uint64_t id;
    uint64_t prompt_tokens, reused_tokens,
        computed_tokens; /* the last two are parts of the prompt */
    uint64_t reply_tokens;
    uint64_t submitted, began, first_token; /* by profile_now; zero until it happens */
};

struct request_list {
    uint64_t slots; /* how many may run at once; zero if the process is not a server */
    uint64_t queued, finished;
    uint64_t count;
    struct request_progress running[PROFILE_REQUESTS_MAX]; /* oldest first */
};

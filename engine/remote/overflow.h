/* Recognizes a refusal that a request does not fit the context. Servers share no status or code
 * for this, so it matches their wording. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* In tokens; zero if the refusal does not say. */
struct overflow {
    size_t context;
    size_t prompt;
    size_t excess; /* zero too if the prompt fits, and only the room for the reply is lacking */
};

/* False if the refusal is about something else. */
bool overflow_read(const char *refusal, struct overflow *overflow);

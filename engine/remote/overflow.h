/* Recognizes a complaint that a request does not fit the context. Servers share no status or code
 * for this, so it goes by their words. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* In tokens; zero if the complaint does not say. */
struct overflow {
    size_t context;
    size_t prompt;
    size_t excess; /* zero too if the prompt fits, and only the room for the reply is lacking */
};

/* False if the complaint is about something else. */
bool overflow_read(const char *complaint, struct overflow *overflow);

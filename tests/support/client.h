/* A test's side of the engine's rings. Whatever goes wrong fails the test. */
#pragma once

#include "engine/base/buffer.h"
#include "engine/engine.h"
#include "tests/support/tiny_model.h"

enum { HEARD_TOKENS_MAX = 512 };

/* All that one request's events said. */
struct heard {
    char text[8 * HEARD_TOKENS_MAX];
    int32_t ids[HEARD_TOKENS_MAX];
    float probabilities[HEARD_TOKENS_MAX];
    size_t count, forced_count, call_token_count;
    size_t prompt_tokens, reused_tokens;
    enum engine_stop stop;
    struct error error;
    char calls[HEARD_TOKENS_MAX]; /* each one's name and arguments, run together */
};

/* Writes a tiny model among the scratch files, and returns its path. */
const char *client_write_model(const char *name, struct tiny_model_options options);

struct engine *client_open(struct engine_config config);
uint64_t client_submit(struct engine *engine, struct engine_request request);
struct engine_event client_next_event(struct engine *engine);

/* Submits them all at once, and waits for their ends. */
void client_ask_all(struct engine *engine, const struct engine_request *requests, size_t count,
                    struct heard *heard);
struct heard client_ask(struct engine *engine, struct engine_request request);

/* The same text, tokens, probabilities and end. */
void assert_same_reply(const struct heard *a, const struct heard *b);

/* Turns what happens to one reply into its events. */
#pragma once

#include "engine/backend.h"
#include "engine/sample/sampler.h"
#include "engine/text/tokenizer.h"
#include "engine/text/utf8_stream.h"

struct narrator {
    const struct backend_host *host;
    const struct tokenizer *tokenizer;
    bool is_chat;              /* not the continuation of a text */
    struct engine_event event; /* its request and counts carry over from one to the next */
    struct utf8_stream stream;
};

/* A token of the reply. Of a forced one, only the id is set. */
struct decision {
    struct sample sample;
    bool forced;
};

void narrator_tell_prefill(struct narrator *narrator, double done);
void narrator_tell_text(struct narrator *narrator, struct span bytes);
void narrator_tell_token(struct narrator *narrator, const struct decision *token, double latency);
void narrator_tell_end(struct narrator *narrator, enum engine_stop stop, const struct error *error);

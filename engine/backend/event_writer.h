/* Turns what happens to one reply into its events, for any backend. */
#pragma once

#include "engine/backend/backend.h"
#include "engine/base/utf8_stream.h"

struct narrator {
    const struct backend_host *host;
    struct engine_event event; /* its request and counts carry over from one to the next */
    struct utf8_stream stream;
};

void narrator_tell_prefill(struct narrator *narrator, double done);

/* The bytes may be any, and may end inside a character. */
void narrator_tell_text(struct narrator *narrator, struct span bytes);

/* Counts and sends the token that the caller has just put in `event.token`, after its text. */
void narrator_tell_token(struct narrator *narrator);

void narrator_tell_end(struct narrator *narrator, enum engine_stop stop, const struct error *error);

/* A token whose text is `piece`, which may be any bytes. */
struct engine_token narrator_spell(struct span piece, struct token_choice choice);

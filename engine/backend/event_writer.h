/* Emits the events of one reply, for any backend. */
#pragma once

#include "engine/backend/backend.h"
#include "engine/base/utf8_stream.h"

struct event_writer {
    const struct backend_host *host;
    struct engine_event event; /* its request and counts carry over from one to the next */
    struct utf8_stream stream;
};

void event_writer_emit_prefill(struct event_writer *writer, double done);

/* The bytes need not be valid UTF-8, and may end inside a character. */
void event_writer_emit_text(struct event_writer *writer, struct span bytes);

/* Counts and sends the token that the caller has just put in `event.token`, after its text. */
void event_writer_emit_token(struct event_writer *writer);

void event_writer_emit_end(struct event_writer *writer, enum engine_stop stop,
                           const struct error *error);

/* A token whose text is `piece`, which may be any bytes. */
struct engine_token event_token_from_piece(struct span piece, struct token_choice choice);

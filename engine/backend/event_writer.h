/* Emits the events of one reply, for any backend. */
#pragma once

#include "engine/backend/backend.h"
#include "engine/base/utf8_stream.h"
#include "engine/chat/reply_parser.h"

struct event_writer {
    const struct backend_host *host;
    struct engine_event event; /* its request and counts carry over from one to the next */
    struct utf8_stream stream;
    struct reply_parser parser;
    size_t text_size; /* of the TEXT event being filled */
    struct response_format format;
    struct buffer answer; /* kept only if there is a format */
};

/* `markers` may be null. The writer must stay at its address. */
void event_writer_init(struct event_writer *writer, const struct backend_host *host,
                       const struct task *task, const struct reply_markers *markers);

void event_writer_emit_prefill(struct event_writer *writer, double done);

void event_writer_emit_logprobs(struct event_writer *writer,
                                const struct engine_logprobs *logprobs);

/* The bytes need not be valid UTF-8, and may end inside a character. */
void event_writer_emit_text(struct event_writer *writer, struct span bytes);
void event_writer_emit_reasoning(struct event_writer *writer, struct span bytes);

/* A control token that is one of the parser's markers. */
void event_writer_emit_marker(struct event_writer *writer, int32_t id);

/* Before a tool call. */
void event_writer_close_reasoning(struct event_writer *writer);

/* Counts and sends the token that the caller has just put in `event.token`, after its text. */
void event_writer_emit_token(struct event_writer *writer);

/* An answer that lacks its format, because a server ignored it or a stop string cut it, turns
 * STOP_END_OF_TURN into STOP_FAILED. */
void event_writer_emit_end(struct event_writer *writer, enum engine_stop stop,
                           const struct error *error);

/* A token whose text is `piece`, which may be any bytes. */
struct engine_token event_token_from_piece(struct span piece, struct token_choice choice);

#include "engine/backend/event_writer.h"

#include <stdio.h>
#include <utf8proc.h>

static void emit(struct event_writer *writer, enum engine_event_kind kind)
{
    writer->event.kind = kind;
    writer->host->emit(writer->host->context, &writer->event);
}

static void flush_text(struct event_writer *writer)
{
    if (writer->text_size == 0)
        return;
    writer->event.text[writer->text_size] = '\0';
    if (writer->format.kind != RESPONSE_TEXT && writer->event.delta == DELTA_ANSWER)
        buffer_append(&writer->answer, writer->event.text, writer->text_size);
    else
        buffer_truncate(&writer->answer, 0);
    writer->text_size = 0;
    emit(writer, EVENT_TEXT);
}

/* The parser's pieces are single bytes or markers. An event holds whole characters of one kind. */
static void collect_delta(void *context, enum delta_kind kind, struct span text)
{
    struct event_writer *writer = context;
    bool nearly_full = writer->text_size + 2 * (size_t)REPLY_MARKER_MAX > sizeof writer->event.text;
    if (kind != writer->event.delta || (nearly_full && (*text.data & 0xC0) != 0x80))
        flush_text(writer);
    writer->event.delta = kind;
    memcpy(writer->event.text + writer->text_size, text.data, text.size);
    writer->text_size += text.size;
}

void event_writer_init(struct event_writer *writer, const struct backend_host *host,
                       const struct task *task, const struct reply_markers *markers)
{
    bool is_formatted = task->request.format.kind != RESPONSE_TEXT;
    *writer = (struct event_writer){
        host, .event.request = task->cancel.request,
        .parser = {markers, collect_delta, writer, .needs_opening = is_formatted},
        .format = task->request.format};
}

void event_writer_emit_prefill(struct event_writer *writer, double done)
{
    writer->event.prefilled = done;
    emit(writer, EVENT_PREFILL);
}

void event_writer_emit_logprobs(struct event_writer *writer, const struct engine_logprobs *logprobs)
{
    writer->event.logprobs = *logprobs;
    emit(writer, EVENT_LOGPROBS);
}

static void parse(struct event_writer *writer, struct span bytes, bool is_reasoning)
{
    char whole[UTF8_STREAM_OUTPUT_MAX];
    for (size_t i = 0; i < bytes.size; i++) {
        struct span text = {whole,
                            utf8_stream_push(&writer->stream, (unsigned char)bytes.data[i], whole)};
        if (is_reasoning)
            reply_parser_feed_reasoning(&writer->parser, text);
        else
            reply_parser_feed(&writer->parser, TOKEN_NONE, text);
    }
    flush_text(writer);
}

void event_writer_emit_text(struct event_writer *writer, struct span bytes)
{
    parse(writer, bytes, false);
}

void event_writer_emit_reasoning(struct event_writer *writer, struct span bytes)
{
    parse(writer, bytes, true);
}

static void finish_character(struct event_writer *writer)
{
    char rest[UTF8_STREAM_OUTPUT_MAX];
    struct span text = {rest, utf8_stream_finish(&writer->stream, rest)};
    parse(writer, text, writer->parser.out_of_band);
}

void event_writer_emit_marker(struct event_writer *writer, int32_t id)
{
    finish_character(writer);
    reply_parser_feed(&writer->parser, id, span_of(""));
    flush_text(writer);
}

void event_writer_close_reasoning(struct event_writer *writer)
{
    finish_character(writer);
    reply_parser_close_reasoning(&writer->parser);
    flush_text(writer);
}

struct engine_token event_token_from_piece(struct span piece, struct token_choice choice)
{
    struct engine_token token = {.id = choice.id, .probability = choice.probability};
    for (size_t at = 0, size = 0; at < piece.size && size + sizeof "<0x00>" <= sizeof token.text;) {
        const uint8_t *bytes = (const uint8_t *)piece.data + at;
        int32_t character = 0;
        ssize_t length = utf8proc_iterate(bytes, (ssize_t)(piece.size - at), &character);
        if (character > 0)
            memcpy(token.text + size, bytes, (size_t)length);
        else
            snprintf(token.text + size, sizeof token.text - size, "<0x%02X>", *bytes);
        at += character > 0 ? (size_t)length : 1;
        size = strlen(token.text);
    }
    return token;
}

void event_writer_emit_token(struct event_writer *writer)
{
    writer->event.reply_tokens++;
    writer->event.token.held = writer->parser.held_size;
    emit(writer, EVENT_TOKEN);
}

static bool has_format(const struct event_writer *writer, struct error *error)
{
    if (writer->answer.failed)
        return FAIL_MEMORY(error);
    return writer->format.kind == RESPONSE_TEXT ||
           response_format_check(writer->format, buffer_span(&writer->answer), error);
}

void event_writer_emit_end(struct event_writer *writer, enum engine_stop stop,
                           const struct error *error)
{
    finish_character(writer);
    reply_parser_finish(&writer->parser);
    flush_text(writer);
    writer->event.done.stop = stop;
    writer->event.done.error = *error;
    if (stop == STOP_END_OF_TURN && !has_format(writer, &writer->event.done.error))
        writer->event.done.stop = STOP_FAILED;
    buffer_free(&writer->answer);
    emit(writer, EVENT_DONE);
}

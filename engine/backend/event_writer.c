#include "engine/backend/event_writer.h"

#include <stdio.h>
#include <utf8proc.h>

static void emit(struct event_writer *writer, enum engine_event_kind kind)
{
    writer->event.kind = kind;
    writer->host->emit(writer->host->context, &writer->event);
}

static void emit_text(struct event_writer *writer, size_t size)
{
    writer->event.text[size] = '\0';
    if (size > 0)
        emit(writer, EVENT_TEXT);
}

void event_writer_emit_prefill(struct event_writer *writer, double done)
{
    writer->event.prefilled = done;
    emit(writer, EVENT_PREFILL);
}

void event_writer_emit_text(struct event_writer *writer, struct span bytes)
{
    size_t size = 0;
    for (size_t i = 0; i < bytes.size; i++) {
        if (size + UTF8_STREAM_OUTPUT_MAX >= sizeof writer->event.text) {
            emit_text(writer, size);
            size = 0;
        }
        size += utf8_stream_push(&writer->stream, (unsigned char)bytes.data[i],
                                 writer->event.text + size);
    }
    emit_text(writer, size);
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
    emit(writer, EVENT_TOKEN);
}

void event_writer_emit_end(struct event_writer *writer, enum engine_stop stop,
                           const struct error *error)
{
    emit_text(writer, utf8_stream_finish(&writer->stream, writer->event.text));
    writer->event.done.stop = stop;
    writer->event.done.error = *error;
    emit(writer, EVENT_DONE);
}

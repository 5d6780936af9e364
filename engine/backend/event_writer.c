#include "engine/backend/event_writer.h"

#include <stdio.h>
#include <utf8proc.h>

static void emit(struct narrator *narrator, enum engine_event_kind kind)
{
    narrator->event.kind = kind;
    narrator->host->emit(narrator->host->context, &narrator->event);
}

static void emit_text(struct narrator *narrator, size_t size)
{
    narrator->event.text[size] = '\0';
    if (size > 0)
        emit(narrator, EVENT_TEXT);
}

void narrator_tell_prefill(struct narrator *narrator, double done)
{
    narrator->event.prefilled = done;
    emit(narrator, EVENT_PREFILL);
}

void narrator_tell_text(struct narrator *narrator, struct span bytes)
{
    size_t size = 0;
    for (size_t i = 0; i < bytes.size; i++) {
        if (size + UTF8_STREAM_OUTPUT_MAX >= sizeof narrator->event.text) {
            emit_text(narrator, size);
            size = 0;
        }
        size += utf8_stream_push(&narrator->stream, (unsigned char)bytes.data[i],
                                 narrator->event.text + size);
    }
    emit_text(narrator, size);
}

struct engine_token narrator_spell(struct span piece, struct token_choice choice)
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

void narrator_tell_token(struct narrator *narrator)
{
    narrator->event.reply_tokens++;
    emit(narrator, EVENT_TOKEN);
}

void narrator_tell_end(struct narrator *narrator, enum engine_stop stop, const struct error *error)
{
    emit_text(narrator, utf8_stream_finish(&narrator->stream, narrator->event.text));
    narrator->event.done.stop = stop;
    narrator->event.done.error = *error;
    emit(narrator, EVENT_DONE);
}

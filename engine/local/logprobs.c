#include "engine/local/logprobs.h"

static struct engine_logprob describe(const struct logprobs_writer *writer,
                                      struct token_logprob token)
{
    return (struct engine_logprob){token.id, token.logprob,
                                   tokenizer_label(writer->tokenizer, token.id)};
}

void logprobs_emit(struct logprobs_writer *writer, const struct token_scores *scores,
                   struct engine_logprobs event)
{
    size_t wanted = event.is_scored ? size_min(writer->top_count, TOP_LOGPROBS_MAX) : 0;
    for (size_t i = 0; i < wanted && scores->top[i].id >= 0; i++)
        event.top[event.top_count++] = describe(writer, scores->top[i]);
    event.chosen = describe(writer, scores->chosen);
    event.text_offset = writer->text_offset;
    event_writer_emit_logprobs(writer->events, &event);
    logprobs_skip(writer, event.text);
}

void logprobs_skip(struct logprobs_writer *writer, struct span text)
{
    for (size_t i = 0; i < text.size; i++)
        writer->text_offset += (text.data[i] & 0xC0) != 0x80;
}

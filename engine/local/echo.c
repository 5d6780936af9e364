#include "engine/local/echo.h"

#include <stdlib.h>

bool echo_is_scored(const struct reply *reply)
{
    return reply->task->request.echo && reply->task->request.logprobs;
}

static size_t shared_count(const struct reply *reply, const struct prompt_scores *scores)
{
    size_t count = 0, most = size_min(scores->count, reply->prompt_count);
    while (count < most && scores->items[count].chosen.id == reply->tokens.ids[count])
        count++;
    return count;
}

/* Nothing predicts the first token, so its item holds only its id. */
bool echo_begin_scores(struct reply *reply)
{
    struct prompt_scores *scores = &reply->sequences.scores;
    if (!scores->items)
        scores->items = calloc(reply->sequences.own->config.capacity, sizeof *scores->items);
    if (!scores->items)
        return FAIL_MEMORY(&reply->error) || reply_stop(reply, STOP_FAILED);
    scores->count = size_max(shared_count(reply, scores), 1);
    scores->items[0].chosen.id = reply->tokens.ids[0];
    return true;
}

void echo_adopt_scores(struct reply *reply, const struct prompt_scores *other)
{
    struct prompt_scores *own = &reply->sequences.scores;
    for (size_t shared = shared_count(reply, other); own->count < shared; own->count++)
        own->items[own->count] = other->items[own->count];
}

/* Every alternative is kept, since a later request may want more of them than this one. */
bool echo_score(struct reply *reply, size_t position, const float *logits)
{
    struct prompt_scores *scores = &reply->sequences.scores;
    if (position != scores->count || position >= reply->prompt_count)
        return true;
    struct token_scores *item = &scores->items[position];
    struct log_softmax softmax;
    if (!reply_softmax(reply, logits, PHASE_PREFILL, item->top, &softmax))
        return reply_stop(reply, STOP_FAILED);
    item->chosen = log_softmax_at(softmax, logits, reply->tokens.ids[position]);
    scores->count++;
    return true;
}

/* The text as it was before tokenizing: control tokens were spelled, but a leading BOS and
 * SentencePiece's leading space were added. */
static struct span prompt_text(const struct reply *reply, size_t position)
{
    const struct tokenizer *tokenizer = reply->model->tokenizer;
    int32_t id = reply->tokens.ids[position];
    size_t first = reply->tokens.ids[0] == tokenizer_added_bos(tokenizer);
    if (position < first)
        return span_of("");
    return position == first && tokenizer_piece(tokenizer, id).size > 0
               ? tokenizer_opening_piece(tokenizer, id)
               : tokenizer_label(tokenizer, id);
}

/* Without an echo, the prompt still gives the reply's offsets. */
void echo_emit(struct reply *reply)
{
    const struct engine_request *request = &reply->task->request;
    if (!request->echo && !request->logprobs)
        return;
    const struct prompt_scores *scores = &reply->sequences.scores;
    bool is_scored = echo_is_scored(reply);
    for (size_t ready = is_scored ? scores->count : reply->prompt_count;
         reply->echoed_count < ready; reply->echoed_count++) {
        size_t at = reply->echoed_count;
        const struct engine_logprobs event = {
            .text = prompt_text(reply, at), .in_prompt = true, .is_scored = is_scored && at > 0};
        const struct token_scores unscored = {.chosen.id = reply->tokens.ids[at]};
        if (request->echo)
            logprobs_emit(&reply->logprobs, event.is_scored ? &scores->items[at] : &unscored,
                          event);
        else
            logprobs_skip(&reply->logprobs, event.text);
    }
}

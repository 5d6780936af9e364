#include "engine/local/choose.h"

bool choose_score(struct reply *reply, size_t position, const float *logits)
{
    struct option_list *options = &reply->options;
    struct spelling *running = &options->spellings[options->next - 1];
    struct token_logprob top[TOP_LOGPROBS_MAX];
    struct log_softmax softmax;
    if (!reply_softmax(reply, logits, PHASE_PREFILL, top, &softmax))
        return reply_stop(reply, STOP_FAILED);
    int32_t id = running->tokens.ids[position - options->start];
    running->logprob += log_softmax_at(softmax, logits, id).logprob;
    return true;
}

/* Queues a spelling as a prefill. The logits after its last token are not needed, so that token is
 * left out. */
static void run_spelling(struct reply *reply, const struct spelling *spelling)
{
    struct sequence *sequence = reply->sequences.own;
    size_t start = reply->options.start, count = spelling->tokens.count - 1;
    sequence_checkpoint(sequence, start, reply->checkpoints, COUNT_OF(reply->checkpoints));
    sequence_rewind(sequence, reply->tokens.ids, start);
    memcpy(reply->tokens.ids + start, spelling->tokens.ids, count * sizeof *spelling->tokens.ids);
    reply->tokens.count = start + count;
    reply->prefilled = false;
}

/* Emits the winning option. The first token carries the whole latency; the rest count as forced. */
static void answer(struct reply *reply)
{
    const struct spelling *winner = option_list_decide(&reply->options, reply->task->option_scores);
    reply->constraint.needs_call = false;
    reply->prefilled = true;
    reply_stop(reply, STOP_END_OF_TURN);
    reply_end_calls(reply);
    for (size_t i = 0; i < winner->tokens.count && !reply->stops.matched; i++) {
        struct next_token token = {.sample.chosen = {winner->tokens.ids[i], -1},
                                   .sample.likeliest[0].id = TOKEN_NONE,
                                   .forced = i > 0};
        if (i == 0)
            reply_emit(reply, &token, 1);
        else
            reply_emit_token(reply, &token, 0);
    }
}

void choose_advance(struct reply *reply)
{
    struct option_list *options = &reply->options;
    const struct sequence *sequence = reply->sequences.own;
    if (sequence->length < reply->tokens.count)
        return;
    if (options->start + options->longest > sequence->config.capacity + 1) {
        reply_stop(reply, STOP_CONTEXT_FULL);
        return;
    }
    while (options->next < options->count && options->spellings[options->next].tokens.count == 1)
        options->next++;
    if (options->next < options->count)
        run_spelling(reply, &options->spellings[options->next++]);
    else
        answer(reply);
}

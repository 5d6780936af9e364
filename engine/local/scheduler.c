#include "engine/local/scheduler.h"

#include <assert.h>
#include <stdlib.h>

#include "engine/base/buffer.h"
#include "engine/base/clock.h"
#include "engine/local/choose.h"
#include "engine/local/echo.h"
#include "engine/local/memory_plan.h"
#include "engine/local/prefill.h"
#include "engine/local/prefix_cache.h"

/* The most prompt rows in a batch that also decodes. It bounds the wait between two tokens, and is
 * still enough to make the matmuls compute-bound. */
static const size_t PREFILL_CHUNK = 64;

/* Up to this many rows, a matmul streams its weights and a row costs little. Past it, a draft token
 * costs about as much as another reply's own token, so replies that share a batch stop there. */
static const size_t SHARED_DRAFT_ROWS = 8;

/* Extra sequences that the user did not ask for may shrink the context to this many tokens. */
static const size_t KEPT_CONTEXT = 8192;

/* One reply's rows in a batch. */
struct batch_entry {
    struct reply *reply;
    size_t first_row, rows, logit_rows;
    struct draft draft;
    struct cancel cancel; /* linked to the previous entry's */
};

/* The entries that decode come first. */
struct scheduled_batch {
    struct batch_entry entries[ENGINE_MAX_SEQUENCES];
    size_t count, decode_count;
    size_t rows, decode_rows, logit_rows;
};

size_t scheduler_fit_sequences(const struct runner *runner, struct engine_config config)
{
    size_t wanted = config.sequences;
    if (!config.sequences_may_shrink)
        return wanted;
    const struct headroom headroom = quota_headroom();
    config.sequences = 1;
    size_t alone = memory_plan_make(runner, NULL, &config, 1, headroom).context;
    for (config.sequences = wanted; config.sequences > 1; config.sequences /= 2) {
        struct memory_plan plan =
            memory_plan_make(runner, NULL, &config, 2 * config.sequences, headroom);
        if (plan.fits && plan.context >= size_min(alone, KEPT_CONTEXT))
            break;
    }
    return config.sequences;
}

bool scheduler_allocate(struct scheduler *scheduler, struct error *error)
{
    const struct runner *draft_model = scheduler->drafter ? scheduler->drafter->model : NULL;
    for (size_t i = 0; i < scheduler->reply_count; i++) {
        struct reply *reply = &scheduler->replies[i];
        reply->sequences.own = scheduler->model->runner->sequences[i];
        reply->sequences.draft = draft_model ? draft_model->sequences[i] : NULL;
        reply->tokens.ids =
            array_reserve(NULL, &reply->tokens.capacity, reply->sequences.own->config.capacity + 1,
                          sizeof(int32_t));
        if (!reply->tokens.ids)
            return FAIL_MEMORY(error);
    }
    return !scheduler->drafter || drafter_allocate(scheduler->drafter, error);
}

void scheduler_free(struct scheduler *scheduler)
{
    for (size_t i = 0; i < scheduler->reply_count; i++) {
        tokens_free(&scheduler->replies[i].tokens);
        free(scheduler->replies[i].sequences.scores.items);
    }
}

static void try_start(struct scheduler *scheduler, struct reply *reply)
{
    if (prefix_cache_gather(scheduler->replies, scheduler->reply_count, reply))
        prefix_cache_start(scheduler->replies, scheduler->reply_count, reply);
}

void scheduler_add(struct scheduler *scheduler, const struct task *task,
                   const struct backend_host *host)
{
    struct reply *reply = scheduler->replies;
    while (reply->task)
        reply++;
    assert(reply < scheduler->replies + scheduler->reply_count);
    *reply = (struct reply){
        .model = scheduler->model,
        .sequences = reply->sequences,
        .tokens = {reply->tokens.ids, 0, reply->tokens.capacity},
        .task = task,
        .parser = {&scheduler->model->markers,
                   .needs_opening = task->request.format.kind != RESPONSE_TEXT},
        .logprobs = {&reply->writer, scheduler->model->tokenizer,
                     .top_count = task->request.top_logprobs},
        .stops.strings = task->request.stops,
        .copy_position = SIZE_MAX,
        .latest = clock_seconds(),
    };
    event_writer_init(&reply->writer, host, task, &scheduler->model->markers);
    if (prefill_encode(reply))
        prefix_cache_choose(scheduler->replies, scheduler->reply_count, reply);
    if (reply->over || (echo_is_scored(reply) && !echo_begin_scores(reply)))
        reply_finish(reply);
    else
        try_start(scheduler, reply);
}

/* Adds the next reply at or after `*turn` that is in the given phase. One must exist. */
static struct batch_entry *add_entry(struct scheduler *scheduler, struct scheduled_batch *batch,
                                     size_t *turn, bool prefilled)
{
    struct reply *reply = NULL;
    while (!reply || !reply->task || !reply->started || reply->prefilled != prefilled) {
        reply = &scheduler->replies[*turn];
        *turn = (*turn + 1) % scheduler->reply_count;
    }
    struct batch_entry *entry = &batch->entries[batch->count++];
    *entry = (struct batch_entry){reply, .cancel = reply->task->cancel};
    entry->cancel.next = batch->count > 1 ? &entry[-1].cancel : NULL;
    return entry;
}

/* The position from which rows need logits: that of the reply's last token, or the one before the
 * first that it has yet to score. */
static size_t first_with_logits(const struct reply *reply)
{
    if (choose_is_scoring(reply))
        return reply->options.start;
    return reply->prefilled ? reply->tokens.count - 1 : prefill_reusable_count(reply);
}

/* The entry's next `rows` tokens. */
static void add_rows(struct scheduled_batch *batch, struct batch_entry *entry, size_t rows)
{
    const struct reply *reply = entry->reply;
    struct sequence *sequence = reply->sequences.own;
    entry->first_row = batch->rows;
    entry->rows = rows;
    size_t first = first_with_logits(reply);
    for (size_t at = sequence->length; at < sequence->length + rows; at++) {
        reply->model->runner->rows[batch->rows++] =
            (struct batch_row){sequence, at, reply->tokens.ids[at], .wants_logits = at >= first};
        entry->logit_rows += at >= first;
    }
    batch->logit_rows += entry->logit_rows;
}

/* Each decoding reply's last token, and the draft tokens after it. While prompts wait, this leaves
 * them half of the batch and a row of logits each. */
static void schedule_decode(struct scheduler *scheduler, struct scheduled_batch *batch,
                            size_t decoding, size_t prefilling)
{
    const struct runner *runner = scheduler->model->runner;
    size_t most_rows = size_min(runner->forward->limits.logit_rows - prefilling,
                                prefilling > 0 ? runner->batch / 2 : runner->batch);
    size_t count = batch->decode_count = size_min(decoding, most_rows);
    if (count > 1)
        most_rows = size_min(most_rows, size_max(count, SHARED_DRAFT_ROWS));
    struct drafter *drafter = scheduler->drafter;
    struct draft_plan plan = {
        .rows = count,
        .most_rows = drafter && !pass_cost_wants_plain(&drafter->cost) ? most_rows : count,
        .catch_up_rows = decoding > 1 ? PREFILL_CHUNK : SIZE_MAX,
        .tokens = (double)count,
    };
    while (batch->count < count) {
        struct batch_entry *entry = add_entry(scheduler, batch, &scheduler->next_decode, true);
        if (drafter)
            drafter_propose(drafter, entry->reply, &plan, &entry->draft);
        add_rows(batch, entry, 1 + entry->draft.rows);
    }
    batch->decode_rows = batch->rows;
}

static size_t take_checkpoints(const struct reply *reply)
{
    return runner_take_checkpoints(reply->sequences.own, reply->checkpoints,
                                   COUNT_OF(reply->checkpoints));
}

/* Prompts get the whole batch if nothing is decoding. But once one prompt ends in this batch, a
 * long one adds only a chunk, so as not to delay that reply's first token. */
static void schedule_prefill(struct scheduler *scheduler, struct scheduled_batch *batch,
                             size_t prefilling)
{
    const struct runner *runner = scheduler->model->runner;
    size_t most_rows = runner->batch, most_logits = runner->forward->limits.logit_rows;
    if (batch->rows > 0)
        most_rows = size_min(most_rows, batch->rows + PREFILL_CHUNK);
    bool token_waits = false;
    for (; prefilling > 0 && batch->rows < most_rows && batch->logit_rows < most_logits;
         prefilling--) {
        struct batch_entry *entry = add_entry(scheduler, batch, &scheduler->next_prefill, false);
        const struct reply *reply = entry->reply;
        size_t length = reply->sequences.own->length, left = reply->tokens.count - length;
        if (token_waits && batch->rows + left > most_rows)
            most_rows = size_min(most_rows, batch->rows + PREFILL_CHUNK);
        size_t logits_end =
            size_max(first_with_logits(reply), length) + most_logits - batch->logit_rows;
        size_t room = size_min(most_rows - batch->rows, logits_end - length);
        add_rows(batch, entry, size_min(size_min(left, take_checkpoints(reply)), room));
        token_waits |= entry->rows == left;
    }
}

static bool report_layer(void *context, uint64_t layer, uint64_t layers)
{
    const struct scheduled_batch *batch = context;
    for (size_t i = batch->decode_count; i < batch->count; i++) {
        struct reply *reply = batch->entries[i].reply;
        if (choose_is_scoring(reply))
            continue;
        size_t done = (reply->sequences.own->length - reply->cached_count) * layers +
                      batch->entries[i].rows * layer;
        size_t total = (reply->tokens.count - reply->cached_count) * layers;
        event_writer_emit_prefill(&reply->writer, (double)done / (double)total);
    }
    return true;
}

/* Samples from each row for as long as the draft tokens match, and returns how many did. Every
 * token is drawn from the model's own logits, so drafting changes no byte. */
static size_t commit_decode(struct drafter *drafter, const struct batch_entry *entry, size_t row)
{
    struct reply *reply = entry->reply;
    const struct runner *runner = reply->model->runner;
    const struct draft *draft = &entry->draft;
    struct next_token tokens[DRAFT_ROWS_MAX + 1];
    size_t count = 0, accepted = 0;
    while (reply_next_token(reply, forward_logits(runner->forward, row + accepted), PHASE_DECODE,
                            &tokens[count])) {
        int32_t id = tokens[count++].sample.chosen.id;
        bool matches =
            accepted < draft->count && drafter_check(drafter, reply, &draft->tokens[accepted], id);
        if (!matches || accepted == draft->rows || reply->over)
            break;
        accepted++;
    }
    sequence_commit(reply->sequences.own, 1 + accepted);
    uint64_t began = clock_nanoseconds();
    reply_emit(reply, tokens, count);
    profile_count_serial(&(struct profile_zone){runner->profile, PHASE_DECODE, .op = OP_EMIT},
                         began);
    return accepted;
}

/* The entry's logits begin at `row`. If it ended the prompt, the last give the first token. */
static void commit_prefill(const struct batch_entry *entry, size_t row)
{
    struct reply *reply = entry->reply;
    sequence_commit(reply->sequences.own, entry->rows);
    take_checkpoints(reply);
    const struct forward *forward = reply->model->runner->forward;
    size_t length = reply->sequences.own->length;
    bool is_option = choose_is_scoring(reply);
    for (size_t i = 0; (is_option || echo_is_scored(reply)) && i < entry->logit_rows; i++)
        if (!(is_option ? choose_score : echo_score)(reply, length - entry->logit_rows + i + 1,
                                                     forward_logits(forward, row + i)))
            return;
    if (is_option)
        return;
    echo_emit(reply);
    reply->prefilled = length == reply->tokens.count;
    struct next_token first;
    if (reply->prefilled && prefill_emit_forced(reply) &&
        reply_next_token(reply, forward_logits(forward, row + entry->logit_rows - 1), PHASE_PREFILL,
                         &first))
        reply_emit(reply, &first, 1);
}

/* A batch with prefill rows does not show what decoding costs, so the estimate stands in for it. */
static void count_drafts(const struct scheduler *scheduler, const struct scheduled_batch *batch,
                         size_t accepted, double draft_seconds, double pass_seconds)
{
    struct pass_cost *cost = &scheduler->drafter->cost;
    size_t count = batch->decode_count, drafted = batch->decode_rows - count;
    bool mixed = batch->rows > batch->decode_rows;
    double seconds = mixed ? pass_cost_seconds(cost, batch->decode_rows) : pass_seconds;
    double plain_token = pass_cost_seconds(cost, count) / (double)count;
    double saved = drafted > 0 ? (double)(count + accepted) * plain_token - seconds : 0;
    profile_count_drafts(scheduler->model->runner->profile, drafted, accepted,
                         saved - draft_seconds);
    if (!mixed)
        pass_cost_count(cost, batch->rows, drafted, seconds);
}

/* Gives a drafting head the state of the last row that each sequence kept. */
static void keep_head_states(struct head_drafter *head, const struct scheduled_batch *batch)
{
    for (const struct batch_entry *entry = batch->entries; entry < batch->entries + batch->count;
         entry++) {
        const struct batch_row *first = &entry->reply->model->runner->rows[entry->first_row];
        head_drafter_keep(head, first + (first->sequence->length - 1 - first->position));
    }
}

/* The pass is abandoned only if every request in it is cancelled. */
static void run_batch(struct scheduler *scheduler, size_t decoding, size_t prefilling)
{
    const struct runner *runner = scheduler->model->runner;
    struct scheduled_batch batch; /* the entries are large, and are set as they are added */
    batch.count = batch.rows = batch.logit_rows = 0;
    double drafting_began = clock_seconds();
    schedule_decode(scheduler, &batch, decoding, prefilling);
    schedule_prefill(scheduler, &batch, prefilling);
    assert(batch.count > 0);
    struct head_drafter *head = scheduler->drafter ? scheduler->drafter->head : NULL;
    const struct forward_batch pass = {runner->rows, batch.rows, batch.decode_rows,
                                       &batch.entries[batch.count - 1].cancel,
                                       &(struct progress){report_layer, &batch}};
    double began = clock_seconds();
    if (!runner_run_batch(runner, head, &pass))
        return;
    double ended = clock_seconds();
    size_t row = 0, accepted = 0;
    for (size_t i = 0; i < batch.decode_count; row += batch.entries[i++].rows)
        accepted += commit_decode(scheduler->drafter, &batch.entries[i], row);
    for (size_t i = batch.decode_count; i < batch.count; row += batch.entries[i++].logit_rows)
        commit_prefill(&batch.entries[i], row);
    if (head)
        keep_head_states(head, &batch);
    if (scheduler->drafter && batch.decode_count > 0)
        count_drafts(scheduler, &batch, accepted, began - drafting_began, ended - began);
}

static void finish_replies(struct scheduler *scheduler)
{
    for (size_t i = 0; i < scheduler->reply_count; i++) {
        struct reply *reply = &scheduler->replies[i];
        if (reply->task && !reply->over && cancel_requested(&reply->task->cancel))
            reply_stop(reply, STOP_CANCELLED);
        if (reply->task && reply->over) {
            reply->sequences.last_used = ++scheduler->finished_count;
            reply_finish(reply);
        }
    }
}

void scheduler_count_cache(const struct scheduler *scheduler)
{
    size_t bytes = 0;
    for (size_t i = 0; i < scheduler->reply_count; i++)
        bytes += sequence_used_size(scheduler->replies[i].sequences.own);
    profile_set_cache_use(scheduler->model->runner->profile, bytes);
}

/* A reply that was cancelled since the last pass ends before this one. */
void scheduler_step(struct scheduler *scheduler)
{
    struct reply *replies = scheduler->replies, *end = replies + scheduler->reply_count;
    size_t decoding = 0, prefilling = 0;
    finish_replies(scheduler);
    for (struct reply *reply = replies; reply < end; reply++) {
        if (reply->task && !reply->started)
            try_start(scheduler, reply);
        decoding += reply->task && reply->prefilled;
        prefilling += reply->task && reply->started && !reply->prefilled;
    }
    if (decoding + prefilling > 0)
        run_batch(scheduler, decoding, prefilling);
    for (struct reply *reply = replies; reply < end; reply++)
        if (reply->task && !reply->over && choose_is_scoring(reply))
            choose_advance(reply);
    scheduler_count_cache(scheduler);
    finish_replies(scheduler);
}

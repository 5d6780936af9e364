#include "engine/local/idle_prefill.h"

#include <stdlib.h>

#include "engine/local/prefill.h"

/* A request cancels the running pass, so this is the most work that it can waste. */
static const size_t PASS_ROWS = 64;

/* A recurrent state cannot drop a token, so it stops this far from the prompt's end. That is the
 * template's suffix and the last few words, which the next keys are likely to change. */
static const size_t HELD_BACK = 16;

/* How many of the prompt's tokens stay the same whatever is typed. */
static size_t length_before_typing(const struct reply *reply)
{
    const struct engine_request *request = &reply->task->request;
    size_t count = request->message_count, length = 0;
    SCOPED_BUFFER text = {0};
    buffer_append(&text, request->messages[count - 1].parts->text, reply->task->idle.typed_start);
    buffer_append_text(&text, "\x01"); /* a byte that nobody types */
    struct message *messages = text.failed ? NULL : malloc(count * sizeof *messages);
    if (messages) {
        const struct message question = TEXT_MESSAGE("user", text.data);
        memcpy(messages, request->messages, count * sizeof *messages);
        messages[count - 1] = question;
        length = prefill_shared_length(reply, messages, count);
    }
    free(messages);
    return length;
}

/* The length that a sequence is to reach, or zero if it already holds that much of the prompt. It
 * stops early enough for the real request to take its checkpoint after the question. */
static size_t plan_end(const struct reply *reply, const struct sequence *sequence, size_t start)
{
    size_t count = reply->tokens.count, undo_limit = sequence->layout.undo_limit;
    size_t end = count - size_min(count, undo_limit < HELD_BACK ? HELD_BACK : 1);
    if (sequence->checkpoint_slots > 0)
        end = size_min(end, reply->checkpoints[AFTER_LAST_QUESTION] + undo_limit);
    end = reply->task->idle.has_typed ? size_max(end, start) : start;
    return sequence_reusable(sequence, reply->tokens.ids, count - 1) < end ? end : 0;
}

/* A sequence that needs no work is not rewound, and so keeps what follows. */
static void plan(struct idle_prefill *idle)
{
    struct reply *reply = idle->reply;
    struct reply_sequences *sequences = &reply->sequences;
    size_t start = length_before_typing(reply);
    if (cancel_requested(&reply->task->cancel))
        return;
    idle->end = plan_end(reply, sequences->own, start);
    if (idle->end > 0)
        prefill_rewind(reply);
    if (sequences->draft && !idle->drafter->head &&
        reply->tokens.count <= sequences->draft->config.capacity)
        idle->draft_end = plan_end(reply, sequences->draft, start);
    if (idle->draft_end > 0) {
        idle->drafter->windows[0] = (struct draft_window){0};
        sequence_rewind(sequences->draft, reply->tokens.ids, reply->tokens.count - 1);
    }
    reply->checkpoints[AFTER_LAST_QUESTION] =
        idle->end > start ? unsent_plan_checkpoint(&sequences->unsent, sequences->own, start) : 0;
}

void idle_prefill_begin(struct idle_prefill *idle, const struct local_model *model,
                        const struct task *task)
{
    struct reply *reply = idle->reply;
    *reply = (struct reply){.model = model,
                            .sequences = reply->sequences,
                            .tokens = {reply->tokens.ids, 0, reply->tokens.capacity},
                            .task = task};
    if (prefill_encode(reply))
        plan(idle);
}

/* A pass ends exactly at each checkpoint, since that of a sliding window would otherwise include
 * typed tokens after it. */
static void feed_model(const struct idle_prefill *idle)
{
    struct reply *reply = idle->reply;
    struct runner *runner = reply->model->runner;
    struct sequence *sequence = reply->sequences.own;
    size_t to_checkpoint = runner_take_checkpoints(sequence, reply->checkpoints, CHECKPOINT_KINDS) -
                           sequence->layout.undo_limit;
    size_t most_rows = size_min(size_min(runner->batch, PASS_ROWS), to_checkpoint);
    const struct feed feed = {
        .tokens = reply->tokens.ids + sequence->length,
        .count = size_min(idle->end - sequence->length, most_rows),
        .phase = PHASE_PREFILL,
        .cancel = &reply->task->cancel,
        .checkpoints = reply->checkpoints,
        .checkpoint_count = CHECKPOINT_KINDS,
        .head = idle->drafter ? idle->drafter->head : NULL,
    };
    reply->sequences.unsent.written = sequence->length + feed.count;
    runner_feed_sequence(runner, sequence, &feed);
}

static void feed_draft_model(struct idle_prefill *idle)
{
    const struct reply *reply = idle->reply;
    struct runner *model = idle->drafter->model;
    struct sequence *sequence = reply->sequences.draft;
    const struct feed feed = {
        .tokens = reply->tokens.ids + sequence->length,
        .count = size_min(idle->draft_end - sequence->length, PASS_ROWS),
        .phase = PHASE_PREFILL,
        .cancel = &reply->task->cancel,
        .checkpoints = reply->checkpoints,
        .checkpoint_count = AFTER_LAST_QUESTION,
    };
    if (runner_has_tokens(model, feed.tokens, feed.count))
        runner_feed_sequence(model, sequence, &feed);
    else
        idle->draft_end = 0;
}

static void finish(struct idle_prefill *idle, enum engine_stop stop)
{
    const struct engine_event done = {EVENT_DONE, idle->reply->task->cancel.request,
                                      .done.stop = stop};
    idle->reply->task = NULL;
    idle->reply = NULL;
    idle->host->emit(idle->host->context, &done);
}

void idle_prefill_step(struct idle_prefill *idle)
{
    const struct reply *reply = idle->reply;
    const struct reply_sequences *sequences = &reply->sequences;
    if (reply->over)
        finish(idle, reply->stop);
    else if (cancel_requested(&reply->task->cancel) || atomic_load(&reply->task->idle.superseded))
        finish(idle, STOP_CANCELLED);
    else if (sequences->own->length < idle->end)
        feed_model(idle);
    else if (idle->draft_end > 0 && sequences->draft->length < idle->draft_end)
        feed_draft_model(idle);
    else
        finish(idle, STOP_MAX_TOKENS);
}

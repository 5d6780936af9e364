/* The beginning of a reply: from its messages to its first token. */
#include <stdlib.h>

#include "engine/base/clock.h"
#include "engine/base/thinking.h"
#include "engine/local/local.h"
#include "engine/local/saved_cache.h"

/* What the client sees of a thought that the template has opened. */
#define OPENED_THOUGHT THINKING_OPEN "\n"

struct prefill {
    struct local *local;
    struct reply *reply;
    bool encoded;
    bool opens_thought;
};

static bool encode_prompt(struct prefill *prefill)
{
    const struct local *local = prefill->local;
    struct reply *reply = prefill->reply;
    const struct engine_request *request = &reply->task->request;
    const struct chat_request chat = {request->messages, request->message_count, request->date,
                                      request->thinking};
    if (!request->text)
        return chat_format_prompt(local->format, &chat, &reply->tokens, &prefill->opens_thought,
                                  &reply->error);
    int32_t bos = tokenizer_added_bos(local->tokenizer);
    if (bos != TOKEN_NONE && !tokens_append(&reply->tokens, bos, &reply->error))
        return false;
    /* With no template, the text is its own: whoever wrote it means its control tokens. */
    return tokenizer_encode(local->tokenizer, span_of(request->text), true, &reply->tokens,
                            &reply->error);
}

static bool encode_forced(const struct prefill *prefill)
{
    struct reply *reply = prefill->reply;
    const struct engine_request *request = &reply->task->request;
    for (size_t i = 0; i < request->forced_count; i++) {
        if ((size_t)request->forced[i] >= prefill->local->runner->model->shape.vocabulary)
            return FAIL(&reply->error, "this model has no token %d", request->forced[i]);
        if (!tokens_append(&reply->tokens, request->forced[i], &reply->error))
            return false;
    }
    const char *text = request->forced_text;
    if (request->forced_count > 0 || !text)
        return true;
    if (prefill->opens_thought && strncmp(text, OPENED_THOUGHT, strlen(OPENED_THOUGHT)) == 0)
        text += strlen(OPENED_THOUGHT);
    return tokenizer_encode_continuation(prefill->local->tokenizer, span_of(text), &reply->tokens,
                                         &reply->error);
}

/* How many of the prompt's tokens stay the same whatever follows its first `count` messages. A
 * template may rewrite the end of a conversation, so this renders one that goes on. */
static size_t stable_length(const struct prefill *prefill, size_t count)
{
    static const struct message next[] = {{"assistant", "?"}, {"user", "?"}};
    const struct engine_request *request = &prefill->reply->task->request;
    const struct tokens *prompt = &prefill->reply->tokens;
    size_t added = strcmp(request->messages[count - 1].role, "user") == 0 ? 2 : 1, same = 0;
    struct message *messages = malloc((count + added) * sizeof *messages);
    if (!messages)
        return 0;
    memcpy(messages, request->messages, count * sizeof *messages);
    memcpy(messages + count, next + 2 - added, added * sizeof *messages);
    const struct chat_request chat = {messages, count + added, request->date, request->thinking};
    struct tokens tokens = {0};
    struct error ignored;
    if (chat_format_prompt(prefill->local->format, &chat, &tokens, &(bool){0}, &ignored)) {
        while (same < size_min(tokens.count, prompt->count) &&
               tokens.ids[same] == prompt->ids[same])
            same++;
    }
    tokens_free(&tokens);
    free(messages);
    /* The last token may merge with the text that follows it. */
    return same - (same > 0);
}

/* The next turn and a retry go back to the last user message, and an edit to the one before. */
static void plan_checkpoints(const struct prefill *prefill)
{
    struct reply *reply = prefill->reply;
    const struct engine_request *request = &reply->task->request;
    if (request->text)
        reply->checkpoints[2] = reply->tokens.count - 1;
    for (size_t i = request->text ? 0 : request->message_count, slot = 2; i > 0; i--) {
        if (slot > 0 && strcmp(request->messages[i - 1].role, "user") == 0)
            reply->checkpoints[slot--] = stable_length(prefill, i);
        else if (i == 1 && strcmp(request->messages[0].role, "system") == 0)
            reply->checkpoints[0] = stable_length(prefill, i);
    }
}

static void encode_item(void *context, size_t item, size_t worker)
{
    (void)item;
    (void)worker;
    struct prefill *prefill = context;
    struct reply *reply = prefill->reply;
    prefill->encoded = encode_prompt(prefill);
    reply->prompt_count = reply->writer.event.prompt_tokens = reply->tokens.count;
    const struct sequence *draft = reply->sequences.draft;
    if (prefill->encoded &&
        (reply->sequences.own->checkpoint_slots || (draft && draft->checkpoint_slots)))
        plan_checkpoints(prefill);
    prefill->encoded = prefill->encoded && encode_forced(prefill);
    reply->forced_count = reply->tokens.count - reply->prompt_count;
}

static struct profile_zone zone_of(const struct prefill *prefill, enum profile_op op)
{
    return (struct profile_zone){
        .profile = prefill->local->runner->profile, .phase = PHASE_PREFILL, .op = op};
}

static bool encode(struct prefill *prefill)
{
    struct reply *reply = prefill->reply;
    size_t capacity = reply->sequences.own->config.capacity;
    if (local_is_far_too_long(prefill->local, &reply->task->request)) {
        error_set(&reply->error,
                  "the prompt is too long: it has more tokens than the %zu that the context "
                  "holds; shorten it or raise -c",
                  capacity);
        return reply_stop(reply, STOP_PROMPT_TOO_LONG);
    }
    const struct profile_zone zone = zone_of(prefill, OP_TOKENIZE);
    if (!pool_run(prefill->local->runner->pool,
                  &(struct pool_job){encode_item, prefill, 1, &zone, &reply->task->cancel}))
        return reply_stop(reply, STOP_CANCELLED);
    if (prefill->encoded && reply->prompt_count == 0)
        prefill->encoded = FAIL(&reply->error, "the prompt is empty");
    if (!prefill->encoded)
        return reply_stop(reply, STOP_FAILED);
    if (reply->tokens.count <= capacity)
        return true;
    error_set(&reply->error,
              "the prompt has %zu tokens, but the context holds %zu; shorten it or raise -c",
              reply->tokens.count, capacity);
    return reply_stop(reply, STOP_PROMPT_TOO_LONG);
}

/* Of the free replies' sequences, takes the one with the most to reuse, or else the longest unused.
 */
static void take_best_sequences(struct local *local, struct reply *reply)
{
    for (size_t i = 0; i < local->backend.info.sequences; i++) {
        struct reply_sequences *other = &local->replies[i].sequences, mine = reply->sequences;
        if (local->replies[i].task)
            continue;
        size_t theirs = sequence_reusable(other->own, reply->tokens.ids, reply->tokens.count);
        size_t ours = sequence_reusable(mine.own, reply->tokens.ids, reply->tokens.count);
        if (theirs > ours || (theirs == ours && other->request < mine.request)) {
            reply->sequences = *other;
            *other = mine;
        }
    }
}

static bool report_progress(void *context, uint64_t done, uint64_t total)
{
    event_writer_emit_prefill(context, (double)done / (double)total);
    return true;
}

/* The last token is always run, since its logits are needed. */
static bool feed(const struct prefill *prefill)
{
    struct reply *reply = prefill->reply;
    struct runner *runner = prefill->local->runner;
    const struct task *task = reply->task;
    const struct tokens *tokens = &reply->tokens;
    take_best_sequences(prefill->local, reply);
    reply->sequences.request = task->cancel.request;
    struct sequence *sequence = reply->sequences.own;
    sequence_rewind(sequence, tokens->ids, tokens->count - 1);
    if (task->request.saved_cache) {
        const struct profile_zone zone = zone_of(prefill, OP_RESTORE);
        saved_cache_restore(
            (struct saved_cache){task->request.saved_cache, prefill->local->saved_cache_key},
            sequence, tokens->ids, tokens->count - 1, runner->pool,
            (struct pool_job){.zone = &zone, .cancel = &task->cancel});
    }
    reply->writer.event.reused_tokens = size_min(sequence->length, reply->prompt_count);
    event_writer_emit_prefill(&reply->writer, 0);
    const struct progress progress = {report_progress, &reply->writer};
    reply->prefilled = runner_feed_sequence(
        runner, sequence,
        &(struct feed){tokens->ids + sequence->length, tokens->count - sequence->length, 1,
                       PHASE_PREFILL, &task->cancel, &progress, reply->checkpoints,
                       COUNT_OF(reply->checkpoints)});
    return reply->prefilled || reply_stop(reply, STOP_CANCELLED);
}

static bool emit_beginning(const struct prefill *prefill)
{
    const struct tokenizer *tokenizer = prefill->local->tokenizer;
    struct reply *reply = prefill->reply;
    if (prefill->opens_thought) {
        event_writer_emit_text(&reply->writer, span_of(OPENED_THOUGHT));
        thought_follow(&reply->thought, span_of(OPENED_THOUGHT));
    }
    for (size_t i = reply->prompt_count; i < reply->tokens.count; i++) {
        const struct decision forced = {.sample.chosen = {reply->tokens.ids[i], -1},
                                        .forced = true};
        if (tokenizer_ends_turn(tokenizer, forced.sample.chosen.id))
            return reply_stop(reply, STOP_END_OF_TURN);
        reply_emit_token(prefill->local, reply, &forced, 0);
        thought_follow(&reply->thought, tokenizer_piece(tokenizer, forced.sample.chosen.id));
    }
    return !reply->over && (reply_room(reply) > 0 || reply_stop(reply, STOP_MAX_TOKENS));
}

void prefill_begin(struct local *local, const struct task *task)
{
    struct reply *reply = local->replies;
    while (reply->task)
        reply++;
    *reply = (struct reply){
        .sequences = reply->sequences,
        .tokens = {reply->tokens.ids, 0, reply->tokens.capacity},
        .task = task,
        .writer = {&local->backend.host, .event.request = task->cancel.request},
        .stops.strings = task->request.stops,
        .copying = SIZE_MAX,
        .latest = clock_seconds(),
    };
    struct prefill prefill = {.local = local, .reply = reply};
    struct decision first;
    if (encode(&prefill) && feed(&prefill) && emit_beginning(&prefill) &&
        reply_decide(local, reply, forward_logits(local->runner->forward, 0), PHASE_PREFILL,
                     &first))
        reply_emit(local, reply, &first, 1);
    local_count_cache_use(local);
    if (reply->over)
        reply_finish(local, reply);
}

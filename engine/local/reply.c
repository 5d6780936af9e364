#include "engine/local/reply.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>

#include "engine/base/clock.h"
#include "engine/local/saved_cache.h"
#include "engine/tokenizer/vocabulary.h"

struct sample_request reply_sample_request(const struct reply *reply, size_t position)
{
    return (struct sample_request){
        .settings = &reply->task->request.sampling,
        .history = reply->tokens.ids,
        .history_count = position,
        .suppressed = reply->model->suppressed,
        .suppressed_count = reply->model->suppressed_count,
        .seed = reply->task->request.seed,
        .index = position - reply->prompt_count,
    };
}

static size_t tokens_left(const struct reply *reply)
{
    int64_t most = reply->task->request.max_tokens;
    size_t made = reply->tokens.count - reply->prompt_count - reply->forced_count;
    return most < 0 ? SIZE_MAX : (size_t)most - made;
}

/* The last token needs no place in the cache. */
size_t reply_room(const struct reply *reply)
{
    return size_min(tokens_left(reply),
                    reply->sequences.own->config.capacity + 1 - reply->tokens.count);
}

bool reply_stop(struct reply *reply, enum engine_stop stop)
{
    reply->over = true;
    reply->stop = stop;
    return false;
}

static bool is_closing(const struct reply *reply)
{
    return reply->closing && reply->closing_count < reply->closing->count;
}

/* Starts forcing the tokens that close the reasoning; false if none is open. Harmony calls a tool
 * in a header, so with tools the model may write one, and is sent to its answer only if it then
 * reasons again. */
static bool close_reasoning(struct reply *reply)
{
    const struct harmony_tokens *harmony = &reply->model->markers.harmony;
    const struct tokens *closing = reply_parser_closing_tokens(&reply->parser);
    if (closing == &harmony->forced_close && reply->calls.matcher && !reply->closing)
        closing = &harmony->forced_header;
    if (!closing || closing == reply->closing)
        return false;
    reply->closing = closing;
    reply->closing_count = 0;
    return true;
}

static bool must_close_reasoning(struct reply *reply)
{
    const struct engine_request *request = &reply->task->request;
    size_t budget = request->reasoning_budget;
    bool is_due = request->thinking == THINKING_OFF ||
                  (budget > 0 && reply->parser.reasoning_tokens >= budget);
    return !reply->calls.is_open && (is_closing(reply) || (is_due && close_reasoning(reply)));
}

static bool sample(struct reply *reply, float *logits, const uint64_t *mask,
                   const struct profile_zone *zone, struct sample_result *sample)
{
    const struct runner *runner = reply->model->runner;
    struct sample_request request = reply_sample_request(reply, reply->tokens.count);
    request.logits = logits;
    request.allowed = mask;
    request.allowed_words = mask ? token_trie_mask_words(reply->model->masks->trie) : 0;
    request.zone = zone;
    if (sampler_choose(runner->sampler, &request, sample))
        return true;
    return mask ? FAIL(&reply->error, "the model has no token with which the answer could go on")
                : FAIL(&reply->error, "%s: " SAMPLER_NOT_NUMBERS, runner->file->path);
}

/* No call begins inside an answer that has a format. */
static const struct reply_parser *call_context(const struct reply *reply)
{
    return reply->constraint.answering ? NULL : &reply->parser;
}

/* Where calls are forbidden, a token that would open one is ruled out, and another is drawn. */
static bool sample_freely(struct reply *reply, float *logits, const struct profile_zone *zone,
                          struct sample_result *result)
{
    while (sample(reply, logits, NULL, zone, result)) {
        int32_t id = result->chosen.id;
        if (!call_parser_forbids(&reply->calls, call_context(reply), id,
                                 tokenizer_piece(reply->model->tokenizer, id)))
            return true;
        logits[id] = -INFINITY;
    }
    return false;
}

static bool open_call(struct reply *reply, struct error *error)
{
    reply->calls.is_open = true;
    return constraint_follow_calls(&reply->constraint, reply->calls.matcher, error);
}

/* Options, or else a call, take the place of the answer. False unless a token is to be drawn. */
static bool replace_answer(struct reply *reply)
{
    if (reply->options.count == 0)
        return open_call(reply, &reply->error);
    reply->options.start = reply->tokens.count;
    return false;
}

/* A model that would end its turn while it reasons is made to answer instead. */
static bool choose(struct reply *reply, float *logits, enum profile_phase phase,
                   struct next_token *token)
{
    const struct profile_zone zone = {reply->model->runner->profile, phase, .op = OP_SAMPLE};
    struct token_choice *chosen = &token->sample.chosen;
    token->forced = must_close_reasoning(reply);
    if (token->forced) {
        *chosen = (struct token_choice){reply->closing->ids[reply->closing_count++], -1};
        return true;
    }
    if (!reply->calls.is_open &&
        (!reply->constraint.answering || call_parser_is_engaged(&reply->calls))) {
        if (!sample_freely(reply, logits, &zone, &token->sample))
            return false;
        if (constraint_is_free(&reply->constraint, &reply->parser, chosen->id) ||
            call_parser_takes(&reply->calls, call_context(reply), chosen->id,
                              tokenizer_piece(reply->model->tokenizer, chosen->id)))
            return true;
        if (close_reasoning(reply))
            return choose(reply, logits, phase, token);
        if (constraint_demands_call(&reply->constraint, &reply->parser) && !replace_answer(reply))
            return false;
    }
    uint64_t began = clock_nanoseconds();
    const uint64_t *mask = constraint_mask(&reply->constraint, &reply->parser, &reply->error);
    profile_count_serial(&zone, began);
    return mask && sample(reply, logits, mask, &zone, &token->sample);
}

static struct span printed_piece(const struct reply *reply, int32_t id, bool is_first)
{
    bool opening = is_first && !reply->task->request.text;
    return (opening ? tokenizer_opening_piece : tokenizer_piece)(reply->model->tokenizer, id);
}

/* Advances the call parser and the constraint. Text that could be a call or an answer becomes a
 * call once the answer's format refuses it. */
static bool constrain(struct reply *reply, int32_t id, struct error *error)
{
    struct call_parser *calls = &reply->calls;
    if (calls->matcher &&
        !call_parser_feed(calls, call_context(reply), id,
                          printed_piece(reply, id, reply->followed_count == 0), error))
        return false;
    if (!calls->is_open && constraint_take(&reply->constraint, &reply->parser, id, error))
        return true;
    return (calls->is_open || call_parser_is_engaged(calls)) && open_call(reply, error);
}

bool reply_follow(struct reply *reply, struct next_token *token)
{
    int32_t id = token->sample.chosen.id;
    struct error error;
    if (!constrain(reply, id, &error)) {
        reply->error = error;
        return reply_stop(reply, STOP_FAILED);
    }
    reply_parser_feed(&reply->parser, id, tokenizer_piece(reply->model->tokenizer, id));
    reply->followed_count++;
    token->in_call = reply->calls.is_open;
    token->text_end = reply->calls.released;
    return true;
}

bool reply_softmax(struct reply *reply, const float *logits, enum profile_phase phase,
                   struct token_logprob top[static TOP_LOGPROBS_MAX], struct log_softmax *softmax)
{
    const struct runner *runner = reply->model->runner;
    const struct profile_zone zone = {runner->profile, phase, .op = OP_SAMPLE};
    return sampler_top_logprobs(runner->sampler, logits, &zone, top, softmax) ||
           FAIL(&reply->error, "%s: " SAMPLER_NOT_NUMBERS, runner->file->path);
}

/* The sampler overwrites the logits of the tokens that it excludes, so the scores come first. */
static bool choose_and_score(struct reply *reply, float *logits, enum profile_phase phase,
                             struct next_token *token)
{
    struct log_softmax softmax = {0};
    token->is_scored = reply->task->request.logprobs;
    if ((token->is_scored || reply->options.count > 0) &&
        !reply_softmax(reply, logits, phase, token->scores.top, &softmax))
        return false;
    option_list_score_first(&reply->options, softmax, logits);
    if (!choose(reply, logits, phase, token))
        return false;
    if (token->is_scored)
        token->scores.chosen = log_softmax_at(softmax, logits, token->sample.chosen.id);
    return true;
}

bool reply_next_token(struct reply *reply, float *logits, enum profile_phase phase,
                      struct next_token *token)
{
    if (!choose_and_score(reply, logits, phase, token))
        return reply->options.start == 0 && reply_stop(reply, STOP_FAILED);
    int32_t id = token->sample.chosen.id;
    if (tokenizer_ends_turn(reply->model->tokenizer, id)) {
        reply->has_end_of_turn = token->is_scored;
        if (token->is_scored)
            reply->end_of_turn = token->scores;
        return reply_stop(reply, STOP_END_OF_TURN);
    }
    if (!reply_follow(reply, token))
        return false;
    reply->tokens.ids[reply->tokens.count++] = id;
    if (constraint_is_finished(&reply->constraint))
        reply_stop(reply, STOP_END_OF_TURN);
    else if (reply_room(reply) == 0)
        reply_stop(reply, tokens_left(reply) == 0 ? STOP_MAX_TOKENS : STOP_CONTEXT_FULL);
    return true;
}

static struct engine_token describe_token(const struct tokenizer *tokenizer,
                                          struct token_choice choice)
{
    return event_token_from_piece(tokenizer_label(tokenizer, choice.id), choice);
}

/* Hidden bytes, such as harmony's headers, bypass the stop strings. */
static void emit_bytes(struct reply *reply, struct span bytes)
{
    struct event_writer *writer = &reply->writer;
    while (bytes.size > 0) {
        if (stop_matcher_is_scanning(&reply->stops) &&
            reply_parser_hides(&writer->parser, *bytes.data)) {
            event_writer_emit_text(writer, (struct span){bytes.data++, 1});
            bytes.size--;
        } else {
            event_writer_emit_text(writer, stop_matcher_take(&reply->stops, &bytes));
        }
    }
}

/* Emits what the call parser has released, up to `end`. */
static void emit_released(struct reply *reply, size_t end)
{
    emit_bytes(reply, (struct span){buffer_text(&reply->calls.text) + reply->emitted_size,
                                    end - reply->emitted_size});
    reply->emitted_size = end;
}

static void emit_control(struct reply *reply, int32_t id)
{
    stop_matcher_take_control(
        &reply->stops, vocabulary_spelling(tokenizer_vocabulary(reply->model->tokenizer), id));
    if (reply_parser_is_marker(&reply->parser, id) && !reply->stops.matched) {
        event_writer_emit_text(&reply->writer, stop_matcher_finish(&reply->stops));
        event_writer_emit_marker(&reply->writer, id);
    }
}

static void emit_piece(struct reply *reply, const struct next_token *token)
{
    int32_t id = token->sample.chosen.id;
    struct span piece = printed_piece(reply, id, reply->writer.event.reply_tokens == 0);
    /* Stop strings cannot end a forced beginning, except at its last token, which the user
     * chose. */
    reply->stops.passing = reply->writer.event.reply_tokens + 1 < reply->forced_count;
    if (reply->calls.matcher)
        emit_released(reply, token->text_end);
    else
        emit_bytes(reply, piece);
    if (token->in_call) {
        event_writer_emit_text(&reply->writer, stop_matcher_finish(&reply->stops));
        event_writer_close_reasoning(&reply->writer);
    } else if (piece.size == 0 && (size_t)id < tokenizer_size(reply->model->tokenizer)) {
        emit_control(reply, id);
    }
    if (reply->stops.matched)
        reply_stop(reply, STOP_END_OF_TURN);
    if (token->is_scored)
        logprobs_emit(&reply->logprobs, &token->scores,
                      (struct engine_logprobs){.text = piece, .is_scored = true});
    else
        logprobs_skip(&reply->logprobs, piece);
}

void reply_emit_token(struct reply *reply, const struct next_token *token, double latency)
{
    struct engine_event *event = &reply->writer.event;
    const struct sample_result *sample = &token->sample;
    emit_piece(reply, token);
    size_t count = 0;
    for (; !token->forced && count < SAMPLING_ALTERNATIVES && sample->likeliest[count].id >= 0;
         count++)
        event->token.likeliest[count] =
            describe_token(reply->model->tokenizer, sample->likeliest[count]);
    event->token.alternatives = count;
    event->token.chosen = describe_token(reply->model->tokenizer, sample->chosen);
    event->token.latency = latency;
    event->token.forced = token->forced;
    event->token.in_call = token->in_call;
    event_writer_emit_token(&reply->writer);
}

void reply_emit(struct reply *reply, const struct next_token *tokens, size_t count)
{
    double now = clock_seconds();
    for (size_t i = 0; i < count && !reply->stops.matched; i++)
        reply_emit_token(reply, &tokens[i], (now - reply->latest) / (double)count);
    reply->latest = now;
}

void reply_end_calls(struct reply *reply)
{
    emit_released(reply, reply->calls.text.size);
    call_parser_free(&reply->calls);
    reply->emitted_size = 0;
}

/* Only calls that the model itself has ended count. Text that never became one is given back. */
static void finish_calls(struct reply *reply)
{
    struct call_parser *calls = &reply->calls;
    if (!calls->is_open)
        emit_released(reply, calls->text.size);
    if (!calls->is_open || reply->stop != STOP_END_OF_TURN || reply->stops.matched ||
        call_matcher_progress(calls->matcher) != CALL_COMPLETE)
        return;
    SCOPED(message_list_free) struct message_list list = {0};
    call_matcher_collect(calls->matcher, &list);
    bool ok = (!list.failed || FAIL_MEMORY(&reply->error)) &&
              task_set_calls(reply->task, list.items->parts, list.items->part_count, &reply->error);
    reply->stop = ok ? STOP_TOOL_CALLS : STOP_FAILED;
}

static bool save_cache(const struct reply *reply, const char *path, enum saved_cache_use use,
                       uint64_t limit, struct error *error)
{
    return saved_cache_update((struct saved_cache){path, reply->model->saved_cache_key, use},
                              reply->sequences.own, limit, error);
}

/* A chat's DONE goes first, so that its client never waits for the disk. It ends the task's life,
 * so the path is copied. */
void reply_finish(struct reply *reply)
{
    const struct engine_request *request = &reply->task->request;
    uint64_t limit = request->saved_cache_limit;
    char path[PATH_MAX];
    bool saving = reply->prefilled && request->saved_cache &&
                  (size_t)snprintf(path, sizeof path, "%s", request->saved_cache) < sizeof path;
    enum saved_cache_use use = request->saved_cache_use;
    finish_calls(reply);
    event_writer_emit_text(&reply->writer, stop_matcher_finish(&reply->stops));
    if (reply->has_end_of_turn && !reply->stops.matched)
        logprobs_emit(
            &reply->logprobs, &reply->end_of_turn,
            (struct engine_logprobs){.text = span_of(""), .is_scored = true, .ends_turn = true});
    struct error error;
    if (saving && use == SAVED_CACHE_PROMPT && !save_cache(reply, path, use, limit, &error) &&
        stop_is_ordinary(reply->stop))
        error_set(&reply->error, "the prompt cache was not saved: %s", error.message);
    event_writer_emit_end(&reply->writer, reply->stop, &reply->error);
    constraint_free(&reply->constraint);
    call_parser_free(&reply->calls);
    option_list_free(&reply->options);
    reply->task = NULL;
    if (saving && use == SAVED_CACHE_CHAT)
        save_cache(reply, path, use, limit, IGNORED_ERROR);
}

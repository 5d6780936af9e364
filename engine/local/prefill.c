#include "engine/local/prefill.h"

#include <stdlib.h>

#include "engine/local/echo.h"
#include "engine/local/saved_cache.h"

static struct chat_request chat_of(const struct engine_request *request)
{
    return (struct chat_request){
        request->messages,         request->message_count,   request->date, request->thinking,
        request->reasoning_effort, request->template_kwargs, request->tools};
}

/* Whether a prompt is sure to exceed the context, found without rendering it. */
static bool is_far_too_long(const struct local_model *model, const struct engine_request *request)
{
    struct prompt_bound bound = {model->tokenizer,
                                 .limit = model->runner->sequence->config.capacity};
    if (request->text)
        prompt_bound_add(&bound, span_of(request->text));
    else if (request->tools)
        prompt_bound_add(&bound, span_of(request->tools));
    for (size_t i = 0; !request->text && i < request->message_count; i++)
        prompt_bound_add_message(&bound, &request->messages[i]);
    return bound.tokens > bound.limit;
}

static bool append_ids(const struct local_model *model, const int32_t *ids, size_t count,
                       struct tokens *tokens, struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        if ((size_t)ids[i] >= model->runner->model->shape.vocabulary)
            return FAIL(error, "this model has no token %d", ids[i]);
        if (!tokens_append(tokens, ids[i], error))
            return false;
    }
    return true;
}

static bool encode_prompt(const struct local_model *model, const struct engine_request *request,
                          struct tokens *tokens, const struct reply_syntax **opened,
                          struct error *error)
{
    const struct chat_request chat = chat_of(request);
    if (request->prompt_ids)
        return append_ids(model, request->prompt_ids, request->prompt_id_count, tokens, error);
    if (!request->text)
        return model->format
                   ? chat_format_prompt(model->format, &chat, tokens, opened, error)
                   : FAIL(error, "the model has no chat template, so it can only continue text");
    int32_t bos = tokenizer_added_bos(model->tokenizer);
    if (bos != TOKEN_NONE && !tokens_append(tokens, bos, error))
        return false;
    /* Without a template the user writes the markup, so control tokens in the text count. */
    return tokenizer_encode(model->tokenizer, span_of(request->text), true, tokens, error);
}

bool prefill_count_tokens(const struct local_model *model, const struct engine_request *request,
                          size_t *count, struct error *error)
{
    *count = model->runner->sequence->config.capacity + 1;
    if (is_far_too_long(model, request))
        return true;
    SCOPED(tokens_free) struct tokens tokens = {0};
    const struct reply_syntax *opened;
    bool counted = encode_prompt(model, request, &tokens, &opened, error);
    *count = tokens.count;
    return counted;
}

static bool encode_forced(struct reply *reply)
{
    const struct engine_request *request = &reply->task->request;
    if (!append_ids(reply->model, request->forced, request->forced_count, &reply->tokens,
                    &reply->error))
        return false;
    const char *text = request->forced_text;
    return request->forced_count > 0 || !text ||
           reply_markers_encode(&reply->model->markers, reply->opened, span_of(text),
                                &reply->tokens, &reply->error);
}

size_t prefill_shared_length(const struct reply *reply, const struct message *messages,
                             size_t count)
{
    const struct tokens *prompt = &reply->tokens;
    struct chat_request chat = chat_of(&reply->task->request);
    chat.messages = messages;
    chat.message_count = count;
    SCOPED(tokens_free) struct tokens tokens = {0};
    const struct reply_syntax *opened;
    if (cancel_requested(&reply->task->cancel) ||
        !chat_format_prompt(reply->model->format, &chat, &tokens, &opened, IGNORED_ERROR))
        return 0;
    size_t same = 0;
    while (same < size_min(tokens.count, prompt->count) && tokens.ids[same] == prompt->ids[same])
        same++;
    /* The last token may merge with the text that follows it. */
    return same - (same > 0);
}

/* How many of the prompt's tokens stay the same whatever follows its first `count` messages. A
 * template may rewrite the end of a conversation, so this renders one that goes on. */
static size_t stable_length(const struct reply *reply, size_t count)
{
    const struct message turn[] = {TEXT_MESSAGE("assistant", "?"), TEXT_MESSAGE("user", "?")};
    const struct message round[] = {
        {"assistant", &(struct message_part){PART_TOOL_CALL, "{}", "f", "?"}, 1},
        {"tool", &(struct message_part){PART_TOOL_RESULT, "?", "f", "?"}, 1},
    };
    const struct engine_request *request = &reply->task->request;
    const struct message *last = &request->messages[count - 1];
    const struct message *next = message_is_from(last, "tool") ? round : turn;
    size_t added = message_is_from(last, "system") ? 1 : 2;
    struct message *messages = malloc((count + added) * sizeof *messages);
    if (!messages)
        return 0;
    memcpy(messages, request->messages, count * sizeof *messages);
    memcpy(messages + count, next + 2 - added, added * sizeof *messages);
    size_t length = prefill_shared_length(reply, messages, count + added);
    free(messages);
    return length;
}

/* The checkpoint kind for the user message that has `later` others after it, or
 * CHECKPOINT_KINDS. */
static size_t kind_after_question(const struct engine_request *request, size_t later)
{
    if (later < 2)
        return AFTER_LAST_QUESTION - later;
    for (size_t i = 0; i < ENGINE_FORKS; i++)
        if (request->forks[i] == later)
            return AFTER_PREVIOUS_QUESTION - 1 - i;
    return CHECKPOINT_KINDS;
}

static void plan_checkpoints(struct reply *reply)
{
    const struct engine_request *request = &reply->task->request;
    if (request->text)
        reply->checkpoints[AFTER_LAST_QUESTION] = reply->tokens.count - 1;
    for (size_t i = request->text ? 0 : request->message_count, later = 0; i > 0; i--) {
        size_t kind = CHECKPOINT_KINDS;
        if (message_is_from(&request->messages[i - 1], "user"))
            kind = kind_after_question(request, later++);
        else if (i == 1 && message_is_from(&request->messages[0], "system"))
            kind = AFTER_SYSTEM_PROMPT;
        else if (i == request->message_count && message_is_from(&request->messages[i - 1], "tool"))
            kind = AFTER_LAST_RESULT;
        if (kind < CHECKPOINT_KINDS)
            reply->checkpoints[kind] = stable_length(reply, i);
    }
}

/* With several sequences, the checkpoint lengths also show which of them holds a chat. */
static bool needs_checkpoints(const struct reply *reply)
{
    const struct sequence *draft = reply->sequences.draft;
    return reply->sequences.own->checkpoint_slots > 0 || (draft && draft->checkpoint_slots > 0) ||
           reply->model->runner->sequences[1];
}

/* JSON allows leading white space, so only a regular expression is affected by a first token that
 * loses its space. Options leave the reasoning free and replace the answer, as a required call
 * does. */
static bool begin_constraint(struct reply *reply)
{
    const struct engine_request *request = &reply->task->request;
    reply->constraint = (struct constraint){
        reply->model->masks,
        .expects_reasoning = request->thinking == THINKING_ON,
        .loses_leading_space = request->format.kind == RESPONSE_REGEX && !request->text,
        .needs_call = request->tool_choice == TOOL_CHOICE_REQUIRED || request->options,
    };
    return constraint_begin(&reply->constraint, request->format, &reply->error);
}

static struct call_rules call_rules_of(const struct engine_request *request)
{
    if (request->tool_choice == TOOL_CHOICE_NONE)
        return (struct call_rules){request->tools, .most_calls = 0};
    const char *only = request->tool_choice == TOOL_CHOICE_REQUIRED ? request->tool_name : NULL;
    return (struct call_rules){request->tools, only,
                               only || request->single_call ? 1 : ENGINE_MAX_TOOL_CALLS};
}

/* Rendering refuses tools if the template has no syntax for calls, so that needs no error here. If
 * calls are forbidden and there is a format, its grammar already excludes them. */
static bool begin_calls(struct reply *reply)
{
    const struct engine_request *request = &reply->task->request;
    const struct local_model *model = reply->model;
    const struct call_syntax *syntax =
        request->text ? NULL : chat_format_call_syntax(model->format);
    bool only_answers =
        request->tool_choice == TOOL_CHOICE_NONE && request->format.kind != RESPONSE_TEXT;
    if (request->tools && syntax && !only_answers &&
        !call_parser_begin(&reply->calls, syntax, call_rules_of(request), model->tokenizer,
                           &reply->error))
        return false;
    return reply->calls.matcher || request->tool_choice != TOOL_CHOICE_REQUIRED ||
           FAIL(&reply->error, "a tool call is required, but there are no tools");
}

/* An idle prefill samples nothing, so it needs no grammar. */
static bool begin_answer(struct reply *reply)
{
    if (reply->task->idle.is_on)
        return true;
    const char *options = reply->task->request.options;
    if (options &&
        !option_list_encode(&reply->options, reply->model->tokenizer, options, &reply->error))
        return false;
    if (!encode_forced(reply) || !begin_constraint(reply) || !begin_calls(reply))
        return false;
    if (reply->constraint.matcher)
        matcher_limit_branches(reply->constraint.matcher, reply->task->request.most_branches);
    if (reply->calls.matcher)
        call_matcher_limit_branches(reply->calls.matcher, reply->task->request.most_branches);
    return true;
}

static void encode_item(void *context, size_t item UNUSED, size_t worker UNUSED)
{
    struct reply *reply = context;
    bool encoded = encode_prompt(reply->model, &reply->task->request, &reply->tokens,
                                 &reply->opened, &reply->error);
    reply->prompt_count = reply->writer.event.prompt_tokens = reply->tokens.count;
    if (encoded && reply->prompt_count > reply->sequences.own->config.capacity)
        return;
    if (encoded && needs_checkpoints(reply))
        plan_checkpoints(reply);
    if (!encoded || !begin_answer(reply) ||
        !(reply->prompt_count > 0 || FAIL(&reply->error, "the prompt is empty")))
        reply_stop(reply, STOP_FAILED);
    reply->forced_count = reply->tokens.count - reply->prompt_count;
}

bool prefill_encode(struct reply *reply)
{
    const struct runner *runner = reply->model->runner;
    size_t capacity = reply->sequences.own->config.capacity;
    if (is_far_too_long(reply->model, &reply->task->request)) {
        error_set(&reply->error,
                  "the prompt is too long: it has more tokens than the %zu that the context "
                  "holds; shorten it or raise -c",
                  capacity);
        return reply_stop(reply, STOP_PROMPT_TOO_LONG);
    }
    const struct profile_zone zone = {runner->profile, PHASE_PREFILL, .op = OP_TOKENIZE};
    if (!pool_run(runner->pool,
                  &(struct pool_job){encode_item, reply, 1, &zone, .cancel = &reply->task->cancel}))
        return reply_stop(reply, STOP_CANCELLED);
    if (reply->over || reply->tokens.count <= capacity)
        return !reply->over;
    error_set(&reply->error,
              "the prompt has %zu tokens, but the context holds %zu; shorten it or raise -c",
              reply->tokens.count, capacity);
    return reply_stop(reply, STOP_PROMPT_TOO_LONG);
}

/* Prompts that share a cache often diverge inside their only message, as with several questions
 * about one document. The next is expected to diverge where this one diverged from the file, or
 * else shortly before its end. Rounding down allows for questions that begin alike. */
static void plan_shared_checkpoint(struct reply *reply, size_t shared)
{
    const size_t step = 32, question = 64, end = reply->checkpoints[AFTER_LAST_QUESTION];
    size_t length = shared >= step ? size_min(shared, end) : end - size_min(end, question);
    reply->checkpoints[AT_FORKS] = length - length % step;
}

/* The last token is always run, since its logits are needed. So is the one before each token that
 * has yet to be scored. */
size_t prefill_reusable_count(const struct reply *reply)
{
    return (echo_is_scored(reply) ? reply->sequences.scores.count : reply->tokens.count) - 1;
}

void prefill_rewind(struct reply *reply)
{
    const struct runner *runner = reply->model->runner;
    const struct task *task = reply->task;
    const struct tokens *tokens = &reply->tokens;
    struct sequence *sequence = reply->sequences.own;
    size_t most = prefill_reusable_count(reply);
    sequence_rewind(sequence, tokens->ids, most);
    unsent_erase(&reply->sequences.unsent, sequence, runner->model->kernels);
    if (task->request.saved_cache) {
        const struct profile_zone zone = {runner->profile, PHASE_PREFILL, .op = OP_RESTORE};
        const struct saved_cache file = {task->request.saved_cache, reply->model->saved_cache_key,
                                         task->request.saved_cache_use};
        size_t shared =
            saved_cache_restore(file, sequence, tokens->ids, most, runner->pool,
                                (struct pool_job){.zone = &zone, .cancel = &task->cancel});
        if (file.use == SAVED_CACHE_PROMPT)
            plan_shared_checkpoint(reply, shared);
    }
}

void prefill_reuse(struct reply *reply)
{
    struct sequence *sequence = reply->sequences.own;
    prefill_rewind(reply);
    unsent_release(&reply->sequences.unsent, sequence);
    size_t previous = reply->checkpoints[AFTER_PREVIOUS_QUESTION];
    reply->sequences.last_exchange = previous ? previous : reply->checkpoints[AFTER_LAST_QUESTION];
    reply->cached_count = sequence->length;
    reply->writer.event.reused_tokens = size_min(sequence->length, reply->prompt_count);
    event_writer_emit_prefill(&reply->writer, 0);
    echo_emit(reply);
}

bool prefill_emit_forced(struct reply *reply)
{
    const struct tokenizer *tokenizer = reply->model->tokenizer;
    reply_parser_prime(&reply->parser, reply->opened);
    reply_parser_prime(&reply->writer.parser, reply->opened);
    event_writer_emit_text(&reply->writer, span_of("")); /* flushes the opening marker */
    for (size_t i = reply->prompt_count; i < reply->tokens.count; i++) {
        struct next_token forced = {.sample.chosen = {reply->tokens.ids[i], -1}, .forced = true};
        if (tokenizer_ends_turn(tokenizer, forced.sample.chosen.id))
            return reply_stop(reply, STOP_END_OF_TURN);
        if (!reply_follow(reply, &forced))
            return false;
        reply_emit_token(reply, &forced, 0);
    }
    return !reply->over && (reply_room(reply) > 0 || reply_stop(reply, STOP_MAX_TOKENS));
}

#include "app/commands/answer_result.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "app/base/console.h"
#include "app/base/write.h"
#include "app/chat/autosave.h"
#include "app/commands/chat_run.h"
#include "app/options/option_value.h"

enum { JSON_VERSION = 1 };

static bool is_remote(const struct chat *chat)
{
    return engine_info(chat_engine(chat))->host[0] != '\0';
}

/* A server is sent only a seed that was chosen. */
static bool has_seed(const struct chat *chat)
{
    return !is_remote(chat) ||
           option_source_of(&chat->settings.sources, "--seed") != SOURCE_DEFAULT;
}

/* Zero unless the store holds the exchange. */
static int64_t saved_id(const struct answer_result *result)
{
    const struct chat *chat = result->chat;
    return result->turn && autosave_is_on(chat) && !autosave_has_unsaved(chat)
               ? chat->conversation.id
               : 0;
}

/* Of the last message, after its first token. Zero if it is not known. */
static double tokens_per_second(const struct answer_result *result)
{
    double seconds = 0;
    for (size_t i = 1; result->turn && i < result->turn->token_count; i++)
        seconds += result->turn->tokens[i].latency;
    size_t tokens = result->done.reply_tokens;
    return tokens > 1 && seconds > 0 ? (double)(tokens - 1) / seconds : 0;
}

bool answer_check(const struct answer_result *result, struct error *error)
{
    const struct chat *chat = result->chat;
    const char *cause = result->done.done.error.message;
    enum engine_stop stop = result->done.done.stop;
    if (stop == STOP_FAILED || stop == STOP_PROMPT_TOO_LONG)
        return FAIL(error, "%s", cause);
    if (stop == STOP_TOOL_CALLS)
        return FAIL(error, "the model was still calling tools after %d rounds", ROUNDS_MAX);
    if (stop == STOP_SERVER_LIMIT)
        return FAIL(error, "the reply was cut short: %s", cause);
    if (stop == STOP_CONTEXT_FULL && is_remote(chat))
        return FAIL(error, "the reply was cut short: it filled the server's context");
    if (stop == STOP_CONTEXT_FULL)
        return FAIL(error, "the reply was cut short: it filled the context of %zu tokens (see -c)",
                    engine_info(chat_engine(chat))->context);
    if (stop == STOP_MAX_TOKENS &&
        option_source_of(&chat->settings.sources, "--n-predict") == SOURCE_MODEL)
        return FAIL(error,
                    "the reply was cut short at the model's num_predict, %" PRId64 " (see -n)",
                    chat->settings.max_tokens);
    if (stop == STOP_MAX_TOKENS && result->unfinished)
        return FAIL(error, "the reply was cut short at -n %" PRId64 ", before its %s was whole",
                    chat->settings.max_tokens, result->unfinished);
    return true;
}

static void note_speed(const struct answer_result *result)
{
    const struct chat *chat = result->chat;
    const struct engine_event *done = &result->done;
    char seed[32] = "", reused[48] = "";
    if (has_seed(chat))
        snprintf(seed, sizeof seed, ", seed %" PRIu64, result->seed);
    if (chat->setup.given->prompt_cache.path || done->reused_tokens > 0)
        snprintf(reused, sizeof reused, " (%zu reused)", done->reused_tokens);
    double rate = tokens_per_second(result);
    if (rate > 0)
        console_note("read %zu tokens%s in %.2f s, wrote %zu at %.1f tok/s%s", done->prompt_tokens,
                     reused, chat->status.first_token, done->reply_tokens, rate, seed);
}

void answer_note(const struct answer_result *result)
{
    const struct chat *chat = result->chat;
    if (*result->done.done.error.message)
        console_note("%s", result->done.done.error.message);
    if (result->done.done.stop == STOP_MAX_TOKENS)
        console_note("the reply was cut short at -n %" PRId64, chat->settings.max_tokens);
    if (!isatty(STDERR_FILENO))
        return;
    if (saved_id(result) != 0)
        console_note("saved in chat %" PRId64, saved_id(result));
    if (!chat->setup.given->session.perf)
        note_speed(result);
}

static json_t *text_or_null(const char *text)
{
    return text ? json_of_text(text) : json_null();
}

/* These two take zero for a figure that is not known. */

static json_t *count_or_null(size_t count)
{
    return count > 0 ? json_integer((json_int_t)count) : json_null();
}

static json_t *real_or_null(double value)
{
    return value > 0 ? json_real(value) : json_null();
}

static json_t *calls_json(const struct turn *turn)
{
    json_t *calls = json_array();
    for (struct call_cursor at = {0}; steps_next_call(&turn->steps, &at);)
        calls = json_with_item(
            calls, json_pack("{so so so}", "name", json_of_text(at.call->tool_name), "arguments",
                             json_of_text(at.call->text), "result", text_or_null(at.result)));
    return calls;
}

static json_t *usage_json(const struct answer_result *result)
{
    const struct engine_event *done = &result->done;
    size_t reply_tokens = result->chat->reply.step_tokens + done->reply_tokens;
    return json_pack("{so sI sI}", "prompt_tokens", count_or_null(done->prompt_tokens),
                     "reused_tokens", (json_int_t)done->reused_tokens, "reply_tokens",
                     (json_int_t)reply_tokens);
}

static json_t *timings_json(const struct answer_result *result)
{
    return json_pack("{sf so so}", "seconds", result->seconds, "first_token_seconds",
                     real_or_null(result->chat->status.first_token), "tokens_per_second",
                     real_or_null(tokens_per_second(result)));
}

json_t *answer_json(const struct answer_result *result, const char *code, const char *failure)
{
    const struct chat *chat = result->chat;
    const struct options *given = chat->setup.given;
    const struct turn missing = {
        .finish_reason = result->done.done.stop == STOP_CANCELLED ? FINISH_STOPPED : FINISH_FAILED};
    const struct turn *turn = result->turn ? result->turn : &missing;
    bool is_inline = options_keep_reasoning_inline(given) && chat->schema.size == 0;
    bool is_unparsed = is_inline && strcmp(given->chat.reasoning_format, "none") == 0;
    struct span reasoning = turn_reasoning(turn);
    json_t *passages = turn->question.passages;
    // clang-format off
    return json_pack("{ss si so so so ss so so so so so so so so}",
        "format", "vitro-answer",
        "version", JSON_VERSION,
        "answer", json_of_text(is_inline ? buffer_text(&turn->reply) : turn_answer(turn)),
        "reasoning", reasoning.size > 0 && !is_unparsed ? json_of_span(reasoning) : json_null(),
        "code", text_or_null(code),
        "finish_reason", finish_reason_name(turn->finish_reason),
        "error", text_or_null(failure),
        "model", json_of_text(engine_info(chat_engine(chat))->name),
        "seed", has_seed(chat) ? json_sprintf("%" PRIu64, result->seed) : json_null(),
        "chat", count_or_null((size_t)saved_id(result)),
        "passages", passages ? json_incref(passages) : json_null(),
        "tool_calls", calls_json(turn),
        "usage", usage_json(result),
        "timings", timings_json(result));
    // clang-format on
}

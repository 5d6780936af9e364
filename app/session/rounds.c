#include "app/session/rounds.h"

enum {
    RESULT_BYTES_MIN = 256,
    RESULT_BYTES_MAX = 64000,
    BYTES_PER_TOKEN = 3,
    ASSUMED_CONTEXT = 32768, /* of a server that does not say */
    SEED_STRIDE = 1000003,   /* far from the seeds of the next turns, which count up by one */
};

static bool can_call(const struct rounds *rounds)
{
    return engine_info(rounds->session->engine)->calls_tools;
}

const char *rounds_offer(const struct rounds *rounds)
{
    if (!can_call(rounds))
        return NULL;
    return rounds->recorded ? rounds->recorded->offer : rounds->session->tools.offer.data;
}

uint64_t rounds_seed(const struct rounds *rounds, uint64_t turn_seed)
{
    return turn_seed + SEED_STRIDE * steps_count_from(rounds->steps, "assistant");
}

void rounds_add(struct rounds *rounds, const char *reply, struct reply_layout layout,
                const struct engine_event *done)
{
    steps_add_reply(rounds->steps, reply, layout, done->done.calls, done->done.call_count);
    rounds->count++;
}

static void show_call(const struct rounds *rounds, const struct message_part *call)
{
    SCOPED_BUFFER text = {0};
    buffer_append_text(&text, "call: ");
    call_describe(call, &text);
    rounds->show(rounds->context, buffer_text(&text));
}

static void show_result(const struct rounds *rounds, const char *result)
{
    SCOPED_BUFFER text = {0};
    buffer_printf(&text, "result: %s", result);
    rounds->show(rounds->context, buffer_text(&text));
}

void rounds_show_step(const struct rounds *rounds, size_t step)
{
    for (struct call_cursor at = {.step = step};
         steps_next_call(rounds->steps, &at) && at.step == step;) {
        show_call(rounds, at.call);
        show_result(rounds, at.result ? at.result : "");
    }
}

/* False if every call has its result. */
static bool begin_call(struct rounds *rounds)
{
    rounds->call = steps_pending_call(rounds->steps);
    if (rounds->call)
        show_call(rounds, rounds->call);
    return rounds->call != NULL;
}

static void end_call(struct rounds *rounds, const char *result)
{
    steps_add_result(rounds->steps, rounds->call, result);
    rounds->call = NULL;
    rounds->running = NULL;
    show_result(rounds, result);
}

/* A message has no field that marks an error. */
static void on_result(void *context, const struct toolbox_result *result)
{
    struct rounds *rounds = context;
    SCOPED_BUFFER text = {0};
    buffer_printf(&text, "%s%s", result->is_error ? "Error: " : "", result->text);
    rounds->steps->failed |= text.failed;
    end_call(rounds, buffer_text(&text));
}

/* Estimated for a server. Numbers and code may take several times the estimate. */
static size_t tokens_of_steps(const struct rounds *rounds)
{
    size_t counted = 0;
    for (struct call_cursor at = {0}; steps_next_call(rounds->steps, &at);) {
        size_t tokens;
        if (at.result && engine_count_tokens(rounds->session->engine, at.result, &tokens))
            counted += tokens;
    }
    return size_max(counted, steps_bytes(rounds->steps) / BYTES_PER_TOKEN);
}

/* Older turns can be dropped from the context, but the steps of this one cannot. They get half of
 * it, and each result half of what is left of that. */
static size_t result_limit(const struct rounds *rounds)
{
    size_t context = engine_info(rounds->session->engine)->context;
    size_t share = (context > 0 ? context : ASSUMED_CONTEXT) / 2;
    size_t left = share - size_min(tokens_of_steps(rounds), share);
    return size_min(size_max(left / 2 * BYTES_PER_TOKEN, RESULT_BYTES_MIN), RESULT_BYTES_MAX);
}

static void run_call(struct rounds *rounds)
{
    struct toolbox_request request = {rounds->call->tool_name, rounds->call->text,
                                      result_limit(rounds), on_result, rounds};
    rounds->running = toolbox_call(rounds->session->tools.toolbox, &request);
    if (!rounds->running)
        end_call(rounds, "Error: out of memory");
}

/* The same call may have had several results. This is the one at the same place, or else the
 * nearest. */
static const char *recorded_result(const struct rounds *rounds)
{
    const char *result = NULL;
    struct call_cursor at = {0};
    for (size_t i = 0, place = steps_count_from(rounds->steps, "tool");
         (i <= place || !result) && steps_next_call(&rounds->recorded->steps, &at); i++)
        if (call_equals(at.call, rounds->call))
            result = at.result;
    return result ? result : "Error: the recording has no result for this call";
}

static void refuse_unattended(struct rounds *rounds)
{
    const char *name = rounds->call->tool_name;
    buffer_printf(&rounds->session->tools.warnings,
                  "%s was not run, since nobody can be asked; --allow-tool %s allows it\n", name,
                  name);
    end_call(rounds, "Error: the user has not allowed this tool");
}

/* Leaves the call as it is if the user must be asked. */
static void dispatch(struct rounds *rounds)
{
    const struct toolset *tools = &rounds->session->tools;
    if (rounds->count > ROUNDS_MAX)
        end_call(rounds, "Error: not run, since there were too many rounds of calls");
    else if (rounds->recorded)
        end_call(rounds, recorded_result(rounds));
    else if (!tools->toolbox)
        end_call(rounds, "Error: there are no tools");
    else if (!toolset_needs_consent(tools, rounds->call->tool_name))
        run_call(rounds);
    else if (!rounds->can_ask)
        refuse_unattended(rounds);
}

enum rounds_state rounds_advance(struct rounds *rounds)
{
    if (rounds->is_stopped) {
        rounds_stop(rounds);
        return ROUNDS_STOPPED;
    }
    if (!rounds->recorded && can_call(rounds) && toolset_is_starting(&rounds->session->tools))
        return ROUNDS_STARTING;
    while (!rounds->call && begin_call(rounds))
        dispatch(rounds);
    if (rounds->call)
        return rounds->running ? ROUNDS_RUNNING : ROUNDS_ASKING;
    return rounds->count > ROUNDS_MAX ? ROUNDS_EXHAUSTED : ROUNDS_READY;
}

void rounds_consent(struct rounds *rounds, enum consent consent)
{
    if (!rounds->call || rounds->running)
        return;
    if (consent == CONSENT_ALWAYS)
        toolset_allow(&rounds->session->tools, rounds->call->tool_name);
    if (consent == CONSENT_NO)
        end_call(rounds, "Error: the user refused this call");
    else
        run_call(rounds);
}

void rounds_stop(struct rounds *rounds)
{
    rounds->is_stopped = true;
    if (rounds->running)
        toolbox_cancel(rounds->session->tools.toolbox, rounds->running);
    while (rounds->call || begin_call(rounds))
        end_call(rounds, "Error: not run, since the user stopped the reply");
}

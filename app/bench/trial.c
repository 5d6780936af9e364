#include "app/bench/trial.h"

#include <poll.h>

#include "app/base/signals.h"
#include "engine/bench/cpu_wait.h"

static bool report_progress(void *context UNUSED, uint64_t done UNUSED, uint64_t total UNUSED)
{
    return !interrupt_pending();
}

struct engine *trial_open(struct engine_config config, struct error *error)
{
    config.progress = &(struct progress){report_progress, NULL};
    return engine_open(&config, error);
}

static bool next_event(struct engine *engine, struct engine_event *event, struct error *error)
{
    struct pollfd sources[] = {{engine_event_descriptor(engine), POLLIN, 0},
                               {signals_descriptor(), POLLIN, 0}};
    while (!interrupt_pending()) {
        if (engine_next_event(engine, event))
            return true;
        poll(sources, COUNT_OF(sources), -1);
    }
    return FAIL(error, "interrupted");
}

/* The engine times its own tokens, so it does not matter how soon they are read. */
static bool time_request(struct engine *engine, const struct engine_request *request,
                         struct trial_result *result, struct error *error)
{
    if (!engine_submit(engine, request, error))
        return false;
    double first = 0, later = 0;
    size_t tokens = 0;
    struct engine_event event = {0};
    while (event.kind != EVENT_DONE) {
        if (!next_event(engine, &event, error))
            return false;
        if (event.kind == EVENT_TOKEN)
            *(tokens++ == 0 ? &first : &later) += event.token.latency;
    }
    if (!stop_is_ordinary(event.done.stop) && event.done.stop != STOP_CONTEXT_FULL)
        return FAIL(error, "%s", event.done.error.message);
    *result =
        (struct trial_result){event.prompt_tokens, tokens,
                              ratio((double)(event.prompt_tokens - event.reused_tokens), first),
                              .decode = ratio((double)tokens - 1, later)};
    return true;
}

bool trial_run(struct engine *engine, bool as_message, struct trial_work work, uint64_t seed,
               struct trial_result *result, struct error *error)
{
    const struct engine_info *info = engine_info(engine);
    struct engine_request request = {.text = ".",
                                     .sampling = info->sampling_without_thinking,
                                     .thinking = THINKING_OFF,
                                     .seed = seed,
                                     .max_tokens = 1};
    struct trial_result timed;
    if (!time_request(engine, &request, &timed, error)) /* touches every weight */
        return false;

    const struct message message = TEXT_MESSAGE("user", work.text);
    request.text = as_message ? NULL : work.text;
    request.messages = &message;
    request.message_count = as_message ? 1 : 0;
    request.max_tokens = (int64_t)work.reply_tokens;
    if (work.is_greedy)
        request.sampling = (struct sampling){.top_p = 1, .repeat_penalty = 1};
    struct cpu_wait before;
    cpu_wait_read(&before);
    if (!time_request(engine, &request, &timed, error))
        return false;
    if (timed.prefill <= 0 || timed.decode <= 0)
        return FAIL(error, "the model ended its reply at once, so decode cannot be timed");
    timed.cpu_wait = cpu_wait_since(&before, info->threads > info->usable_cores);
    *result = timed;
    return true;
}

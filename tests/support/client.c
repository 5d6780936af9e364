#include "tests/support/client.h"

#include <poll.h>
#include <stdio.h>

#include "tests/support/scratch.h"
#include "tests/support/unit.h"

enum { PATIENCE_MILLISECONDS = 300000 };

const char *client_write_model(const char *name, struct tiny_model_options options)
{
    struct error error;
    const char *path = scratch_path(name);
    assert_succeeds(tiny_model_write(path, &options, &error), &error);
    return path;
}

struct engine *client_open(struct engine_config config)
{
    struct error error;
    config.threads = config.threads ? config.threads : 2;
    struct engine *engine = engine_open(&config, &error);
    assert_succeeds(engine, &error);
    return engine;
}

uint64_t client_submit(struct engine *engine, struct engine_request request)
{
    struct error error;
    uint64_t id = engine_submit(engine, &request, &error);
    assert_succeeds(id, &error);
    return id;
}

struct engine_event client_next_event(struct engine *engine)
{
    struct pollfd events = {.fd = engine_event_descriptor(engine), .events = POLLIN};
    struct engine_event event;
    while (!engine_next_event(engine, &event))
        assert_int_equal(poll(&events, 1, PATIENCE_MILLISECONDS), 1);
    return event;
}

static void hear(struct heard *heard, const struct engine_event *event)
{
    if (event->kind == EVENT_TEXT) {
        size_t size = strlen(heard->text), added = strlen(event->text) + 1;
        assert_true(size + added <= sizeof heard->text);
        memcpy(heard->text + size, event->text, added);
    } else if (event->kind == EVENT_TOKEN) {
        assert_true(heard->count < HEARD_TOKENS_MAX && event->reply_tokens == heard->count + 1);
        heard->ids[heard->count] = event->token.chosen.id;
        heard->probabilities[heard->count++] = event->token.chosen.probability;
        heard->forced_count += event->token.forced;
        heard->call_token_count += event->token.in_call;
    } else if (event->kind == EVENT_DONE) {
        heard->prompt_tokens = event->prompt_tokens;
        heard->reused_tokens = event->reused_tokens;
        heard->stop = event->done.stop;
        heard->error = event->done.error;
        for (size_t i = 0, size = 0; i < event->done.call_count; i++) {
            size += (size_t)snprintf(heard->calls + size, sizeof heard->calls - size, "%s%s",
                                     event->done.calls[i].tool_name, event->done.calls[i].text);
            assert_true(size < sizeof heard->calls);
        }
    }
}

void client_ask_all(struct engine *engine, const struct engine_request *requests, size_t count,
                    struct heard *heard)
{
    uint64_t first = 0;
    memset(heard, 0, count * sizeof *heard);
    for (size_t i = 0; i < count; i++)
        first = client_submit(engine, requests[i]) - i;
    for (size_t ended = 0; ended < count;) {
        const struct engine_event event = client_next_event(engine);
        assert_in_range(event.request, first, first + count - 1);
        hear(&heard[event.request - first], &event);
        ended += event.kind == EVENT_DONE;
    }
}

struct heard client_ask(struct engine *engine, struct engine_request request)
{
    struct heard heard;
    client_ask_all(engine, &request, 1, &heard);
    return heard;
}

void assert_same_reply(const struct heard *a, const struct heard *b)
{
    assert_string_equal(a->text, b->text);
    assert_string_equal(a->calls, b->calls);
    assert_int_equal(a->count, b->count);
    assert_int_equal(a->stop, b->stop);
    assert_memory_equal(a->ids, b->ids, sizeof a->ids);
    assert_memory_equal(a->probabilities, b->probabilities, sizeof a->probabilities);
}

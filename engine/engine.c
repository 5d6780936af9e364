/* The engine's thread and its two rings. */
#include "engine/engine.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "engine/base/text.h"
#include "engine/reply.h"
#include "engine/sched/ring.h"
#include "engine/sched/thread.h"

enum {
    REQUEST_CAPACITY = 64,
    EVENT_CAPACITY = 256,
};

/* A request and all that it points to, in one allocation: its messages, then their text. */
struct owned_request {
    uint64_t id;
    struct engine_request request;
    struct message messages[];
};

struct engine {
    struct replier replier;
    struct engine_info info;
    struct ring *requests; /* of pointers to owned requests */
    struct ring *events;
    int engine_wakeup; /* there is a request, or room for an event, or it is time to close */
    int client_wakeup;
    atomic_bool awaits_room;
    atomic_bool closing;
    _Atomic uint64_t cancelled_through;
    uint64_t latest_id;
    pthread_t thread;
    bool started;
};

static void engine_sleep(const struct engine *engine)
{
    eventfd_t count = 0;
    eventfd_read(engine->engine_wakeup, &count);
}

/* Both sides exchange `awaits_room`, so either the second push sees the client's pop or the client
 * sees the flag. */
static void push_event(void *context, const struct engine_event *event)
{
    struct engine *engine = context;
    while (!ring_push(engine->events, event) && !atomic_load(&engine->closing)) {
        if (atomic_exchange(&engine->awaits_room, true))
            engine_sleep(engine);
    }
    eventfd_write(engine->client_wakeup, 1);
}

static void *engine_main(void *argument)
{
    struct engine *engine = argument;
    pool_place_caller(engine->replier.runner->pool);
    while (!atomic_load(&engine->closing)) {
        struct owned_request *owned = NULL;
        if (ring_pop(engine->requests, &owned))
            reply_run(&engine->replier, &owned->request,
                      &(struct cancel){&engine->cancelled_through, owned->id});
        else
            engine_sleep(engine);
        free(owned);
    }
    return NULL;
}

static bool describe(struct engine *engine, struct error *error)
{
    const struct runner *runner = engine->replier.runner;
    engine->info = (struct engine_info){
        .format = model_file_format_name(runner->file),
        .isa = runner->isa->name,
        .threads = pool_threads(runner->pool),
        .usable_cores = pool_usable_cores(runner->pool),
        .context = runner->cache->capacity,
        .batch = runner->batch,
        .sequences = 1,
        .sampling = SAMPLING_DEFAULTS,
        .exact = runner->model->quantized,
    };
    struct span name = span_of(basename(runner->file->path));
    if (!metadata_get_text(runner->file->metadata, "general.name", &name, error))
        return false;
    name.size = size_min(name.size, sizeof engine->info.name - 1);
    memcpy(engine->info.name, name.data, text_valid_length(name));
    return true;
}

static bool load(struct engine *engine, const struct engine_config *config, struct error *error)
{
    struct replier *replier = &engine->replier;
    replier->runner = runner_open(config, 1, error);
    if (!replier->runner)
        return false;
    replier->tokenizer = runner_create_tokenizer(replier->runner, error);
    if (!replier->tokenizer || !describe(engine, error))
        return false;
    if (config->completion_only)
        return true;
    replier->format = chat_format_create(replier->runner->file->metadata, replier->tokenizer,
                                         config->template_path, error);
    return replier->format != NULL;
}

static bool start(struct engine *engine, struct error *error)
{
    engine->requests = ring_create(REQUEST_CAPACITY, sizeof(struct owned_request *));
    engine->events = ring_create(EVENT_CAPACITY, sizeof(struct engine_event));
    if (!engine->requests || !engine->events)
        return FAIL_MEMORY(error);
    engine->engine_wakeup = eventfd(0, EFD_CLOEXEC);
    engine->client_wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (engine->engine_wakeup < 0 || engine->client_wakeup < 0)
        return FAIL(error, "cannot start the engine: %s", strerror(errno));
    engine->started = thread_start(&engine->thread, "vitro-engine", engine_main, engine, error);
    return engine->started;
}

struct engine *engine_open(const struct engine_config *config, struct error *error)
{
    struct engine *engine = malloc(sizeof *engine);
    if (!engine) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    *engine = (struct engine){
        .replier = {.emit = push_event, .context = engine},
        .engine_wakeup = -1,
        .client_wakeup = -1,
    };
    if (load(engine, config, error) && start(engine, error))
        return engine;
    engine_close(engine);
    return NULL;
}

void engine_close(struct engine *engine)
{
    if (!engine)
        return;
    if (engine->started) {
        engine_cancel(engine, engine->latest_id);
        atomic_store(&engine->closing, true);
        eventfd_write(engine->engine_wakeup, 1);
        pthread_join(engine->thread, NULL);
        for (struct owned_request *owned = NULL; ring_pop(engine->requests, &owned);)
            free(owned);
    }
    if (engine->engine_wakeup >= 0)
        close(engine->engine_wakeup);
    if (engine->client_wakeup >= 0)
        close(engine->client_wakeup);
    ring_destroy(engine->requests);
    ring_destroy(engine->events);
    tokens_free(&engine->replier.prompt);
    chat_format_destroy(engine->replier.format);
    tokenizer_destroy(engine->replier.tokenizer);
    runner_close(engine->replier.runner);
    free(engine);
}

const struct engine_info *engine_info(const struct engine *engine)
{
    return &engine->info;
}

const struct profile *engine_profile(const struct engine *engine)
{
    return engine->replier.runner->profile;
}

static const char *copy_text(char **room, const char *text)
{
    const char *copy = *room;
    *room = stpcpy(*room, text) + 1;
    return copy;
}

static struct owned_request *copy_request(const struct engine_request *request)
{
    size_t count = request->message_count;
    size_t size = sizeof(struct owned_request) + count * sizeof(struct message);
    size += request->text ? strlen(request->text) + 1 : 0;
    for (size_t i = 0; i < count; i++)
        size += strlen(request->messages[i].role) + strlen(request->messages[i].content) + 2;
    struct owned_request *owned = malloc(size);
    if (!owned)
        return NULL;
    char *room = (char *)&owned->messages[count];
    owned->request = *request;
    owned->request.messages = owned->messages;
    owned->request.text = request->text ? copy_text(&room, request->text) : NULL;
    for (size_t i = 0; i < count; i++) {
        owned->messages[i].role = copy_text(&room, request->messages[i].role);
        owned->messages[i].content = copy_text(&room, request->messages[i].content);
    }
    return owned;
}

uint64_t engine_submit(struct engine *engine, const struct engine_request *request,
                       struct error *error)
{
    struct owned_request *owned = copy_request(request);
    if (!owned)
        return FAIL_MEMORY(error);
    owned->id = engine->latest_id + 1;
    if (!ring_push(engine->requests, &owned)) {
        free(owned);
        return FAIL(error, "%d requests are waiting already", REQUEST_CAPACITY);
    }
    eventfd_write(engine->engine_wakeup, 1);
    return ++engine->latest_id;
}

void engine_cancel(struct engine *engine, uint64_t request)
{
    uint64_t through = atomic_load(&engine->cancelled_through);
    while (through < request &&
           !atomic_compare_exchange_weak(&engine->cancelled_through, &through, request))
        continue;
}

int engine_event_descriptor(const struct engine *engine)
{
    return engine->client_wakeup;
}

bool engine_next_event(struct engine *engine, struct engine_event *event)
{
    if (!ring_pop(engine->events, event)) {
        /* Quiet the descriptor, then look again for what was pushed just before. */
        eventfd_t count = 0;
        eventfd_read(engine->client_wakeup, &count);
        if (!ring_pop(engine->events, event))
            return false;
    }
    if (atomic_exchange(&engine->awaits_room, false))
        eventfd_write(engine->engine_wakeup, 1);
    return true;
}

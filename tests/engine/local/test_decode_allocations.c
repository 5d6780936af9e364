/* A decode step allocates nothing, in any thread or library. */
#include <pthread.h>
#include <sys/mman.h>

#include "engine/local/local.h"
#include "tests/support/client.h"
#include "tests/support/unit.h"

static atomic_size_t allocations;

#ifndef __has_feature
#define __has_feature(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || \
    __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)

void __sanitizer_malloc_hook(const volatile void *memory, size_t size);
void __sanitizer_malloc_hook(const volatile void *memory, size_t size)
{
    (void)memory;
    (void)size;
    allocations++;
}

#else

/* These replace glibc's functions for the whole process. */
#define COUNTED(name, real, parameters, arguments) \
    void *real parameters;                         \
    void *name parameters                          \
    {                                              \
        allocations++;                             \
        return real arguments;                     \
    }

COUNTED(malloc, __libc_malloc, (size_t size), (size))
COUNTED(calloc, __libc_calloc, (size_t nmemb, size_t size), (nmemb, size))
COUNTED(realloc, __libc_realloc, (void *ptr, size_t size), (ptr, size))
COUNTED(aligned_alloc, __libc_memalign, (size_t alignment, size_t size), (alignment, size))
COUNTED(mmap, mmap64, (void *addr, size_t len, int prot, int flags, int fd, off_t offset),
        (addr, len, prot, flags, fd, offset))

#endif

struct event_counts {
    size_t tokens, done;
};

static void count_event(void *context, const struct engine_event *event)
{
    struct event_counts *counts = context;
    counts->tokens += event->kind == EVENT_TOKEN;
    counts->done += event->kind == EVENT_DONE;
}

static void wait_at(void *barrier, size_t item, size_t worker)
{
    (void)item;
    (void)worker;
    pthread_barrier_wait(barrier);
}

/* A worker allocates once as it starts, to pin itself, and may start at any time. */
static void wait_for_workers(struct pool *pool)
{
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, (unsigned)pool_threads(pool));
    pool_run(pool, &(struct pool_job){wait_at, &barrier, .items = pool_threads(pool)});
    pthread_barrier_destroy(&barrier);
}

/* Drives the backend as the engine's thread does. The replies cross a chunk's end and, in a model
 * with a window, the ring's. */
static void assert_no_allocations(struct engine_config config, struct sampling sampling)
{
    struct event_counts counts = {0};
    struct error error;
    config.threads = 2;
    struct backend *backend =
        local_open(&config, (struct backend_host){count_event, &counts, -1}, &error);
    assert_succeeds(backend, &error);
    wait_for_workers(((struct local *)backend)->model.runner->pool);
    struct task tasks[2];
    size_t before = allocations, sequences = backend->info.sequences;
    for (size_t i = 0; i < sequences; i++) {
        tasks[i] = (struct task){{&(struct message)TEXT_MESSAGE("user", "go"), 1,
                                  .sampling = sampling, .max_tokens = 300},
                                 .cancel = {&tasks[i].cancelled, 1 + i, NULL}};
        backend->methods->begin(backend, &tasks[i]);
    }
    assert_true(allocations > before); /* the count works: tokenizing allocates */
    before = allocations;
    while (counts.done < sequences)
        backend->methods->step(backend);
    assert_int_equal(allocations - before, 0);
    assert_int_equal(counts.tokens, 300 * sequences);
    backend->methods->close(backend);
}

UNIT_TEST(a_decode_step_allocates_nothing)
{
    struct tiny_model_options options = {.say = "round and round ", .loop = true};
    const char *plain = client_write_model("plain.gguf", options);
    options.window = 16;
    const char *windowed = client_write_model("windowed.gguf", options);
    struct sampling usual = SAMPLING_DEFAULTS, wide = usual;
    wide.top_k = 0;
    wide.repeat_penalty = 1.01F;
    assert_no_allocations((struct engine_config){plain, .drafting = DRAFT_OFF}, wide);
    assert_no_allocations(
        (struct engine_config){windowed, .batch = 32, .key_type = CACHE_Q8_0, .sequences = 2},
        usual);
    assert_no_allocations((struct engine_config){plain, .batch = 32, .draft_path = windowed},
                          usual);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_decode_step_allocates_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

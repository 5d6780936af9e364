#include "engine/base/common.h"
#include "engine/profile/advice.h"
#include "tests/support/unit.h"

static struct phase_summary *decode_of(struct profile_view *view)
{
    return &view->phases[PHASE_DECODE];
}

/* Four busy threads decode 100 tokens in 10 s, at a fifth of the memory's bandwidth. */
static int create_healthy_run(void **state)
{
    struct profile_view *view = *state = profile_view_create(4, 0);
    view->setup = (struct profile_setup){.isa = "avx2",
                                         .best_isa = "avx2",
                                         .threads = 4,
                                         .usable_cores = 4,
                                         .parameters = 16000,
                                         .weight_bytes = 17000};
    view->ceilings = (struct profile_ceilings){1000, 4000, 100000, 100000};
    *decode_of(view) = (struct phase_summary){
        .tokens = 100,
        .seconds = 10,
        .average_active_threads = 3.8,
        .affinity_stability = 1,
        .row_count = 3,
        .rows = {{.name = "qkv", .op = OP_QKV, .seconds = 9, .bytes = 1800, .operations = 3600},
                 {.name = "attention", .op = OP_ATTENTION, .seconds = 0.5},
                 {.name = "wait", .op = OP_COUNT, .seconds = 0.5}}};
    return 0;
}

static int destroy_run(void **state)
{
    profile_view_destroy(*state);
    return 0;
}

/* Asserts that `id`, or nothing if that is null, is the only advice. */
static struct advice only(struct profile_view *view, const char *id)
{
    struct advice advice[ADVICE_MAX] = {0};
    profile_view_derive(view);
    assert_int_equal(profile_advise(view, advice), id != NULL);
    if (id) {
        assert_string_equal(advice[0].id, id);
        assert_true(strlen(advice[0].title) <= 40);
        assert_null(strstr(advice[0].remedy, "--quant")); /* a GGUF file refuses it */
    }
    return advice[0];
}

static void queue_threads(struct profile_view *view, double seconds)
{
    for (size_t thread = 0; thread < view->setup.threads; thread++)
        view->threads[PHASE_DECODE][thread].queued_seconds = seconds;
}

static void a_slow_build(void **state)
{
    struct profile_view *view = *state;
    only(view, NULL);
    view->setup.unoptimized = 1;
    assert_contains(only(view, "slow-build").evidence, "without optimization");
    view->setup.unoptimized = 0;
    view->setup.sanitized = 1;
    assert_contains(only(view, "slow-build").evidence, "sanitizer");
}

static void a_narrow_instruction_set(void **state)
{
    struct profile_view *view = *state;
    memcpy(view->setup.isa, "portable", sizeof "portable");
    assert_contains(only(view, "narrow-isa").remedy, "--isa avx2");
    memcpy(view->setup.best_isa, "portable", sizeof "portable");
    only(view, NULL);
}

static void more_threads_than_cores(void **state)
{
    struct profile_view *view = *state;
    view->setup.usable_cores = 8;
    only(view, NULL);
    view->setup.usable_cores = 2;
    queue_threads(view, 5);
    assert_contains(only(view, "too-many-threads").remedy, "-t 2");
}

static void threads_that_mostly_wait(void **state)
{
    struct profile_view *view = *state;
    decode_of(view)->rows[2].seconds = 3;
    decode_of(view)->average_active_threads = 2.8;
    only(view, NULL);
    decode_of(view)->rows[2].seconds = 6;
    decode_of(view)->average_active_threads = 1.6;
    assert_contains(only(view, "too-many-threads").remedy, "-t 2");
}

static void a_competing_process(void **state)
{
    struct profile_view *view = *state;
    queue_threads(view, 0.5);
    only(view, NULL);
    queue_threads(view, 2.5);
    assert_contains(only(view, "competition").evidence, "25%");
    assert_contains(only(view, "competition").remedy, "-t 3");
}

static void one_thread_of_many_loses_its_cpu(void **state)
{
    struct profile_view *view = *state;
    view->threads[PHASE_DECODE][2].queued_seconds = 1.5;
    only(view, NULL);
    view->threads[PHASE_DECODE][2].queued_seconds = 3;
    decode_of(view)->affinity_stability = 0.5;
    decode_of(view)->rows[2].seconds = 6;
    decode_of(view)->average_active_threads = 1.6;
    assert_contains(only(view, "competition").evidence, "30% of the time, thread 2");
    assert_contains(only(view, "competition").remedy, "-t 3");
}

static void no_process_is_blamed_while_none_runs(void **state)
{
    struct profile_view *view = *state;
    queue_threads(view, 2.5);
    view->system = (struct system_summary){.sampled_seconds = 10, .other_cpus = 0.02};
    only(view, NULL);
    view->system.other_cpus = 1;
    only(view, "competition");
}

static void slower_reading_than_in_a_calm_part_of_the_run(void **state)
{
    struct profile_view *view = *state;
    view->system = (struct system_summary){
        .sampled_seconds = 10, .stream_rate = 6e9, .calm_stream_rate = 10e9};
    only(view, NULL); /* nothing else runs */
    view->system.other_cpus = 2;
    assert_contains(only(view, "memory-contention").evidence,
                    "6.0 GB/s; with less load, they read 10.0");
    view->setup.smt = 1;
    only(view, "shared-cores");
    view->setup.usable_cores = 8;
    only(view, "memory-contention");
    view->system.stream_rate = 9.5e9;
    only(view, NULL); /* what runs does no harm */
    view->system.stream_rate = 6e9;
    queue_threads(view, 3);
    only(view, "competition");
}

static void slower_reading_than_the_ceiling_under_steady_load(void **state)
{
    struct profile_view *view = *state;
    struct kernel_row *qkv = &decode_of(view)->rows[0];
    qkv->calls = 100;
    only(view, NULL);
    view->system = (struct system_summary){.sampled_seconds = 10,
                                           .other_cpus = 2,
                                           .stream_rate = 200,
                                           .calm_stream_rate = 200,
                                           .calm_other_cpus = 2};
    assert_contains(only(view, "memory-contention").evidence, "when the machine was quiet");
    view->system.calm_other_cpus = 0;
    only(view, NULL); /* it was as slow on a quiet machine */
    view->system.calm_other_cpus = 2;
    qkv->operations *= 2;
    only(view, NULL); /* a format of four bits may be slow to unpack */
    qkv->bytes = 8100;
    only(view, "memory-bound");
}

static void throttling(void **state)
{
    struct profile_view *view = *state;
    view->system.throttled_seconds = 1;
    only(view, NULL);
    view->system.throttled_seconds = 12;
    queue_threads(view, 3);
    assert_contains(only(view, "throttled").evidence, "30%");
}

static void steal_time(void **state)
{
    struct profile_view *view = *state;
    view->system.steal_share = 0.02;
    only(view, NULL);
    view->system.steal_share = 0.2;
    assert_contains(only(view, "steal").evidence, "20%");
}

static void swapping(void **state)
{
    struct profile_view *view = *state;
    view->system = (struct system_summary){.major_faults = 50, .swap_ins = 5000};
    only(view, NULL);
    view->system.major_faults = 3000;
    assert_contains(only(view, "swapping").evidence,
                    "300 times a second, for memory that was swapped");
}

static void unstable_affinity(void **state)
{
    struct profile_view *view = *state;
    decode_of(view)->affinity_stability = 0.999;
    only(view, NULL);
    decode_of(view)->affinity_stability = 0.9;
    assert_contains(only(view, "unstable-affinity").evidence, "10.0%");
}

static void a_deep_context(void **state)
{
    struct profile_view *view = *state;
    decode_of(view)->rows[1].seconds = 2;
    only(view, NULL);
    decode_of(view)->rows[1].seconds = 4;
    assert_contains(only(view, "deep-context").remedy, "-ctk q8_0");
}

static void memory_bound_with_the_rate_of_a_smaller_format(void **state)
{
    struct profile_view *view = *state;
    decode_of(view)->rows[0].bytes = 8100;
    /* Nine of its ten seconds would shrink from 8.5 bits to 4.5. */
    assert_contains(only(view, "memory-bound").remedy, "up to 17.3 tok/s instead of 10.0");
    view->setup.weight_bytes = 9000;
    assert_contains(only(view, "memory-bound").remedy, "smaller model");
    decode_of(view)->rows[0].floats = 1;
    view->ceilings.float_operations = view->ceilings.integer_operations;
    assert_contains(only(view, "memory-bound").remedy, "up to 28.3 tok/s");
    view->setup.l3_bytes = 9000;
    only(view, NULL);
}

static bool advises_drafter(struct profile_view *view, const char *remedy)
{
    struct advice advice[ADVICE_MAX];
    profile_view_derive(view);
    for (size_t i = profile_advise(view, advice); i-- > 0;) {
        if (strcmp(advice[i].id, "no-drafter") == 0)
            return strstr(advice[i].remedy, remedy) != NULL;
    }
    return false;
}

static void a_large_memory_bound_model_without_a_drafter(void **state)
{
    struct profile_view *view = *state;
    view->setup.lacks_drafter = 1;
    memcpy(view->setup.known_drafter, "acme/small", sizeof "acme/small");
    only(view, NULL);
    decode_of(view)->rows[0].bytes = 8100;
    assert_true(advises_drafter(view, "vitro -hf acme/small"));
    *view->setup.known_drafter = '\0';
    only(view, "memory-bound");
    decode_of(view)->rows[0].bytes *= 100000000;
    view->ceilings.memory_bytes *= 100000000;
    view->ceilings.cache_bytes *= 100000000;
    assert_true(advises_drafter(view, "of this family"));
    view->tokens.drafting_gain = 3;
    only(view, "memory-bound");
    view->tokens.drafting_gain = 1;
    view->setup.lacks_drafter = 0;
    only(view, "memory-bound");
}

static void ceilings_that_the_run_has_beaten(void **state)
{
    struct profile_view *view = *state;
    struct kernel_row *qkv = &decode_of(view)->rows[0];
    qkv->operations = 950000;
    only(view, NULL);
    assert_true(decode_of(view)->speedup_at_roof > 0);
    qkv->operations = 1000000;
    only(view, "low-ceilings");
    assert_true(decode_of(view)->speedup_at_roof == 0);

    /* At 150% of memory, unless a cache can hold a third of each token's 135 bytes. */
    qkv->operations = 3600;
    qkv->bytes = 13500;
    only(view, "low-ceilings");
    view->setup.l3_bytes = 45;
    only(view, "memory-bound");
}

static void a_short_run(void **state)
{
    struct profile_view *view = *state;
    decode_of(view)->row_count = 0;
    decode_of(view)->seconds = 1.1;
    decode_of(view)->average_active_threads = 4;
    only(view, NULL);
    decode_of(view)->seconds = 0.25;
    assert_contains(only(view, "too-short").evidence, "0.25 s");
    view->setup.threads = 0;
    only(view, NULL);
}

static void another_process_comes_first_and_then_the_weightiest(void **state)
{
    struct profile_view *view = *state;
    struct advice advice[ADVICE_MAX];
    view->system = (struct system_summary){.throttled_seconds = 8, .steal_share = 0.5};
    decode_of(view)->affinity_stability = 0.7;
    view->setup.unoptimized = 1;
    profile_view_derive(view);
    assert_int_equal(profile_advise(view, advice), 4);
    assert_string_equal(advice[0].id, "slow-build");
    assert_string_equal(advice[1].id, "steal");
    assert_string_equal(advice[2].id, "unstable-affinity");
    assert_string_equal(advice[3].id, "throttled");
    queue_threads(view, 3.5);
    profile_advise(view, advice);
    assert_string_equal(advice[0].id, "competition");
    assert_string_equal(advice[1].id, "slow-build");
}

#define ON_A_HEALTHY_RUN(test) \
    cmocka_unit_test_setup_teardown(test, create_healthy_run, destroy_run)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_A_HEALTHY_RUN(a_slow_build),
        ON_A_HEALTHY_RUN(a_narrow_instruction_set),
        ON_A_HEALTHY_RUN(more_threads_than_cores),
        ON_A_HEALTHY_RUN(threads_that_mostly_wait),
        ON_A_HEALTHY_RUN(a_competing_process),
        ON_A_HEALTHY_RUN(one_thread_of_many_loses_its_cpu),
        ON_A_HEALTHY_RUN(no_process_is_blamed_while_none_runs),
        ON_A_HEALTHY_RUN(slower_reading_than_in_a_calm_part_of_the_run),
        ON_A_HEALTHY_RUN(slower_reading_than_the_ceiling_under_steady_load),
        ON_A_HEALTHY_RUN(throttling),
        ON_A_HEALTHY_RUN(steal_time),
        ON_A_HEALTHY_RUN(swapping),
        ON_A_HEALTHY_RUN(unstable_affinity),
        ON_A_HEALTHY_RUN(a_deep_context),
        ON_A_HEALTHY_RUN(memory_bound_with_the_rate_of_a_smaller_format),
        ON_A_HEALTHY_RUN(a_large_memory_bound_model_without_a_drafter),
        ON_A_HEALTHY_RUN(ceilings_that_the_run_has_beaten),
        ON_A_HEALTHY_RUN(a_short_run),
        ON_A_HEALTHY_RUN(another_process_comes_first_and_then_the_weightiest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "engine/local/memory_plan.h"

#include "engine/local/runner.h"
#include "tests/support/client.h"
#include "tests/support/unit.h"

static const size_t MIB = 1 << 20;
static const size_t TRAINED = 1 << 20; /* the tiny model's cache takes 1 KiB for each token */

static struct runner *load(const char *type, struct runner *host)
{
    const struct engine_config config = {
        client_write_model(type, (struct tiny_model_options){.type = type, .context = TRAINED}),
        .threads = 1};
    struct error error;
    struct runner *runner = runner_load(&config, host, &error);
    assert_succeeds(runner, &error);
    return runner;
}

static struct memory_plan plan_for(const struct runner *runner, struct engine_config config,
                                   size_t resident, size_t reservable)
{
    return memory_plan_make(runner, NULL, &config, 1, (struct headroom){resident, reservable});
}

UNIT_TEST(the_default_context_is_halved_until_it_fits)
{
    struct runner *runner = load("Q8_0", NULL);
    const struct engine_config usual = {0};
    struct memory_plan plan = plan_for(runner, usual, 2000 * MIB, SIZE_MAX);
    assert_true(plan.context == TRAINED && plan.fits && !*plan.note);
    plan = plan_for(runner, usual, 400 * MIB, SIZE_MAX);
    assert_true(plan.context == TRAINED / 4 && plan.fits);
    assert_in_range(plan.spare, 50 * MIB, (400 - 256 - 32) * MIB);
    const struct engine_config whole = {.context = TRAINED};
    assert_int_equal(plan_for(runner, whole, 400 * MIB, SIZE_MAX).spare, 0);
    assert_contains(plan.note, "262144 tokens, not 1048576, to fit the 419 MB");
    assert_int_equal(plan_for(runner, usual, 2000 * MIB, 400 * MIB).context, TRAINED / 4);
    runner_close(runner);
}

UNIT_TEST(sequences_cache_types_and_a_draft_model_count)
{
    struct runner *runner = load("Q8_0", NULL), *draft = load("Q4_0", runner);
    struct engine_config config = {.sequences = 4};
    assert_int_equal(plan_for(runner, config, 400 * MIB, SIZE_MAX).context, TRAINED / 16);
    config = (struct engine_config){.key_type = CACHE_Q8_0, CACHE_Q8_0};
    assert_int_equal(plan_for(runner, config, 400 * MIB, SIZE_MAX).context, TRAINED / 2);
    const struct headroom headroom = {400 * MIB, SIZE_MAX};
    assert_int_equal(
        memory_plan_make(runner, draft, &(struct engine_config){0}, 1, headroom).context,
        TRAINED / 8);
    runner_close(draft);
    runner_close(runner);
}

UNIT_TEST(a_chosen_context_is_obeyed)
{
    struct runner *runner = load("Q8_0", NULL);
    struct memory_plan plan =
        plan_for(runner, (struct engine_config){.context = TRAINED}, 400 * MIB, SIZE_MAX);
    assert_true(plan.context == TRAINED && !plan.fits && !*plan.note);
    runner_close(runner);
}

UNIT_TEST(weights_are_read_or_copied_only_if_they_can_be_kept)
{
    struct runner *runner = load("Q4_0", NULL);
    const struct engine_config usual = {0};
    assert_int_equal(plan_for(runner, usual, 400 * MIB, SIZE_MAX).loading, LOAD_REPACKED);
    assert_int_equal(plan_for(runner, usual, 400 * MIB, MIB).loading, LOAD_MAPPED);
    assert_int_equal(plan_for(runner, usual, MIB, SIZE_MAX).loading, LOAD_ON_DEMAND);
    runner_close(runner);
}

UNIT_TEST(q8_0_stays_in_its_file_unless_the_process_is_alone_and_has_room)
{
    struct runner *runner = load("Q8_0", NULL);
    const struct engine_config alone = {.context = 256}, rank = {.context = 256, .processes = 1000};
    assert_int_equal(plan_for(runner, alone, 400 * MIB, SIZE_MAX).loading, LOAD_REPACKED);
    assert_int_equal(plan_for(runner, rank, 400 * MIB, SIZE_MAX).loading, LOAD_SHARED);
    assert_int_equal(repack_size(runner->model, LOAD_SHARED), 0);
    uint64_t least = 0, most = 400 * MIB;
    while (most - least > 1) {
        uint64_t middle = (least + most) / 2;
        *(plan_for(runner, alone, middle, SIZE_MAX).fits ? &most : &least) = middle;
    }
    bool copies = repack_size(runner->model, LOAD_REPACKED) > 0;
    assert_int_equal(plan_for(runner, alone, most, SIZE_MAX).loading,
                     copies ? LOAD_SHARED : LOAD_REPACKED);
    runner_close(runner);
}

UNIT_TEST(free_memory_never_chooses_the_factors_of_longrope)
{
    struct runner *runner = load("Q8_0", NULL);
    runner->model->shape.has_long_rope = true;
    runner->model->shape.original_context = 4096;
    for (size_t memory = MIB; memory <= 4096 * MIB; memory *= 2)
        assert_in_range(plan_for(runner, (struct engine_config){0}, memory, SIZE_MAX).context, 1,
                        4096);
    struct memory_plan plan = plan_for(runner, (struct engine_config){0}, 400 * MIB, SIZE_MAX);
    assert_int_equal(plan.context, 4096);
    assert_contains(plan.note, "-c gives up to 1048576");
    runner_close(runner);
}

struct watcher {
    uint64_t done, total;
    size_t calls, patience;
};

static bool watch(void *context, uint64_t done, uint64_t total)
{
    struct watcher *watcher = context;
    assert_true(done > watcher->done && done <= total);
    watcher->done = done;
    watcher->total = total;
    return ++watcher->calls < watcher->patience;
}

UNIT_TEST(a_load_reports_its_progress_and_can_be_stopped)
{
    const char *mapped = client_write_model("mapped.gguf", (struct tiny_model_options){0});
    const char *copied =
        client_write_model("copied.gguf", (struct tiny_model_options){.type = "Q4_0"});
    const struct engine_config configs[] = {
        {.model_path = mapped}, {.model_path = copied}, {mapped, .draft_path = copied}};
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        struct watcher watcher = {.patience = SIZE_MAX};
        struct engine_config config = configs[i];
        config.progress = &(struct progress){watch, &watcher};
        engine_close(client_open(config));
        assert_true(watcher.calls > 2 && watcher.done == watcher.total);
        watcher = (struct watcher){.patience = 2};
        struct error error;
        assert_null(engine_open(&config, &error));
        assert_contains(error.message, "was stopped");
        assert_int_equal(watcher.calls, 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_context_is_halved_until_it_fits),
        cmocka_unit_test(sequences_cache_types_and_a_draft_model_count),
        cmocka_unit_test(a_chosen_context_is_obeyed),
        cmocka_unit_test(weights_are_read_or_copied_only_if_they_can_be_kept),
        cmocka_unit_test(q8_0_stays_in_its_file_unless_the_process_is_alone_and_has_room),
        cmocka_unit_test(free_memory_never_chooses_the_factors_of_longrope),
        cmocka_unit_test(a_load_reports_its_progress_and_can_be_stopped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

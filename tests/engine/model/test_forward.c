/* The forward pass is right, and its bits depend on the tokens alone. */
#include <math.h>

#include "engine/import/model_open.h"
#include "engine/local/runner.h"
#include "engine/model/repack.h"
#include "engine/profile/block.h"
#include "kernels/quant/half.h"
#include "tests/support/noise.h"
#include "tests/support/reference.h"
#include "tests/support/scratch.h"
#include "tests/support/shaped_model.h"
#include "tests/support/tiny_model.h"
#include "tests/support/unit.h"

enum {
    TOKENS = ATTENTION_CHUNK + 21,
    VOCABULARY = 77,
};

/* K, V and the vocabulary end inside a unit, and heads straddle units. */
static struct layer_shape ragged_layers[] = {{6, 3, 48, .ffn_width = 160},
                                             {6, 3, 48, .ffn_width = 160}};
static const struct shape ragged = {
    .layers = 2, ragged_layers, 96, 600, VOCABULARY, 1e-5F, .ropes = {{40, 500, .stretch = 2}}};
static struct layer_shape even_layers[] = {{3, 1, 64, .ffn_width = 96},
                                           {3, 1, 64, .ffn_width = 96}};
static const struct shape even = {
    .layers = 2, even_layers, 64, 600, VOCABULARY, 1e-6F, .ropes = {{64, 10000, .stretch = 1}}};
static const enum quant_type mixed[] = {QUANT_Q5_1, QUANT_Q8_0, QUANT_F16, QUANT_Q4_0, QUANT_Q5_0};

static int32_t tokens[TOKENS];

struct logits {
    float values[VOCABULARY];
};

static const char *write_model(const char *name, struct shaped_model model)
{
    struct error error;
    assert_succeeds(shaped_model_write(scratch_path(name), &model, &error), &error);
    return scratch_path(name);
}

static const char *ragged_model(void)
{
    return write_model("ragged", (struct shaped_model){ragged, mixed, 5, true, true});
}

static const char *even_model(void)
{
    return write_model("even", (struct shaped_model){even, mixed + 1, 4, false, false});
}

/* By the last tokens, its window has left the cache's first chunk. */
static const char *windowed_model(void)
{
    struct shaped_model model = {even, mixed + 1, 4, false, false};
    model.shape.layer =
        (struct layer_shape[]){{3, 1, 64, 96, .window = 9}, {3, 1, 64, 96, .window = 9}};
    return write_model("windowed", model);
}

static struct runner *open_runner(struct engine_config config)
{
    struct error error;
    struct runner *runner = runner_open(&config, TOKENS, &error);
    assert_succeeds(runner, &error);
    return runner;
}

static struct logits logits_at(const struct runner *runner, size_t index)
{
    struct logits logits;
    memcpy(logits.values, forward_logits(runner->forward, index), sizeof logits.values);
    return logits;
}

/* Runs what the cache lacks of the first `count` tokens. */
static struct logits run_to(struct runner *runner, size_t count)
{
    size_t kept = sequence_rewind(runner->sequence, tokens, count - 1);
    assert_true(runner_feed(runner, &(struct feed){.tokens = tokens + kept, count - kept, 1}));
    return logits_at(runner, 0);
}

static struct logits run_fresh(struct engine_config config, size_t count)
{
    struct runner *runner = open_runner(config);
    struct logits logits = run_to(runner, count);
    runner_close(runner);
    return logits;
}

static void assert_same(struct logits a, struct logits b)
{
    assert_memory_equal(a.values, b.values, sizeof a.values);
}

/* The tolerance is on the error's size against the logits' own. */
static void assert_matches(const struct runner *runner, const struct model_file *file,
                           double tolerance)
{
    double *expected =
        reference_logits(file, &runner->model->shape, tokens, runner->sequence->length);
    const float *actual = forward_logits(runner->forward, 0);
    double error = 0;
    double size = 0;
    for (size_t i = 0; i < VOCABULARY; i++) {
        error = hypot(error, actual[i] - expected[i]);
        size = hypot(size, expected[i]);
    }
    free(expected);
    if (!(error < tolerance * size))
        fail_msg("the logits are off by %g of their size", error / size);
}

static void assert_right(struct engine_config config, size_t count, double tolerance)
{
    struct runner *runner = open_runner(config);
    run_to(runner, count);
    assert_matches(runner, runner->file, tolerance);
    runner_close(runner);
}

/* With floats only the cache rounds, to 2^-11. Each rounding to 8 bits adds about 2^-8: there are
 * nine of activations, and four more in a quantized cache. */
UNIT_TEST(matches_the_reference)
{
    const char *floats = write_model(
        "floats", (struct shaped_model){ragged, (enum quant_type[]){QUANT_F32, QUANT_F16}, 2,
                                        .extras = true});
    assert_right((struct engine_config){floats, .batch = 512}, TOKENS, 1e-3);
    assert_right((struct engine_config){floats, .batch = 3}, 10, 1e-3);
    assert_right((struct engine_config){.model_path = ragged_model()}, 40, 9 * 0x1p-8);
    assert_right((struct engine_config){even_model(), .key_type = CACHE_Q8_0, CACHE_Q8_0}, 40,
                 13 * 0x1p-8);
    assert_right((struct engine_config){.model_path = windowed_model()}, TOKENS, 9 * 0x1p-8);
}

UNIT_TEST(each_layer_has_its_own_shape)
{
    struct shaped_model model = {even, (enum quant_type[]){QUANT_F32}, .type_count = 1};
    model.shape.layers = 3;
    model.shape.layer = (struct layer_shape[]){
        {2, 2, 64, 32, .window = 0}, {6, 1, 64, 320, .window = 9}, {4, 2, 64, 96, .window = 40}};
    assert_right((struct engine_config){write_model("uneven", model), .batch = 7}, TOKENS, 1e-3);
}

UNIT_TEST(a_checkpoints_own_floats_match_its_conversion)
{
    struct error error;
    const struct tiny_model_options folder = {.checkpoint = true};
    const struct tiny_model_options file = {.type = "F32"};
    assert_succeeds(tiny_model_write(scratch_path("checkpoint"), &folder, &error) &&
                        tiny_model_write(scratch_path("converted"), &file, &error),
                    &error);
    struct runner *checkpoint =
        open_runner((struct engine_config){scratch_path("checkpoint"), .threads = 5});
    struct model_file *converted = model_file_open(scratch_path("converted"), &error);
    assert_succeeds(converted, &error);
    run_to(checkpoint, 12);
    assert_matches(checkpoint, converted, 1e-3);
    model_file_close(converted);
    runner_close(checkpoint);
}

static void assert_invariant(struct engine_config config, uint64_t pinned)
{
    static const size_t variants[][2] = {{1, 512}, {2, 1}, {5, 3}, {32, 512}, {2, 130}, {3, 7}};
    struct logits expected = run_fresh(config, TOKENS);
    for (const struct instruction_set *set = instruction_sets; set->name; set++) {
        config.isa = set->name;
        if (set->usable())
            assert_same(run_fresh(config, TOKENS), expected);
    }
    config.isa = NULL;
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        config.threads = variants[i][0];
        config.batch = variants[i][1];
        assert_same(run_fresh(config, TOKENS), expected);
    }
    uint64_t hash = 0;
    for (size_t i = 0; i < VOCABULARY; i++)
        hash = hash * 1099511628211U + float_to_bits(expected.values[i]);
    assert_int_equal(hash, pinned);
}

/* The hashes hold every machine and compiler to the same bits. If a change of arithmetic moves
 * them, ARITHMETIC_VERSION moves too. */
UNIT_TEST(the_bits_are_the_same_however_it_runs)
{
    assert_int_equal(ARITHMETIC_VERSION, 1);
    assert_invariant((struct engine_config){.model_path = ragged_model()}, 0x3F980EE242AFCA0BU);
    assert_invariant((struct engine_config){even_model(), .key_type = CACHE_Q8_0, CACHE_Q8_0},
                     0x6AB214C71FE6A5FEU);
}

static void assert_reusable(struct engine_config config)
{
    struct runner *runner = open_runner(config);
    run_to(runner, 100);
    assert_true(runner_feed(runner, &(struct feed){.tokens = tokens + 7, TOKENS - 7}));
    assert_int_equal(sequence_rewind(runner->sequence, tokens, TOKENS), 100);
    assert_same(run_to(runner, TOKENS), run_fresh(config, TOKENS));
    assert_same(run_to(runner, 33), run_fresh(config, 33));
    runner_close(runner);
}

UNIT_TEST(a_reused_cache_gives_the_bits_of_a_fresh_one)
{
    assert_reusable((struct engine_config){even_model(), .value_type = CACHE_Q8_0});
    assert_reusable((struct engine_config){windowed_model(), .key_type = CACHE_Q8_0, CACHE_Q8_0});
}

UNIT_TEST(weights_too_large_to_copy_give_the_same_bits)
{
    const struct engine_config config = {.model_path = ragged_model()};
    struct runner *runner = open_runner(config);
    for (struct matrix *matrix = runner->model->matrices; matrix; matrix = matrix->next)
        matrix->interleaved = NULL;
    assert_same(run_to(runner, 20), run_fresh(config, 20));
    runner_close(runner);
}

UNIT_TEST(a_model_that_is_still_loading_gives_the_same_bits)
{
    const char *paths[] = {ragged_model(), even_model()};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct engine_config config = {paths[i], .threads = 3};
        struct runner *runner =
            open_runner((struct engine_config){paths[i], .threads = 3, .quick_start = true});
        assert_false(repack_is_done(runner->model));
        for (size_t length = 9; length <= 12; length++) {
            assert_same(run_to(runner, length), run_fresh(config, length));
            while (repack_step(runner->model, runner->pool) && length == 11)
                continue;
        }
        assert_true(repack_is_done(runner->model));
        runner_close(runner);
    }
}

static void assert_sequences_apart(struct engine_config config)
{
    struct runner *runner = open_runner(config);
    struct error error;
    struct sequence *other =
        sequence_create(runner->model, (struct sequence_config){8, .batch = 2}, &error);
    assert_succeeds(other, &error);
    run_to(runner, TOKENS - 2);
    const struct batch_row rows[] = {
        {other, 0, tokens[0], .wants_logits = false},
        {other, 1, tokens[1], .wants_logits = true},
        {runner->sequence, TOKENS - 2, tokens[TOKENS - 2], .wants_logits = true},
        {runner->sequence, TOKENS - 1, tokens[TOKENS - 1], .wants_logits = true}};
    assert_true(
        forward_run(runner->forward, &(struct forward_batch){.rows = rows, COUNT_OF(rows)}));
    assert_same(logits_at(runner, 0), run_fresh(config, 2));
    assert_same(logits_at(runner, 1), run_fresh(config, TOKENS - 1));
    assert_same(logits_at(runner, 2), run_fresh(config, TOKENS));
    sequence_destroy(other);
    runner_close(runner);
}

UNIT_TEST(sequences_in_one_batch_do_not_touch)
{
    assert_sequences_apart((struct engine_config){.model_path = even_model()});
    assert_sequences_apart((struct engine_config){.model_path = windowed_model()});
}

static bool set_flag(void *flag, uint64_t done, uint64_t total)
{
    (void)done, (void)total;
    atomic_store((atomic_bool *)flag, true);
    return true;
}

/* The batch is cancelled after its first layer. */
UNIT_TEST(a_cancelled_feed_ends_at_a_whole_batch)
{
    const struct engine_config config = {even_model(), .batch = 10};
    struct runner *runner = open_runner(config);
    atomic_bool cancelled = false;
    const struct cancel cancel = {.flag = &cancelled};
    assert_true(runner_feed(runner, &(struct feed){tokens, 20, .cancel = &cancel}));
    for (size_t i = 0; i < 10; i++)
        runner->rows[i] =
            (struct batch_row){runner->sequence, 20 + i, tokens[i], .wants_logits = false};
    assert_false(forward_run(runner->forward,
                             &(struct forward_batch){runner->rows, 10, 0, &cancel,
                                                     &(struct progress){set_flag, &cancelled}}));
    assert_false(runner_feed(runner, &(struct feed){tokens + 20, 20, .cancel = &cancel}));
    assert_int_equal(runner->sequence->length, 20);
    assert_same(run_to(runner, 40), run_fresh(config, 40));
    runner_close(runner);
}

UNIT_TEST(a_pass_reads_its_threads_scheduler_statistics)
{
    struct runner *runner = open_runner((struct engine_config){even_model(), .threads = 1});
    const struct profile *profile = runner->profile;
    const counter *next = &tally_thread(profile->tally, profile->shape, 0)->next_sample;
    assert_int_equal(counter_read(next), 0);
    run_to(runner, 1);
    assert_int_not_equal(counter_read(next), 0);
    runner_close(runner);
}

int main(void)
{
    struct noise noise = {0};
    for (size_t i = 0; i < TOKENS; i++)
        tokens[i] = (int32_t)noise_below(&noise, VOCABULARY);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matches_the_reference),
        cmocka_unit_test(each_layer_has_its_own_shape),
        cmocka_unit_test(a_checkpoints_own_floats_match_its_conversion),
        cmocka_unit_test(the_bits_are_the_same_however_it_runs),
        cmocka_unit_test(a_reused_cache_gives_the_bits_of_a_fresh_one),
        cmocka_unit_test(weights_too_large_to_copy_give_the_same_bits),
        cmocka_unit_test(a_model_that_is_still_loading_gives_the_same_bits),
        cmocka_unit_test(sequences_in_one_batch_do_not_touch),
        cmocka_unit_test(a_cancelled_feed_ends_at_a_whole_batch),
        cmocka_unit_test(a_pass_reads_its_threads_scheduler_statistics),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

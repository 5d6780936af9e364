/* Commit, checkpoint and rewind, on rings and on a recurrent state. */
#include "engine/local/runner.h"
#include "tests/support/family_model.h"
#include "tests/support/noise.h"
#include "tests/support/scratch.h"
#include "tests/support/shaped_model.h"
#include "tests/support/unit.h"

enum {
    CONTEXT = 2000,
    VOCABULARY = 32,
    DRAFT_MAX = 5,
    CANCELLED_ROWS = 2 * PARTIAL_COMMIT_ROWS + 1,
};

static int32_t tokens[CONTEXT];

/* The first layer has the window, and the second sees everything. */
static const char *write_model(size_t window)
{
    struct layer_shape layers[] = {{2, 2, 32, 32, .window = window}, {1, 1, 32, 32, .window = 0}};
    const struct shaped_model model = {
        {.layers = 2, layers, 32, CONTEXT, VOCABULARY, 1e-5F, .ropes = {{32, 1e4F, .stretch = 1}}},
        (enum quant_type[]){QUANT_Q8_0},
        .type_count = 1};
    struct error error;
    assert_succeeds(shaped_model_write(scratch_path("model"), &model, &error), &error);
    return scratch_path("model");
}

static struct runner *open_runner(struct engine_config config)
{
    struct error error;
    config.threads = 1;
    struct runner *runner = runner_open(&config, 1, &error);
    assert_succeeds(runner, &error);
    return runner;
}

/* Runs what the sequence lacks of the first `count` tokens. Returns how many it reused. */
static size_t run_to(struct runner *runner, size_t count, size_t checkpoint)
{
    size_t expected = sequence_reusable(runner->sequence, tokens, count - 1);
    size_t kept = sequence_rewind(runner->sequence, tokens, count - 1);
    assert_int_equal(kept, expected);
    assert_true(runner_feed(
        runner, &(struct feed){tokens + kept, count - kept, 1, .checkpoints = &checkpoint, 1}));
    return kept;
}

static bool stop_at_end(void *context, uint64_t done, uint64_t total)
{
    (void)context;
    return done < total;
}

/* A batch that continues the tokens, of which the first `accepted` rows are right. With none, it is
 * cancelled after the last layer. */
static void run_draft(struct runner *runner, size_t count, size_t accepted)
{
    struct sequence *sequence = runner->sequence;
    size_t length = sequence->length;
    for (size_t i = 0; i < count; i++)
        runner->rows[i] = (struct batch_row){
            sequence, length + i, tokens[length + i] ^ (i >= accepted), .wants_logits = false};
    const struct progress stop = {.report = stop_at_end};
    const struct forward_batch batch = {runner->rows, count, .progress = accepted ? NULL : &stop};
    assert_int_equal(forward_run(runner->forward, &batch), accepted > 0);
    if (accepted > 0)
        sequence_commit(sequence, accepted);
    assert_int_equal(sequence->length, length + accepted);
}

/* Grows, drafts, branches and checkpoints at random. The other runner takes each prompt in one
 * batch, with no checkpoint, and so its windowed layer keeps every position. */
static void assert_history_is_invisible(struct engine_config config)
{
    struct runner *runner = open_runner(config);
    config.batch = CONTEXT;
    struct runner *plain = open_runner(config);
    assert_true(runner->sequence->checkpoint_slots > 0);
    assert_true(plain->sequence->checkpoint_slots == 0 || plain->sequence->layout.undo_limit == 0);
    struct noise noise = {0};
    size_t restored = 0;
    for (size_t step = 0, count = 600; step < 40; step++) {
        size_t back = noise_below(&noise, step % 3 ? 4 : 400) % count;
        tokens[count - back] ^= 1;
        count = size_min(count - back + 1 + noise_below(&noise, 200), CONTEXT - DRAFT_MAX);
        size_t shortest = runner->sequence->shortest;
        size_t kept = run_to(runner, count, step % 4 ? 0 : count - 1);
        restored += kept > 0 && kept < shortest;
        run_to(plain, count, 0);
        assert_memory_equal(forward_logits(runner->forward, 0), forward_logits(plain->forward, 0),
                            VOCABULARY * sizeof(float));
        size_t rows = size_min(runner->batch, DRAFT_MAX);
        run_draft(runner, rows, noise_below(&noise, rows + 1));
        if (runner->batch >= CANCELLED_ROWS && runner->sequence->length + CANCELLED_ROWS < CONTEXT)
            run_draft(runner, CANCELLED_ROWS, 0);
        count = size_min(runner->sequence->length, CONTEXT - 1);
    }
    assert_true(restored >= 3);
    runner_close(plain);
    runner_close(runner);
}

/* The last two fill their ring exactly. */
UNIT_TEST(a_ring_gives_the_bits_of_a_full_cache)
{
    assert_history_is_invisible((struct engine_config){write_model(9), .batch = 64});
    assert_history_is_invisible((struct engine_config){write_model(256), .batch = 1});
    assert_history_is_invisible(
        (struct engine_config){write_model(250), .batch = 7, .key_type = CACHE_Q8_0, CACHE_Q8_0});
}

UNIT_TEST(recurrent_states_and_shared_caches_keep_the_same_contract)
{
    for (enum family family = 0; family < FAMILY_ASSISTANT; family++)
        assert_history_is_invisible(
            (struct engine_config){family_model_write(family), .context = CONTEXT, .batch = 64});
}

UNIT_TEST(a_rewind_stops_at_the_latest_state_that_is_left)
{
    struct runner *runner = open_runner((struct engine_config){write_model(9), .batch = 64});
    for (size_t length = 100; length <= 1300; length += 300)
        run_to(runner, length + 1, length);
    run_to(runner, 1900, 0);
    /* The ring has 256 positions. Of five checkpoints, the first, which saves least, has been
     * replaced. */
    const size_t asked_and_reached[][2] = {{1900, 1900}, {1652, 1652}, {1651, 1300}, {1299, 1000},
                                           {700, 700},   {699, 400},   {399, 0}};
    for (size_t i = 0; i < COUNT_OF(asked_and_reached); i++)
        assert_int_equal(sequence_rewind(runner->sequence, tokens, asked_and_reached[i][0]),
                         asked_and_reached[i][1]);
    runner_close(runner);
}

UNIT_TEST(a_wanted_checkpoint_stays_and_the_others_spread_out)
{
    struct runner *runner = open_runner((struct engine_config){write_model(9), .batch = 64});
    struct sequence *sequence = runner->sequence;
    for (size_t length = 50; length <= 1500; length += 50) {
        run_to(runner, length, 0);
        sequence_checkpoint(sequence, length, (const size_t[]){120}, 1);
    }
    run_to(runner, 1900, 0);
    assert_int_equal(sequence_reusable(sequence, tokens, 1499), 1450);
    assert_in_range(sequence_reusable(sequence, tokens, 1400), 500, 1400);
    assert_int_equal(sequence_reusable(sequence, tokens, 149), 100);
    runner_close(runner);
}

UNIT_TEST(gemma_3_4b_at_32k_takes_under_a_quarter_of_a_full_cache)
{
    extern const struct block_type attention_block;
    const struct layer_shape local = {8, 4, 256, .window = 1024},
                             global = {8, 4, 256, .window = CONTEXT_MAX};
    struct layer layers[34];
    for (size_t i = 0; i < COUNT_OF(layers); i++)
        layers[i].mixer = (struct block){&attention_block, .shape = i % 6 == 5 ? &global : &local};
    const struct model model = {.layers = layers, .stateful_layers = COUNT_OF(layers)};
    uint64_t full = COUNT_OF(layers) * 32768 * 4 * 256 * 2 * sizeof(uint16_t);
    assert_in_range(
        sequence_size(&model, (struct sequence_config){32768, .batch = ENGINE_DEFAULT_BATCH}),
        full / 5, full / 4);
}

int main(void)
{
    struct noise noise = {0};
    for (size_t i = 0; i < CONTEXT; i++)
        tokens[i] = (int32_t)noise_below(&noise, VOCABULARY);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ring_gives_the_bits_of_a_full_cache),
        cmocka_unit_test(recurrent_states_and_shared_caches_keep_the_same_contract),
        cmocka_unit_test(a_rewind_stops_at_the_latest_state_that_is_left),
        cmocka_unit_test(a_wanted_checkpoint_stays_and_the_others_spread_out),
        cmocka_unit_test(gemma_3_4b_at_32k_takes_under_a_quarter_of_a_full_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

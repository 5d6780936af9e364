/* However many threads share a pass, and on whatever machine, the bits are those of one thread. The
 * model is so narrow that a few threads already split its heads, its router and its tokens. */
#include "engine/local/runner.h"
#include "tests/support/noise.h"
#include "tests/support/shaped_model.h"
#include "tests/support/synthetic_machine.h"
#include "tests/support/unit.h"

enum {
    WIDTH = 96,
    HEAD = 64,
    HEADS = 6,
    KV_HEADS = 2,
    EXPERTS = 32,
    EXPERT_WIDTH = 32,
    VOCABULARY = 64,
    DEPTH = ATTENTION_CHUNK - 30,
    WINDOW = 90,
    ROWS = 150,
};

static const char *model_path;
static int32_t tokens[DEPTH + ROWS];
static float expected[DEPTH + ROWS][VOCABULARY];

static const struct {
    const char *name;
    enum quant_type type;
    size_t rank, dims[3];
} layer_tensors[] = {
    {"attn_norm", QUANT_F32, 1, {WIDTH}},
    {"attn_q", QUANT_Q4_0, 2, {WIDTH, (size_t)HEADS *HEAD}},
    {"attn_k", QUANT_Q8_0, 2, {WIDTH, (size_t)KV_HEADS *HEAD}},
    {"attn_v", QUANT_F16, 2, {WIDTH, (size_t)KV_HEADS *HEAD}},
    {"attn_q_norm", QUANT_F32, 1, {HEAD}},
    {"attn_k_norm", QUANT_F32, 1, {HEAD}},
    {"attn_output", QUANT_Q4_0, 2, {(size_t)HEADS * HEAD, WIDTH}},
    {"ffn_norm", QUANT_F32, 1, {WIDTH}},
    {"ffn_gate_inp", QUANT_F32, 2, {WIDTH, EXPERTS}},
    {"ffn_gate_exps", QUANT_Q4_0, 3, {WIDTH, EXPERT_WIDTH, EXPERTS}},
    {"ffn_up_exps", QUANT_Q4_0, 3, {WIDTH, EXPERT_WIDTH, EXPERTS}},
    {"ffn_down_exps", QUANT_Q4_0, 3, {EXPERT_WIDTH, WIDTH, EXPERTS}},
};

/* The first of its two layers has a window. */
static struct metadata describe(void)
{
    static const struct {
        const char *name;
        uint32_t value;
    } keys[] = {{"block_count", 2},
                {"context_length", 1024},
                {"embedding_length", WIDTH},
                {"attention.head_count", HEADS},
                {"attention.head_count_kv", KV_HEADS},
                {"attention.key_length", HEAD},
                {"attention.sliding_window", WINDOW},
                {"attention.sliding_window_pattern", 2},
                {"expert_count", EXPERTS},
                {"expert_used_count", 8},
                {"expert_feed_forward_length", EXPERT_WIDTH}};
    struct metadata metadata = {0};
    metadata_set_text(&metadata, "general.architecture", span_of("qwen3moe"));
    const struct architecture *architecture = architecture_of(&metadata, IGNORED_ERROR);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        metadata_set_u32(&metadata, architecture_key(architecture, keys[i].name).text,
                         keys[i].value);
    return metadata;
}

static struct tensor tensor_of(const char *name, enum quant_type type, const size_t *dims,
                               size_t rank)
{
    struct tensor tensor = {name, .format = quant_format_of(type)};
    assert_true(tensor_set_shape(&tensor, dims, rank, IGNORED_ERROR));
    return tensor;
}

static void write_model(void)
{
    enum { EACH = COUNT_OF(layer_tensors) };
    char names[2 * EACH][48];
    struct tensor tensors[2 + 2 * EACH] = {
        tensor_of("token_embd.weight", QUANT_Q8_0, (size_t[]){WIDTH, VOCABULARY}, 2),
        tensor_of("output_norm.weight", QUANT_F32, (size_t[]){WIDTH}, 1)};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        snprintf(names[i], sizeof names[i], "blk.%zu.%s.weight", i / EACH,
                 layer_tensors[i % EACH].name);
        tensors[2 + i] = tensor_of(names[i], layer_tensors[i % EACH].type,
                                   layer_tensors[i % EACH].dims, layer_tensors[i % EACH].rank);
    }
    struct metadata metadata = describe();
    struct error error;
    model_path = scratch_path("experts");
    assert_succeeds(random_tensors_write(model_path, &metadata, tensors, COUNT_OF(tensors), &error),
                    &error);
    metadata_free(&metadata);
}

static struct runner *open_runner(size_t threads)
{
    struct error error;
    const struct engine_config config = {model_path, .threads = threads, .sequences = 2};
    struct runner *runner = runner_open(&config, DEPTH, &error);
    assert_succeeds(runner, &error);
    return runner;
}

static int run_alone(void **state UNUSED)
{
    struct noise noise = {0};
    write_model();
    struct runner *runner = open_runner(1);
    for (size_t i = 0; i < COUNT_OF(tokens); i++) {
        tokens[i] = (int32_t)noise_below(&noise, VOCABULARY);
        assert_true(runner_feed(runner, &(struct feed){.tokens = tokens + i, 1, 1}));
        memcpy(expected[i], forward_logits(runner->forward, 0), sizeof expected[i]);
    }
    runner_close(runner);
    return 0;
}

/* Runs rows that continue each of the two sequences, and leaves them pending. */
static void assert_batch(struct runner *runner, size_t first_rows, size_t second_rows)
{
    size_t count = first_rows + second_rows;
    for (size_t i = 0; i < count; i++) {
        struct sequence *sequence = runner->sequences[i >= first_rows];
        size_t position = sequence->length + (i < first_rows ? i : i - first_rows);
        runner->rows[i] =
            (struct batch_row){sequence, position, tokens[position], .wants_logits = true};
    }
    assert_true(
        forward_run(runner->forward, &(struct forward_batch){runner->rows, .count = count}));
    for (size_t i = 0; i < count; i++)
        assert_memory_equal(forward_logits(runner->forward, i), expected[runner->rows[i].position],
                            sizeof expected[0]);
}

/* The longer batches cross into the second chunk. */
static void assert_same_bits(size_t threads, size_t teams)
{
    static const size_t batches[][2] = {{1, 0}, {3, 1}, {5, 0}, {17, 2}, {40, 0}, {2, 70}, {ROWS}};
    struct runner *runner = open_runner(threads);
    assert_int_equal(pool_teams(runner->pool)->count, teams);
    assert_batch(runner, DEPTH, 0);
    sequence_commit(runner->sequence, DEPTH);
    for (size_t i = 0; i < COUNT_OF(batches); i++) {
        assert_batch(runner, batches[i][0], batches[i][1]);
        sequence_commit(runner->sequences[0], 0);
        sequence_commit(runner->sequences[1], 0);
    }
    runner_close(runner);
}

UNIT_TEST(any_number_of_threads_gives_the_same_bits)
{
    static const size_t threads[] = {2, 7, 24};
    assert_true(synthetic_machine_use("core:1 pu:1", NULL));
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_same_bits(threads[i], 1);
}

UNIT_TEST(teams_give_the_same_bits)
{
    const struct synthetic_kind kinds[] = {
        {"0-1", {{"CoreType", "IntelCore"}}}, {"2-8", {{"CoreType", "IntelAtom"}}}, {0}};
    assert_true(synthetic_machine_use("numa:3 core:3 pu:1", kinds));
    assert_same_bits(9, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_number_of_threads_gives_the_same_bits),
        cmocka_unit_test(teams_give_the_same_bits),
    };
    return cmocka_run_group_tests(tests, run_alone, NULL);
}

/* Which file on disk is paired with a model, and that pairing changes nothing but the speed. */
#include "engine/local/pairing.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/base/text.h"
#include "engine/gguf/gguf.h"
#include "engine/import/model_open.h"
#include "engine/profile/snapshot.h"
#include "tests/support/client.h"
#include "tests/support/family_model.h"
#include "tests/support/scratch.h"
#include "tests/support/unit.h"

enum { TENSORS_MAX = 256 };

static const char *const *on_disk; /* ends with null */
static size_t searches;

#define ON_DISK(...) (on_disk = (const char *const[]){__VA_ARGS__, NULL})

static void list(const char *model_path UNUSED, uint64_t most_bytes UNUSED, struct buffer *paths)
{
    searches++;
    for (const char *const *path = on_disk; *path; path++)
        buffer_append(paths, *path, strlen(*path) + 1);
}

/* Tensors without data are left as zeros. */
static const char *write_tensors(const char *name, const struct metadata *metadata,
                                 const struct tensor *tensors, size_t count)
{
    struct error error;
    const char *path = scratch_path(name);
    struct gguf_writer *writer = gguf_writer_open(path, metadata, tensors, count, &error);
    assert_succeeds(writer, &error);
    for (size_t i = 0; i < count; i++) {
        if (tensors[i].data)
            assert_true(gguf_writer_put(writer, i, 0, tensors[i].data, tensors[i].size, &error));
    }
    assert_succeeds(gguf_writer_commit(writer, &error), &error);
    gguf_writer_close(writer);
    return path;
}

/* A tiny model with more layers, which are zeros and so leave its logits as they were. */
static const char *write_deep(const char *name, struct tiny_model_options options, size_t layers)
{
    static char names[TENSORS_MAX][64];
    static struct tensor tensors[TENSORS_MAX];
    struct model_file *file =
        model_file_open(client_write_model("shallow", options), IGNORED_ERROR);
    size_t count = file->tensor_count;
    memcpy(tensors, file->tensors, count * sizeof *tensors);
    for (size_t i = 0; i < file->tensor_count; i++) {
        const char *stem = text_after(file->tensors[i].name, "blk.0.");
        for (size_t layer = TINY_LAYERS; stem && layer < layers; layer++, count++) {
            snprintf(names[count], sizeof names[0], "blk.%zu.%s", layer, stem);
            tensors[count] = file->tensors[i];
            tensors[count].name = names[count];
            tensors[count].data = NULL;
        }
    }
    metadata_set_u32(file->metadata, "llama.block_count", (uint32_t)layers);
    const char *path = write_tensors(name, file->metadata, tensors, count);
    model_file_close(file);
    return path;
}

/* A copy without the tensors whose names start in either way. */
static const char *write_without(const char *name, const char *from, const char *one,
                                 const char *other)
{
    struct model_file *file = model_file_open(from, IGNORED_ERROR);
    model_file_drop_tensors(file, one);
    model_file_drop_tensors(file, other);
    const char *path = write_tensors(name, file->metadata, file->tensors, file->tensor_count);
    model_file_close(file);
    return path;
}

/* The same shape in three bits, with zeros for its matrices. */
static const char *write_coarse(const char *from)
{
    struct model_file *file = model_file_open(from, IGNORED_ERROR);
    for (struct tensor *tensor = file->tensors; tensor < file->tensors + file->tensor_count;
         tensor++) {
        if (tensor->rank == 1)
            continue;
        tensor->format = quant_format_of(QUANT_Q3_K);
        tensor->size = quant_size(tensor->format, tensor_weights(tensor));
        tensor->data = NULL;
    }
    const char *path = write_tensors("coarse", file->metadata, file->tensors, file->tensor_count);
    model_file_close(file);
    return path;
}

static const char *large, *small, *smaller;

static int write_models(void **state UNUSED)
{
    large = write_deep("large", (struct tiny_model_options){0}, 10);
    small = client_write_model("small", (struct tiny_model_options){0});
    smaller = client_write_model("smaller", (struct tiny_model_options){.type = "Q4_0"});
    return 0;
}

static struct engine_config searching(const char *model)
{
    return (struct engine_config){model, .threads = 1, .context = 512, .list_draft_files = list};
}

struct outcome {
    char name[32]; /* of the paired file; or empty */
    bool none_on_disk;
};

static struct outcome pair_within(struct engine_config config, uint64_t spare_bytes)
{
    struct error error;
    struct runner *host = runner_open(&config, 1, &error);
    assert_succeeds(host, &error);
    host->spare_bytes = spare_bytes;
    size_t cache_bytes = host->sequence->arena.size;
    struct pairing pairing = pairing_find(&config, host);
    struct outcome outcome = {.none_on_disk = pairing.none_on_disk};
    if (pairing.draft)
        snprintf(outcome.name, sizeof outcome.name, "%s", basename(pairing.draft->file->path));
    else
        assert_true(!host->model->head && host->sequence->arena.size == cache_bytes);
    runner_close(pairing.draft);
    runner_close(host);
    return outcome;
}

static struct outcome pair(const char *model)
{
    return pair_within(searching(model), 1 << 30);
}

UNIT_TEST(the_size_and_the_tuning_decide)
{
    ON_DISK(small, smaller, large);
    assert_string_equal(pair(large).name, "smaller");
    const struct tiny_model_options base = {.type = "Q4_0", .no_template = true};
    ON_DISK(client_write_model("base", base), small);
    assert_string_equal(pair(large).name, "small");
    const struct tiny_model_options large_base = {.no_template = true};
    assert_string_equal(pair(write_deep("large-base", large_base, 10)).name, "base");
    ON_DISK(write_coarse(small), smaller);
    assert_string_equal(pair(large).name, "smaller");
    ON_DISK(small, smaller);
    assert_true(pair(small).none_on_disk);
}

UNIT_TEST(files_that_cannot_draft_are_skipped)
{
    const struct tiny_model_options options = {.type = "Q4_0"};
    const char *cut = client_write_model("cut", options);
    assert_int_equal(truncate(cut, 300000), 0);
    const char *unusable[] = {
        small,
        cut,
        scratch_path("missing"),
        scratch_path(""),
        scratch_write("empty", "", 0),
        scratch_write("page", "<html>", 6),
        client_write_model("words", (struct tiny_model_options){.type = "Q4_0", .say = "ab"}),
        client_write_model("alien",
                           (struct tiny_model_options){.type = "Q4_0", .architecture = "alien"}),
        write_without("partial", smaller, "blk.1.ffn_up", "blk.1.ffn_down"),
        family_model_write(FAMILY_ASSISTANT),
        NULL,
    };
    on_disk = unusable + 1;
    assert_true(pair(large).none_on_disk);
    on_disk = unusable;
    assert_string_equal(pair(large).name, "small");
}

UNIT_TEST(the_best_of_many_files_is_found)
{
    const char *many[41] = {0};
    for (size_t i = 0; i < COUNT_OF(many) - 1; i++)
        many[i] = i == 30 ? smaller : small;
    on_disk = many;
    assert_string_equal(pair(large).name, "smaller");
}

UNIT_TEST(only_spare_memory_is_used)
{
    ON_DISK(small);
    struct engine_config config = searching(large);
    assert_string_equal(pair_within(config, 60 << 20).name, "small");
    config.processes = 6;
    struct outcome outcome = pair_within(config, 60 << 20);
    assert_true(!*outcome.name && !outcome.none_on_disk);
    searches = 0;
    outcome = pair_within(config, 0);
    assert_true(!*outcome.name && !outcome.none_on_disk && searches == 0);
    ON_DISK(family_model_write(FAMILY_ASSISTANT));
    assert_string_equal(pair_within(searching(family_model_write(FAMILY_GEMMA4)), 1 << 20).name,
                        "");
}

struct drafted_run {
    struct profile_setup setup;
    uint64_t accepted;
    bool ran_drafter;
};

/* Asks twice at once, and requires the replies of an engine that does not draft. */
static struct drafted_run compare(struct engine_config config, const char *text, int64_t max_tokens)
{
    static struct heard heard[2][2];
    struct engine_request requests[2] = {
        {.text = text, .sampling = SAMPLING_DEFAULTS, .max_tokens = max_tokens}};
    requests[1] = requests[0];
    requests[1].seed++;
    struct engine_config plain = config;
    plain.drafting = DRAFT_OFF;
    struct engine *engine = client_open(plain);
    client_ask_all(engine, requests, 2, heard[0]);
    engine_close(engine);

    engine = client_open(config);
    assert_string_equal(engine_info(engine)->note, "");
    client_ask_all(engine, requests, 2, heard[1]);
    for (size_t i = 0; i < 2; i++)
        assert_same_reply(&heard[0][i], &heard[1][i]);
    struct profile_view *view = profile_view_take(engine_profile(engine), PROFILE_WHOLE_RUN);
    const struct drafted_run run = {view->setup, view->tokens.accepted,
                                    profile_find_row(&view->phases[PHASE_DECODE], "draft") != NULL};
    profile_view_destroy(view);
    engine_close(engine);
    return run;
}

UNIT_TEST(a_paired_model_drafts_for_several_sequences)
{
    ON_DISK(smaller);
    struct engine_config config = searching(large);
    config.sequences = 2;
    searches = 0;
    struct drafted_run run = compare(config, "abc", 12);
    assert_string_equal(run.setup.drafter, "tiny Q4_0");
    assert_true(run.ran_drafter && !run.setup.lacks_drafter && searches == 1);
    config.draft_path = small;
    assert_string_equal(compare(config, "abc", 1).setup.drafter, "tiny Q8_0");
    assert_int_equal(searches, 1);
}

UNIT_TEST(a_long_prompt_is_read_in_part_and_only_for_a_reply_that_pays_it_back)
{
    struct tiny_model_options saying = {
        .say = "No token of this text comes twice, so that only a draft model can guess it: "
               "0123456789 ABCDEFGHIJKLMNOPQRSTUVWXYZ"};
    struct engine_config config = searching(write_deep("says", saying, 10));
    saying.context = 128;
    ON_DISK(client_write_model("short", saying));
    char prompt[150] = {0};
    memset(prompt, '-', sizeof prompt - 1);
    assert_false(compare(config, prompt, 6).ran_drafter);
    struct drafted_run run = compare(config, prompt, -1);
    assert_true(run.accepted > 0 && run.setup.context == config.context);
}

UNIT_TEST(a_head_on_disk_is_paired_unless_the_model_has_its_own)
{
    const char *whole = family_model_write(FAMILY_QWEN35);
    const char *headless = write_without("headless", whole, "blk.2.", "blk.2.");
    ON_DISK(family_model_write(FAMILY_ASSISTANT), write_without("mtp", whole, "blk.0.", "blk.1."));
    struct engine_config config = searching(headless);
    config.sequences = 2;
    struct drafted_run run = compare(config, "abc", 12);
    assert_true(run.ran_drafter && strcmp(run.setup.drafter, "mtp") == 0);
    run = compare(searching(family_model_write(FAMILY_GEMMA4)), "abc", 12);
    assert_true(run.ran_drafter && strcmp(run.setup.drafter, "gemma4-assistant") == 0);
    searches = 0;
    assert_string_equal(compare(searching(whole), "abc", 1).setup.drafter, "its own MTP head");
    assert_int_equal(searches, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_size_and_the_tuning_decide),
        cmocka_unit_test(files_that_cannot_draft_are_skipped),
        cmocka_unit_test(the_best_of_many_files_is_found),
        cmocka_unit_test(only_spare_memory_is_used),
        cmocka_unit_test(a_paired_model_drafts_for_several_sequences),
        cmocka_unit_test(a_long_prompt_is_read_in_part_and_only_for_a_reply_that_pays_it_back),
        cmocka_unit_test(a_head_on_disk_is_paired_unless_the_model_has_its_own),
    };
    return cmocka_run_group_tests(tests, write_models, NULL);
}

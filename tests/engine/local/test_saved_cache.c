/* A conversation's cache on disk saves work, and never changes a reply. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/client.h"
#include "tests/support/scratch.h"
#include "tests/support/unit.h"

enum {
    CHUNK = 256,
    TEXT_SIZE = 2 * CHUNK + 40,
};

static char text[TEXT_SIZE + 1];
static struct engine_config config;
static struct engine_request request;
static struct heard fresh;

/* In a process's worth of engine. */
static struct heard run(struct engine_config with, struct engine_request asking)
{
    struct engine *engine = client_open(with);
    struct heard heard = client_ask(engine, asking);
    engine_close(engine);
    return heard;
}

static struct stat status_of_file(void)
{
    struct stat status;
    assert_int_equal(stat(request.saved_cache, &status), 0);
    return status;
}

static void expect_reuse(size_t tokens)
{
    struct heard heard = run(config, request);
    assert_same_reply(&heard, &fresh);
    assert_int_equal(heard.reused_tokens, tokens);
}

static int start(void **state)
{
    (void)state;
    for (size_t i = 0; i < TEXT_SIZE; i++)
        text[i] = (char)('a' + i * i % 23);
    config = (struct engine_config){client_write_model("tiny.gguf", (struct tiny_model_options){0}),
                                    .completion_only = true};
    request = (struct engine_request){.text = text,
                                      .sampling = SAMPLING_DEFAULTS,
                                      .max_tokens = 8,
                                      .saved_cache = scratch_path("chat.kv")};
    fresh = run(config, request);
    return 0;
}

UNIT_TEST(all_but_the_last_token_comes_from_a_private_file)
{
    assert_true(fresh.reused_tokens == 0 && fresh.count == 8);
    assert_int_equal(status_of_file().st_mode & 0777, 0600);
    expect_reuse(TEXT_SIZE - 1);
}

UNIT_TEST(a_branch_reuses_what_comes_before_it)
{
    text[CHUNK + 9] = '!';
    assert_int_equal(run(config, request).reused_tokens, CHUNK + 9);
    text[CHUNK + 9] = (char)('a' + (CHUNK + 9) * (CHUNK + 9) % 23);
    expect_reuse(CHUNK + 9);
}

UNIT_TEST(damage_is_computed_again_and_mended)
{
    off_t size = status_of_file().st_size;
    const off_t places[] = {0, 20, size / 2, size - 1};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        int file = open(request.saved_cache, O_WRONLY);
        assert_int_equal(pwrite(file, "\xFF", 1, places[i]), 1);
        close(file);
        expect_reuse(0);
    }
    assert_int_equal(truncate(request.saved_cache, size / 3), 0);
    expect_reuse(CHUNK);
    expect_reuse(TEXT_SIZE - 1);
}

UNIT_TEST(another_model_or_cache_type_finds_it_stale)
{
    struct engine_config other = config;
    other.model_path =
        client_write_model("other.gguf", (struct tiny_model_options){.type = "Q4_0"});
    assert_int_equal(run(other, request).reused_tokens, 0);
    expect_reuse(0);
    other = config;
    other.value_type = CACHE_Q8_0;
    assert_int_equal(run(other, request).reused_tokens, 0);
    assert_int_equal(run(other, request).reused_tokens, TEXT_SIZE - 1);
    expect_reuse(0);
}

UNIT_TEST(past_its_limit_only_the_start_is_kept)
{
    request.saved_cache_limit = (uint64_t)status_of_file().st_size - 1;
    expect_reuse(TEXT_SIZE - 1);
    assert_true((uint64_t)status_of_file().st_size <= request.saved_cache_limit);
    expect_reuse((size_t)2 * CHUNK);
}

UNIT_TEST(a_file_that_cannot_be_written_is_no_error)
{
    request.saved_cache = scratch_path("no/such/folder");
    expect_reuse(0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_but_the_last_token_comes_from_a_private_file),
        cmocka_unit_test(a_branch_reuses_what_comes_before_it),
        cmocka_unit_test(damage_is_computed_again_and_mended),
        cmocka_unit_test(another_model_or_cache_type_finds_it_stale),
        cmocka_unit_test(past_its_limit_only_the_start_is_kept),
        cmocka_unit_test(a_file_that_cannot_be_written_is_no_error),
    };
    return cmocka_run_group_tests(tests, start, NULL);
}

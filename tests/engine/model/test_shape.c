#include "engine/model/shape.h"
#include "tests/support/unit.h"

static struct metadata least_llama(void)
{
    struct metadata metadata = {0};
    metadata_set_text(&metadata, "general.architecture", span_of("llama"));
    metadata_set_u32(&metadata, "llama.block_count", 2);
    metadata_set_u32(&metadata, "llama.context_length", 100);
    metadata_set_u32(&metadata, "llama.embedding_length", 384);
    metadata_set_u32(&metadata, "llama.feed_forward_length", 512);
    metadata_set_u32(&metadata, "llama.attention.head_count", 6);
    return metadata;
}

static void assert_refused(struct metadata *metadata, const char *cause)
{
    struct shape shape;
    struct error error;
    assert_false(shape_read(metadata, &shape, &error));
    assert_contains(error.message, cause);
    metadata_free(metadata);
}

UNIT_TEST(absent_settings_take_their_defaults)
{
    struct metadata metadata = least_llama();
    struct shape shape;
    struct error error;
    assert_succeeds(shape_read(&metadata, &shape, &error), &error);
    assert_int_equal(shape.kv_heads, 6);
    assert_int_equal(shape.head_size, 64);
    assert_int_equal(shape.rope_size, 64);
    assert_true(shape.ropes[ROPE_GLOBAL].base == 10000 && shape.ropes[ROPE_GLOBAL].stretch == 1);
    metadata_free(&metadata);
}

UNIT_TEST(impossible_sizes_are_named)
{
    static const struct {
        const char *key;
        uint32_t value;
        const char *cause;
    } cases[] = {
        {"llama.block_count", 0, "llama.block_count is 0"},
        {"llama.embedding_length", UINT32_MAX, "llama.embedding_length is 4294967295"},
        {"llama.attention.head_count_kv", 4, "head count of 6"},
        {"llama.attention.head_count_kv", 7, "head_count_kv is 7"},
        {"llama.attention.key_length", 100, "head size of 100"},
        {"llama.feed_forward_length", 500, "feed-forward width of 500"},
        {"llama.rope.dimension_count", 66, "dimension_count is 66"},
        {"llama.expert_count", 8, "such as Mixtral"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct metadata metadata = least_llama();
        metadata_set_u32(&metadata, cases[i].key, cases[i].value);
        assert_refused(&metadata, cases[i].cause);
    }
}

UNIT_TEST(what_would_run_wrongly_is_refused)
{
    struct metadata metadata = least_llama();
    metadata_set_text(&metadata, "llama.rope.scaling.type", span_of("dynamic"));
    assert_refused(&metadata, "\"dynamic\"");
    metadata = least_llama();
    metadata_set_float(&metadata, "llama.rope.freq_base", -1);
    assert_refused(&metadata, "freq_base is -1");
    metadata = (struct metadata){0};
    metadata_set_text(&metadata, "general.architecture", span_of("llama"));
    assert_refused(&metadata, "llama.block_count is missing");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(absent_settings_take_their_defaults),
        cmocka_unit_test(impossible_sizes_are_named),
        cmocka_unit_test(what_would_run_wrongly_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "engine/model/shape.h"
#include "tests/support/unit.h"

static struct metadata least_model(const char *name, uint32_t layers)
{
    struct error error;
    const struct architecture *architecture = architecture_find(span_of(name), &error);
    struct metadata metadata = {0};
    metadata_set_text(&metadata, "general.architecture", span_of(name));
    metadata_set_u32(&metadata, architecture_key(architecture, "block_count").text, layers);
    metadata_set_u32(&metadata, architecture_key(architecture, "context_length").text, 100);
    metadata_set_u32(&metadata, architecture_key(architecture, "embedding_length").text, 384);
    metadata_set_u32(&metadata, architecture_key(architecture, "feed_forward_length").text, 512);
    metadata_set_u32(&metadata, architecture_key(architecture, "attention.head_count").text, 6);
    return metadata;
}

static struct metadata least_llama(void)
{
    return least_model("llama", 2);
}

/* Its layers last until the next call. */
static struct shape accepted(struct metadata *metadata)
{
    static struct shape shape;
    struct error error;
    free(shape.layer);
    assert_succeeds(shape_read(metadata, &shape, &error), &error);
    metadata_free(metadata);
    return shape;
}

static void assert_refused(struct metadata *metadata, const char *cause)
{
    struct shape shape;
    struct error error;
    assert_false(shape_read(metadata, &shape, &error));
    assert_contains(error.message, cause);
    free(shape.layer);
    metadata_free(metadata);
}

UNIT_TEST(absent_settings_take_their_defaults)
{
    struct metadata metadata = least_llama();
    struct shape shape = accepted(&metadata);
    assert_int_equal(shape.layer[0].kv_heads, 6);
    assert_int_equal(shape.layer[0].head_size, 64);
    assert_int_equal(shape.ropes[ROPE_GLOBAL].size, 64);
    assert_true(shape.ropes[ROPE_GLOBAL].base == 10000 && shape.ropes[ROPE_GLOBAL].stretch == 1);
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
        {"llama.attn_logit_softcapping", 50, "(llama.attn_logit_softcapping) is not supported"},
        {"llama.attention.max_alibi_bias", 8, "ALiBi"},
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

UNIT_TEST(a_size_may_be_listed_for_each_layer)
{
    struct metadata metadata = least_llama();
    metadata_set_i32s(&metadata, "llama.attention.head_count_kv", (int32_t[]){6, 3}, 2);
    assert_int_equal(accepted(&metadata).layer[1].kv_heads, 3);
    metadata = least_llama();
    metadata_set_i32s(&metadata, "llama.attention.head_count_kv", (int32_t[]){3, 0}, 2);
    assert_refused(&metadata, "llama.attention.head_count_kv is 0");
    metadata = least_llama();
    metadata_set_i32s(&metadata, "llama.attention.head_count_kv", (int32_t[]){3}, 1);
    assert_refused(&metadata, "head_count_kv should hold a size for each layer");
    metadata = least_llama();
    metadata_set_i32s(&metadata, "llama.attention.key_length", (int32_t[]){64, 32}, 2);
    assert_refused(&metadata, "layers that differ in head size");
}

UNIT_TEST(only_the_largest_gemma_scales_its_scores_by_its_width)
{
    for (uint32_t layers = 48; layers <= 62; layers += 14) {
        struct metadata metadata = least_model("gemma3", layers);
        metadata_set_u32(&metadata, "gemma3.attention.key_length", 16);
        metadata_set_u32(&metadata, "gemma3.attention.sliding_window", 1024);
        assert_true(accepted(&metadata).layer[0].score_divisor == (layers == 62 ? 8 : 4));
    }
}

UNIT_TEST(only_granite_goes_without_rope_when_it_is_not_finetuned)
{
    struct metadata metadata = least_model("granite", 2);
    metadata_set_bool(&metadata, "granite.rope.scaling.finetuned", false);
    assert_int_equal(accepted(&metadata).ropes[ROPE_GLOBAL].size, 0);
    metadata = least_llama();
    metadata_set_bool(&metadata, "llama.rope.scaling.finetuned", false);
    assert_int_equal(accepted(&metadata).ropes[ROPE_GLOBAL].size, 64);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(absent_settings_take_their_defaults),
        cmocka_unit_test(impossible_sizes_are_named),
        cmocka_unit_test(what_would_run_wrongly_is_refused),
        cmocka_unit_test(a_size_may_be_listed_for_each_layer),
        cmocka_unit_test(only_the_largest_gemma_scales_its_scores_by_its_width),
        cmocka_unit_test(only_granite_goes_without_rope_when_it_is_not_finetuned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <math.h>

#include "engine/gguf/metadata.h"
#include "tests/support/unit.h"

static void set_bits(struct metadata *metadata, enum value_type type, int64_t bits)
{
    struct span stored = {(const char *)&bits, value_type_size(type)};
    metadata_set_stored(metadata, "count", type, false, 1, stored);
}

UNIT_TEST(integers_of_any_width_are_counts)
{
    static const enum value_type types[] = {VALUE_U8,  VALUE_I8,  VALUE_U16, VALUE_I16,
                                            VALUE_U32, VALUE_I32, VALUE_U64, VALUE_I64};
    struct metadata metadata = {0};
    struct error error;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        uint32_t count = 0;
        set_bits(&metadata, types[i], 100 + (int64_t)i);
        assert_succeeds(metadata_get_u32(&metadata, "count", &count, &error), &error);
        assert_int_equal(count, 100 + i);
    }
    assert_int_equal(metadata.count, 1);
    metadata_free(&metadata);
}

UNIT_TEST(values_out_of_range_are_refused)
{
    struct metadata metadata = {0};
    struct error error;
    uint32_t count = 5;
    float real = 5;
    set_bits(&metadata, VALUE_I16, -3);
    assert_false(metadata_get_u32(&metadata, "count", &count, &error));
    assert_string_equal(error.message, "count is out of range (-3)");
    set_bits(&metadata, VALUE_U64, INT64_C(1) << 32);
    assert_false(metadata_get_u32(&metadata, "count", &count, &error));
    assert_string_equal(error.message, "count is out of range (4294967296)");
    metadata_set_float(&metadata, "real", NAN);
    assert_false(metadata_get_float(&metadata, "real", &real, &error));
    assert_true(count == 5 && real == 5);
    metadata_free(&metadata);
}

UNIT_TEST(values_of_the_wrong_kind_are_refused)
{
    struct metadata metadata = {0};
    struct error error;
    uint32_t count;
    struct span text, *texts;
    size_t length;
    metadata_set_i32s(&metadata, "heads", (int32_t[]){8, 4}, 2);
    assert_false(metadata_get_u32(&metadata, "heads", &count, &error));
    assert_string_equal(error.message, "heads should be a whole number, but it is an array of i32");
    assert_false(metadata_get_texts(&metadata, "heads", &texts, &length, &error));
    metadata_set_bool(&metadata, "name", true);
    assert_false(metadata_get_text(&metadata, "name", &text, &error));
    assert_string_equal(error.message, "name should be a string, but it is of type bool");
    metadata_free(&metadata);
}

UNIT_TEST(absent_keys_keep_their_defaults)
{
    struct metadata metadata = {0};
    struct error error;
    uint32_t count = 7;
    int32_t *numbers;
    size_t length = 1;
    assert_true(metadata_get_u32(&metadata, "count", &count, &error));
    assert_int_equal(count, 7);
    assert_true(metadata_get_i32s(&metadata, "numbers", &numbers, &length, &error));
    assert_true(!numbers && length == 0);
}

UNIT_TEST(texts_keep_every_byte)
{
    static const struct span given[] = {{"a\0b", 3}, {"", 0}, {"\xFF", 1}};
    struct metadata metadata = {0};
    struct error error;
    struct span *texts;
    size_t count;
    metadata_set_texts(&metadata, "texts", given, COUNT_OF(given));
    assert_succeeds(metadata_get_texts(&metadata, "texts", &texts, &count, &error), &error);
    assert_int_equal(count, COUNT_OF(given));
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        assert_int_equal(texts[i].size, given[i].size);
        assert_memory_equal(texts[i].data, given[i].data, given[i].size);
    }
    free(texts);
    metadata_free(&metadata);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_of_any_width_are_counts),
        cmocka_unit_test(values_out_of_range_are_refused),
        cmocka_unit_test(values_of_the_wrong_kind_are_refused),
        cmocka_unit_test(absent_keys_keep_their_defaults),
        cmocka_unit_test(texts_keep_every_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

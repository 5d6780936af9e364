#include "engine/backend/known_drafters.h"

#include "tests/support/unit.h"

static const char *drafter_for(const char *architecture, size_t vocabulary, double gigabytes)
{
    const struct architecture family = {.name = architecture};
    const struct model model = {.shape = {.architecture = &family, .vocabulary = vocabulary},
                                .token_bytes = (uint64_t)(gigabytes * 1e9)};
    return known_drafter_for(&model);
}

UNIT_TEST(the_family_the_vocabulary_and_the_size_must_suit)
{
    assert_contains(drafter_for("llama", 49152, 1.05), "SmolLM2-135M");
    assert_contains(drafter_for("llama", 128256, 4.6), "Llama-3.2-1B");
    assert_contains(drafter_for("qwen2", 152064, 4.4), "Qwen2.5-0.5B");
    assert_contains(drafter_for("qwen35moe", 248320, 2.7), "Qwen3.5-0.8B");
    assert_null(drafter_for("llama", 128256, 2));
    assert_null(drafter_for("llama", 32000, 4));
    assert_null(drafter_for("gemma4", 262144, 8));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_family_the_vocabulary_and_the_size_must_suit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

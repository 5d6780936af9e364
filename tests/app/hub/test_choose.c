#include "app/hub/choose.h"
#include "engine/base/buffer.h"
#include "tests/support/unit.h"

#define CHECKPOINT "README.md config.json tokenizer.json tokenizer_config.json "
#define QUANTS "m-BF16.gguf m-F16.gguf m-IQ4_XS.gguf m-Q4_K_M.gguf m-Q6_K_L.gguf m.q8_0.gguf"

/* Chooses among the words of `files`. The result is "PATH: WANTED..." or the error. */
static void check(const char *files, const char *quant, const char *expected)
{
    struct listing listing = {0};
    struct buffer words = {0}, result = {0};
    struct error error;
    buffer_append_text(&words, files);
    for (char *rest = words.data; rest;)
        assert_succeeds(listing_add(&listing, strsep(&rest, " "), 1, "", &error), &error);
    const char *path = choose_model(&listing, quant, &error);
    buffer_printf(&result, path ? "%s:" : "%s", path ? path : error.message);
    for (size_t i = 0; path && i < listing.count; i++) {
        if (listing.files[i].wanted)
            buffer_printf(&result, " %s", listing.files[i].path);
    }
    assert_string_equal(buffer_text(&result), expected);
    buffer_free(&words);
    buffer_free(&result);
    listing_free(&listing);
}

UNIT_TEST(the_usual_gguf_is_q4_k_m_then_q8_0_then_the_first)
{
    check(QUANTS, "", "m-Q4_K_M.gguf: m-Q4_K_M.gguf");
    check("a-F16.gguf a-Q8_0.gguf", "", "a-Q8_0.gguf: a-Q8_0.gguf");
    check("a.gguf b.gguf", "", "a.gguf: a.gguf");
}

UNIT_TEST(a_quant_is_a_whole_word_in_any_case)
{
    check(QUANTS, "f16", "m-F16.gguf: m-F16.gguf");
    check(QUANTS, "Q8_0", "m.q8_0.gguf: m.q8_0.gguf");
    check(QUANTS, "m-Q6_K_L.gguf", "m-Q6_K_L.gguf: m-Q6_K_L.gguf");
    check(QUANTS, "Q6_K",
          "the repository has no Q6_K file; it has BF16, F16, IQ4_XS, Q4_K_M, Q6_K_L, q8_0");
}

UNIT_TEST(companions_are_not_models)
{
    check("mmproj-F16.gguf mtp-F16.gguf imatrix-F16.gguf z-F16.gguf", "F16",
          "z-F16.gguf: z-F16.gguf");
    check("m.imatrix.gguf z-imatrix-Q4_0.gguf", "", "z-imatrix-Q4_0.gguf: z-imatrix-Q4_0.gguf");
}

UNIT_TEST(a_checkpoint_is_only_what_vitro_reads)
{
    check(CHECKPOINT "model.safetensors onnx/model.safetensors pytorch_model.bin", "",
          ": config.json tokenizer.json tokenizer_config.json model.safetensors");
    check("config.json model.safetensors", "", "the repository lacks tokenizer.json");
    check(CHECKPOINT "pytorch_model.bin", "",
          "the repository holds neither a GGUF file nor a safetensors checkpoint");
}

UNIT_TEST(a_split_checkpoint_needs_every_part)
{
    check(CHECKPOINT "model-00001-of-00002.safetensors model.safetensors.index.json", "",
          "the repository lacks model-00002-of-00002.safetensors");
    check("config.json tokenizer.json model-00001-of-00002.safetensors "
          "model-00002-of-00002.safetensors model.safetensors.index.json",
          "",
          ": config.json tokenizer.json model-00001-of-00002.safetensors "
          "model-00002-of-00002.safetensors model.safetensors.index.json");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_usual_gguf_is_q4_k_m_then_q8_0_then_the_first),
        cmocka_unit_test(a_quant_is_a_whole_word_in_any_case),
        cmocka_unit_test(companions_are_not_models),
        cmocka_unit_test(a_checkpoint_is_only_what_vitro_reads),
        cmocka_unit_test(a_split_checkpoint_needs_every_part),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

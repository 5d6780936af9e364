#include <stdio.h>

#include "app/hub/choose.h"
#include "app/hub/side_files.h"
#include "engine/base/buffer.h"
#include "tests/support/unit.h"

#define CHECKPOINT "README.md config.json tokenizer.json tokenizer_config.json "
#define QUANTS "m-BF16.gguf m-F16.gguf m-IQ4_XS.gguf m-Q4_K_M.gguf m-Q6_K_L.gguf m.q8_0.gguf"

/* Chooses among the words of `files`, which are PATH or PATH=MEGABYTES. The result is "PATH:
 * WANTED..." or the error. */
static void check_in(const char *repo, const char *files, const char *quant, const char *expected)
{
    struct hub_listing listing = {0};
    struct buffer words = {0}, result = {0};
    struct error error;
    buffer_append_text(&words, files);
    for (char *rest = words.data; rest;) {
        char *size = strsep(&rest, " ");
        const char *file = strsep(&size, "=");
        uint64_t bytes = size ? strtoull(size, NULL, 10) * 1000000 : 1;
        assert_succeeds(listing_add(&listing, file, bytes, "", &error), &error);
    }
    struct hub_name name = {0};
    snprintf(name.repo, sizeof name.repo, "%s", repo);
    snprintf(name.quant, sizeof name.quant, "%s", quant);
    side_files_remove(&listing, &name, NULL);
    const char *path = choose_model(&listing, quant, &error);
    buffer_printf(&result, path ? "%s:" : "%s", path ? path : error.message);
    for (size_t i = 0; path && i < listing.count; i++) {
        if (listing.files[i].selected)
            buffer_printf(&result, " %s", listing.files[i].path);
    }
    assert_string_equal(buffer_text(&result), expected);
    buffer_free(&words);
    buffer_free(&result);
    listing_free(&listing);
}

static void check(const char *files, const char *quant, const char *expected)
{
    check_in("m-GGUF", files, quant, expected);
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

UNIT_TEST(an_exact_path_comes_first_and_then_an_exact_name)
{
    check("A/m.gguf big-m.gguf m.gguf", "m.gguf", "m.gguf: m.gguf");
    check("A/big-m.gguf B/m.gguf", "m.gguf", "B/m.gguf: B/m.gguf");
    check("A/B/m.gguf A/m.gguf B/m.gguf", "B/m.gguf", "B/m.gguf: B/m.gguf");
    check("README.md m-F16.gguf", "README.md", "the repository has no README.md file; it has F16");
}

UNIT_TEST(companions_are_not_models)
{
    check("mmproj-F16.gguf mtp-F16.gguf imatrix-F16.gguf z-F16.gguf", "F16",
          "z-F16.gguf: z-F16.gguf");
    check("m.imatrix.gguf z-imatrix-Q4_0.gguf", "", "z-imatrix-Q4_0.gguf: z-imatrix-Q4_0.gguf");
}

UNIT_TEST(a_side_file_is_passed_over_wherever_its_word_stands)
{
    static const char *const sides[] = {
        "m-mmproj-Q8_0.gguf",    "mmproj/m-Q8_0.gguf",
        "m-projector-Q8_0.gguf", "m-vision-Q8_0.gguf",
        "mtp-m-Q8_0.gguf",       "m-MTP-Q8_0.gguf",
        "m-Q8_0.mtp.gguf",       "MTP/m-Q8_0.gguf",
        "draft-m-Q8_0.gguf",     "m-DRAFT-0.6B-Q8_0.gguf",
        "drafts/m-Q8_0.gguf",    "m_drafter-Q8_0.gguf",
        "eagle3-m-Q8_0.gguf",    "m-EAGLE-Q8_0.gguf",
        "m-Q8_0-DFlash.gguf",    "m-Q8_0.imatrix.gguf",
        "Imatrix_m.gguf",        "m-imatrix-data.gguf",
        "imatrix/m.gguf",        "m-LoRA-Q8_0.gguf",
        "adapters/m-Q8_0.gguf",  "m-mtp-Q8_0-00001-of-00001.gguf",
        "m-assistant-Q8_0.gguf",
    };
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        char files[256];
        snprintf(files, sizeof files, "%s z-Q5_0.gguf", sides[i]);
        check(files, "", "z-Q5_0.gguf: z-Q5_0.gguf");
        check(files, "Q8_0", "the repository has no Q8_0 file; it has Q5_0");
        check_in("m-MTP-GGUF", files, "", "z-Q5_0.gguf: z-Q5_0.gguf");
        snprintf(files, sizeof files, "%s config.json tokenizer.json model.safetensors", sides[i]);
        check(files, "", ": config.json tokenizer.json model.safetensors");
    }
}

UNIT_TEST(a_model_may_have_such_a_word_in_its_name)
{
    check("m-Q8_0.gguf m-imatrix-Q4_K_M.gguf", "", "m-imatrix-Q4_K_M.gguf: m-imatrix-Q4_K_M.gguf");
    check("m-Q8_0.gguf m-IQ4_XS-imatrix.gguf", "IQ4_XS",
          "m-IQ4_XS-imatrix.gguf: m-IQ4_XS-imatrix.gguf");
    check("m-F16.gguf imatrix/m-Q4_K_M.gguf", "", "imatrix/m-Q4_K_M.gguf: imatrix/m-Q4_K_M.gguf");
    check("m-F16.gguf Beagle-Flora-Q8_0.gguf", "",
          "Beagle-Flora-Q8_0.gguf: Beagle-Flora-Q8_0.gguf");
    check("m-lora-merged.gguf", "", "m-lora-merged.gguf: m-lora-merged.gguf");
    check("mtp-m-Q8_0.gguf m-MTP-Q4_0.gguf", "", "m-MTP-Q4_0.gguf: m-MTP-Q4_0.gguf");
    check_in("m-MTP-GGUF", "m-lora-Q8_0.gguf m-MTP-Q4_0.gguf", "",
             "m-MTP-Q4_0.gguf: m-MTP-Q4_0.gguf");
    check_in("m-DRAFT-GGUF", "m-DRAFT-Q4_0.gguf", "", "m-DRAFT-Q4_0.gguf: m-DRAFT-Q4_0.gguf");
}

UNIT_TEST(size_tells_a_model_with_an_mtp_head_from_the_head_alone)
{
    check("m-Q4_0.gguf=4000 m-MTP-Q8_0.gguf=8000", "Q8_0", "m-MTP-Q8_0.gguf: m-MTP-Q8_0.gguf");
    check("m-Q4_0.gguf=4000 m-MTP-Q8_0.gguf=500", "", "m-Q4_0.gguf: m-Q4_0.gguf");
}

UNIT_TEST(a_drafter_can_be_asked_for_by_name)
{
    check("m-Q8_0.gguf m-draft-Q8_0.gguf", "draft-Q8_0", "m-draft-Q8_0.gguf: m-draft-Q8_0.gguf");
    check("m-Q8_0.gguf m-assistant-Q8_0.gguf", "assistant",
          "m-assistant-Q8_0.gguf: m-assistant-Q8_0.gguf");
    check_in("m-assistant-GGUF", "m-assistant-Q8_0.gguf", "",
             "m-assistant-Q8_0.gguf: m-assistant-Q8_0.gguf");
    static const char heads[] = "m-MTP-Q8_0.gguf MTP/mtp-m-F16.gguf mtp-m-Q8_0.gguf";
    check_in("m-MTP-GGUF", heads, "mtp", "MTP/mtp-m-F16.gguf: MTP/mtp-m-F16.gguf");
    check_in("m-MTP-GGUF", heads, "mtp-Q8_0", "mtp-m-Q8_0.gguf: mtp-m-Q8_0.gguf");
    check_in("m-MTP-GGUF", heads, "MTP-Q8_0", "m-MTP-Q8_0.gguf: m-MTP-Q8_0.gguf");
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

UNIT_TEST(parts_may_be_named_as_qwen_and_openai_name_them)
{
#define QWEN " model.safetensors-00001-of-00001.safetensors model.safetensors.index.json"
#define OPENAI                                                            \
    " model-00000-of-00001.safetensors model-00001-of-00001.safetensors " \
    "model.safetensors.index.json"
    check("config.json tokenizer.json" QWEN, "", ": config.json tokenizer.json" QWEN);
    check("config.json tokenizer.json original/model.safetensors" OPENAI, "",
          ": config.json tokenizer.json" OPENAI);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_usual_gguf_is_q4_k_m_then_q8_0_then_the_first),
        cmocka_unit_test(a_quant_is_a_whole_word_in_any_case),
        cmocka_unit_test(an_exact_path_comes_first_and_then_an_exact_name),
        cmocka_unit_test(companions_are_not_models),
        cmocka_unit_test(a_side_file_is_passed_over_wherever_its_word_stands),
        cmocka_unit_test(a_model_may_have_such_a_word_in_its_name),
        cmocka_unit_test(size_tells_a_model_with_an_mtp_head_from_the_head_alone),
        cmocka_unit_test(a_drafter_can_be_asked_for_by_name),
        cmocka_unit_test(a_checkpoint_is_only_what_vitro_reads),
        cmocka_unit_test(a_split_checkpoint_needs_every_part),
        cmocka_unit_test(parts_may_be_named_as_qwen_and_openai_name_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

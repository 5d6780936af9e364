/* Which names are local, and the settings that come with an ollama model. */
#include <stdlib.h>
#include <unistd.h>

#include "app/base/file_kind.h"
#include "app/base/paths.h"
#include "app/hub/locate.h"
#include "engine/base/buffer.h"
#include "tests/support/scratch.h"
#include "tests/support/unit.h"

static void write_file(const char *name, const char *text)
{
    struct error error;
    assert_succeeds(path_make_parents(name, &error), &error);
    scratch_write(name, text, strlen(text));
}

static int enter_scratch(void **state)
{
    (void)state;
    return chdir(scratch_path("")) || setenv("OLLAMA_MODELS", "store", 1);
}

/* Stores the model "small" with these layers; null leaves one out. */
static void store_model(const char *params, const char *system, const char *messages)
{
    const char *kinds[] = {"params", "system", "messages"}, *texts[] = {params, system, messages};
    struct buffer manifest = {0};
    buffer_append_text(&manifest, "{\"layers\": [{}");
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!texts[i])
            continue;
        char blob[128];
        snprintf(blob, sizeof blob, "store/blobs/sha256-%064zu", i);
        write_file(blob, texts[i]);
        buffer_printf(&manifest,
                      ", {\"mediaType\": \"application/vnd.ollama.image.%s\", "
                      "\"digest\": \"sha256:%064zu\", \"size\": %zu}",
                      kinds[i], i, strlen(texts[i]));
    }
    buffer_append_text(&manifest, "]}");
    write_file("store/manifests/registry.ollama.ai/library/small/latest", buffer_text(&manifest));
    buffer_free(&manifest);
}

static void assert_defaults(const char *name, const char *expected)
{
    json_t *defaults;
    struct error error;
    assert_succeeds(locate_defaults(name, &defaults, &error), &error);
    char *text = json_dumps(defaults, JSON_COMPACT);
    assert_string_equal(text ? text : "none", expected);
    free(text);
    json_decref(defaults);
}

static void assert_damaged(const char *cause)
{
    json_t *defaults;
    struct error error;
    assert_false(locate_defaults("small", &defaults, &error));
    assert_null(defaults);
    assert_contains(error.message, cause);
}

UNIT_TEST(an_ollama_model_brings_its_layers)
{
    store_model("{\"top_k\":7,\"stop\":[\"x\"]}\n", "Be brief.",
                "[{\"role\":\"user\",\"content\":\"Hi\"}]");
    assert_defaults("small", "{\"top_k\":7,\"stop\":[\"x\"],\"system\":\"Be brief.\","
                             "\"messages\":[{\"role\":\"user\",\"content\":\"Hi\"}]}");
    store_model("null", "", NULL);
    assert_defaults("small:latest", "{}");
}

UNIT_TEST(other_names_bring_nothing)
{
    store_model(NULL, "Be brief.", NULL);
    assert_defaults("acme/small", "none");
    write_file("small", "GGUF");
    assert_defaults("small", "none");
    assert_int_equal(unlink("small"), 0);
}

UNIT_TEST(a_damaged_layer_is_named)
{
    store_model("{\"top_k\":", NULL, NULL);
    assert_damaged("small: ollama's params layer: line 1 is not valid JSON");
    store_model("[]", NULL, NULL);
    assert_damaged("params layer: it should hold a JSON object");
    store_model(NULL, NULL, "[{\"role\":\"user\"}]");
    assert_damaged("messages layer: it should hold a list of messages");
    store_model(NULL, "Be brief.", NULL);
    char blob[128];
    snprintf(blob, sizeof blob, "store/blobs/sha256-%064d", 1);
    write_file(blob, "Be");
    assert_damaged("cut short");
    assert_int_equal(unlink(blob), 0);
    assert_damaged("system layer: store/blobs/sha256-");
}

UNIT_TEST(files_and_paths_are_local)
{
    write_file("blob", "GGUF\3");
    write_file("acme/tiny/config.json", "{}");
    write_file("notes", "Not a model.");
    const char *local[] = {"blob", "acme/tiny", "a/b.GGUF", "/a", "./a", "../a", "~/a"};
    const char *others[] = {"notes", "acme", "acme/other", "gpt-4o", "small:latest", ""};
    for (size_t i = 0; i < COUNT_OF(local); i++)
        assert_true(is_local_model_name(local[i]));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(is_local_model_name(others[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_ollama_model_brings_its_layers),
        cmocka_unit_test(other_names_bring_nothing),
        cmocka_unit_test(a_damaged_layer_is_named),
        cmocka_unit_test(files_and_paths_are_local),
    };
    return cmocka_run_group_tests(tests, enter_scratch, NULL);
}

/* Names, listings, URLs and hashes. Whole downloads are tested in tests/e2e/test_pull.py. */
#include "app/hub/http.h"
#include "app/hub/repository.h"
#include "tests/support/scratch.h"
#include "tests/support/unit.h"

#define HELLO_SHA1 "ce013625030ba8dba906f756967f9e9ca394464a"
#define HELLO_SHA256 "5891b5b522d5df086d0ff0b110fbd9d21bb4fc7163af34d08286a2e846f6be03"

UNIT_TEST(a_name_has_an_owner_a_repo_and_perhaps_a_quant)
{
    struct hub_name name;
    assert_true(hub_name_parse("some_one/Llama-3.2-1B-GGUF:Q4_K_M", &name));
    assert_string_equal(name.owner, "some_one");
    assert_string_equal(name.repo, "Llama-3.2-1B-GGUF");
    assert_string_equal(name.quant, "Q4_K_M");
    assert_true(hub_name_parse("a/b", &name));
    assert_string_equal(name.quant, "");
}

UNIT_TEST(paths_and_urls_are_not_names)
{
    static const char *const others[] = {"",      "a",     "a/",    "/a",          "./a",
                                         "../a",  "a/..",  "a/b/c", "a/b:",        "a/b:c:d",
                                         "a/b c", "a/b?c", "~/a",   "https://a/b", "é/b"};
    struct hub_name name;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(hub_name_parse(others[i], &name));
    char longest[HUB_PART_MAX + 4] = "a/";
    memset(longest + 2, 'b', HUB_PART_MAX);
    assert_true(hub_name_parse(longest, &name));
    longest[HUB_PART_MAX + 2] = 'b';
    assert_false(hub_name_parse(longest, &name));
}

UNIT_TEST(a_large_file_is_known_by_the_hash_of_its_content)
{
    static const char page[] =
        "[{\"type\": \"directory\", \"path\": \"d\"},"
        " {\"type\": \"file\", \"path\": \"d/w\", \"size\": 5000000000,"
        "  \"oid\": \"" HELLO_SHA1 "\", \"lfs\": {\"oid\": \"" HELLO_SHA256 "\"}}]";
    struct hub_listing listing = {0};
    struct error error;
    assert_succeeds(listing_add_page(&listing, span_of(page), &error), &error);
    assert_int_equal(listing.count, 1);
    assert_int_equal(listing.files[0].size, 5000000000);
    assert_string_equal(listing.files[0].hash, HELLO_SHA256);
    assert_false(listing_add_page(&listing, span_of("<html>"), &error));
    listing_free(&listing);
}

UNIT_TEST(nothing_in_a_listing_leads_out_of_the_cache)
{
    static const char *const unsafe[] = {"", "/a", "../a", "a/../../b", "a//b", "a/", "a\033[2J"};
    struct hub_listing listing = {0};
    struct error error;
    for (size_t i = 0; i < COUNT_OF(unsafe); i++)
        assert_true(listing_add(&listing, unsafe[i], 1, HELLO_SHA1, &error));
    assert_int_equal(listing.count, 0);
    assert_true(listing_add(&listing, "a", 1, "../../../../../../../../../../../../../a", &error));
    assert_string_equal(listing.files[0].hash, "");
    listing_free(&listing);
}

UNIT_TEST(a_path_is_encoded_but_for_its_slashes)
{
    struct buffer url = {0};
    http_append_path(&url, "a b/é#?%_1.gguf");
    assert_string_equal(buffer_text(&url), "a%20b/%C3%A9%23%3F%25_1.gguf");
    buffer_free(&url);
}

UNIT_TEST(hashes_equal_those_of_sha256sum_and_git)
{
    const char *path = scratch_write("hello", "hello\n", 6);
    struct digest digest;
    struct error error;
    assert_succeeds(digest_of_file(path, SHA256_DIGITS, NULL, &digest, &error), &error);
    assert_string_equal(digest.text, HELLO_SHA256);
    assert_succeeds(digest_of_file(path, SHA1_DIGITS, NULL, &digest, &error), &error);
    assert_string_equal(digest.text, HELLO_SHA1);
    assert_succeeds(digest_of_text(span_of("hello\n"), &digest, &error), &error);
    assert_string_equal(digest.text, HELLO_SHA256);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_has_an_owner_a_repo_and_perhaps_a_quant),
        cmocka_unit_test(paths_and_urls_are_not_names),
        cmocka_unit_test(a_large_file_is_known_by_the_hash_of_its_content),
        cmocka_unit_test(nothing_in_a_listing_leads_out_of_the_cache),
        cmocka_unit_test(a_path_is_encoded_but_for_its_slashes),
        cmocka_unit_test(hashes_equal_those_of_sha256sum_and_git),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

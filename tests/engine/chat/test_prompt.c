#include "tests/support/unit.h"

#include "engine/chat/prompt.h"
#include "tests/support/scratch.h"
#include "tests/support/small_vocabulary.h"

struct prompt_case {
    const char *family;
    const char *source; /* the model's template; or null */
    const char *path;
    const char *content;
    enum thinking thinking;
    bool opens_reasoning; /* is expected */
};

/* Empty on failure. */
static struct tokens try_encode(struct prompt_case given, struct error *error)
{
    struct metadata metadata = small_vocabulary(given.family);
    if (given.source)
        metadata_set_text(&metadata, "tokenizer.chat_template", span_of(given.source));
    struct tokenizer *tokenizer = tokenizer_create(&metadata, error);
    assert_succeeds(tokenizer, error);
    struct chat_format *format = chat_format_create(&metadata, tokenizer, given.path, error);
    struct message message = TEXT_MESSAGE("user", given.content ? given.content : "");
    struct tokens tokens = {0};
    struct chat_request request = {&message, 1, .thinking = given.thinking};
    const struct reply_syntax *opened = NULL;
    bool ok = format && chat_format_prompt(format, &request, &tokens, &opened, error);
    assert_int_equal(opened != NULL, given.opens_reasoning);
    assert_int_equal(ok, tokens.count > 0);
    chat_format_destroy(format);
    tokenizer_destroy(tokenizer);
    metadata_free(&metadata);
    return tokens;
}

static struct tokens encode(const char *family, const char *source, const char *content)
{
    struct error error;
    return try_encode((struct prompt_case){family, source, .content = content}, &error);
}

#define CONTENT "{{ messages[0].content }}"

UNIT_TEST(a_message_yields_no_control_token)
{
    assert_tokens(encode("gpt-2", CONTENT "<e>", "<e>"), '<', 'e', '>', SMALL_EOS);
    assert_tokens(encode("gpt-2", "<" CONTENT ">", "e"), '<', 'e', '>');
    assert_tokens(encode("gpt-2", CONTENT ">", "<e"), '<', 'e', '>');
    assert_tokens(encode("gpt-2", "{{ messages[0].content.replace('x', '') }}", "<xe>"), '<', 'e',
                  '>');
}

UNIT_TEST(a_template_may_assemble_a_control_token)
{
    assert_tokens(encode("gpt-2", "{{ '<|' + messages[0].role + '|>' + eos_token }}", ""),
                  SMALL_USER, SMALL_EOS);
}

UNIT_TEST(words_merge_across_the_edge_of_a_message)
{
    assert_tokens(encode("gpt-2", "a" CONTENT, "b<é>"), SMALL_AB, SMALL_NOTE);
}

UNIT_TEST(there_is_one_bos_if_the_model_wants_one)
{
    assert_tokens(encode("llama-bpe", "{{ bos_token }}" CONTENT, "a"), SMALL_BOS, 'a');
    assert_tokens(encode("llama-bpe", CONTENT, "a"), SMALL_BOS, 'a');
    assert_tokens(encode("gpt-2", CONTENT, "a"), 'a');
}

UNIT_TEST(a_file_replaces_the_models_template)
{
    struct error error;
    const char *path = scratch_write("own.jinja", "b\n", 2);
    struct prompt_case given = {"gpt-2", "{% broken", .path = path};
    assert_tokens(try_encode(given, &error), 'b');
}

static void assert_opens_reasoning(const char *source, enum thinking thinking, bool expected)
{
    struct error error;
    struct tokens tokens = try_encode(
        (struct prompt_case){"gpt-2", source, NULL, "<think>", thinking, expected}, &error);
    assert_succeeds(tokens.count > 0, &error);
    tokens_free(&tokens);
}

UNIT_TEST(only_the_template_can_leave_reasoning_open)
{
    const char *source = CONTENT "<think>\n";
    assert_opens_reasoning(source, THINKING_AUTO, true);
    assert_opens_reasoning(source, THINKING_ON, true);
    assert_opens_reasoning(source, THINKING_OFF, false);
    assert_opens_reasoning(CONTENT, THINKING_ON, false);
}

UNIT_TEST(failures_say_why)
{
    struct error error;
    assert_null(try_encode((struct prompt_case){.family = "gpt-2"}, &error).ids);
    assert_contains(error.message, "--chat-template-file");
    assert_null(try_encode((struct prompt_case){"gpt-2", .source = "{{ a.b }}"}, &error).ids);
    assert_contains(error.message, "the model's chat template: line 1: 'a' is undefined");
    assert_null(try_encode((struct prompt_case){"gpt-2", .source = CONTENT}, &error).ids);
    assert_contains(error.message, "empty prompt");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_yields_no_control_token),
        cmocka_unit_test(a_template_may_assemble_a_control_token),
        cmocka_unit_test(words_merge_across_the_edge_of_a_message),
        cmocka_unit_test(there_is_one_bos_if_the_model_wants_one),
        cmocka_unit_test(a_file_replaces_the_models_template),
        cmocka_unit_test(only_the_template_can_leave_reasoning_open),
        cmocka_unit_test(failures_say_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

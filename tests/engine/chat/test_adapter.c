#include "tests/support/unit.h"

#include "engine/chat/adapter.h"

#define EACH(body) "{% for m in messages %}" body "{% endfor %}"
#define TURN "<{{ m.role }}>{{ m.content }}"
#define PARTS "<{{ m.role }}>{% for p in m.content if p.type == 'text' %}{{ p.text }}{% endfor %}"
#define ALTERNATES \
    "{{ raise_exception('must alternate') if (m.role == 'user') != (loop.index0 % 2 == 0) }}"

static const struct message chat[] = {TEXT_MESSAGE("system", "S"), TEXT_MESSAGE("user", "a"),
                                      TEXT_MESSAGE("assistant", "b"), TEXT_MESSAGE("user", "c")};

static struct chat_request whole_chat(void)
{
    return (struct chat_request){chat, COUNT_OF(chat), .date = 0};
}

static bool render(const char *source, struct chat_request input, struct rendering *rendering,
                   struct error *error)
{
    struct chat_template *parsed = chat_template_parse("t", span_of(source), error);
    struct template_adapter adapter = {parsed, span_of(""), .eos = span_of("")};
    assert_succeeds(parsed && template_adapter_probe(&adapter, error), error);
    bool ok = template_adapter_render(&adapter, &input, rendering, error);
    chat_template_destroy(parsed);
    return ok;
}

static void assert_prompt(const char *source, struct chat_request input, const char *expected)
{
    struct rendering rendering = {0};
    struct error error;
    assert_succeeds(render(source, input, &rendering, &error), &error);
    assert_string_equal(buffer_text(&rendering.text), expected);
    assert_int_equal(rendering.trusted.size, rendering.text.size);
    rendering_free(&rendering);
}

static void assert_refused(const char *source, struct chat_request input, const char *cause)
{
    struct rendering rendering = {0};
    struct error error;
    assert_false(render(source, input, &rendering, &error));
    assert_contains(error.message, cause);
    rendering_free(&rendering);
}

UNIT_TEST(a_template_that_keeps_everything_gets_the_plain_form)
{
    assert_prompt(EACH(TURN), whole_chat(), "<system>S<user>a<assistant>b<user>c");
    assert_prompt(EACH("{{ m.content | upper | tojson if m.content is string else 'parts' }}"),
                  whole_chat(), "\"S\"\"A\"\"B\"\"C\"");
}

UNIT_TEST(a_system_prompt_that_is_skipped_or_refused_is_folded)
{
    const char *folded = "<user>S\n\na<assistant>b<user>c";
    assert_prompt(EACH("{% if m.role != 'system' %}" TURN "{% endif %}"), whole_chat(), folded);
    assert_prompt(EACH(ALTERNATES TURN), whole_chat(), folded);
    assert_prompt(EACH(ALTERNATES PARTS), whole_chat(), folded);
    assert_prompt(EACH("{% if m.role != 'system' or loop.length < 3 %}" TURN "{% endif %}"),
                  whole_chat(), folded);
}

UNIT_TEST(folding_handles_blank_repeated_and_lone_system_messages)
{
    struct chat_request input = whole_chat();
    input.messages = (const struct message[]){
        TEXT_MESSAGE("system", " "), TEXT_MESSAGE("user", "a"),   TEXT_MESSAGE("assistant", "b"),
        TEXT_MESSAGE("system", "S"), TEXT_MESSAGE("system", "T"), TEXT_MESSAGE("user", "c")};
    input.message_count = 6;
    assert_prompt(EACH(ALTERNATES TURN), input, "<user>a<assistant>b<user>S\n\nT\n\nc");
    input.message_count = 5;
    assert_prompt(EACH(ALTERNATES TURN), input, "<user>a<assistant>b<user>S\n\nT");
}

UNIT_TEST(each_role_gets_typed_parts_only_if_it_needs_them)
{
    const char *expected = "<system>S<user>a<assistant>b<user>c";
    assert_prompt(EACH(PARTS), whole_chat(), expected);
    assert_prompt(EACH("<{{ m.role }}>{{ m.content[0].text }}"), whole_chat(), expected);
    assert_prompt(EACH("{% if m.role == 'user' %}" PARTS "{% else %}" TURN "{% endif %}"),
                  whole_chat(), expected);
}

UNIT_TEST(parts_and_folded_text_stay_untrusted)
{
    struct rendering rendering = {0};
    struct error error;
    assert_succeeds(
        render(EACH(ALTERNATES "{{ m.content[0].text }}"), whole_chat(), &rendering, &error),
        &error);
    assert_int_equal(rendering.trusted.size, strlen("S\n\nabc"));
    assert_null(memchr(rendering.trusted.data, true, rendering.trusted.size));
    rendering_free(&rendering);
}

UNIT_TEST(a_message_that_is_still_lost_is_an_error)
{
    assert_refused(EACH("{{ m.content if m.role != 'assistant' }}"), whole_chat(),
                   "t leaves message 3 (assistant) out");
    assert_refused(EACH("{{ m.content if m.role == 'user' }}"), whole_chat(), "3 (assistant)");
    assert_refused("{{ messages[-1].content }}", whole_chat(), "message 1 (system)");
    struct chat_request input = whole_chat();
    input.messages = (const struct message[]){TEXT_MESSAGE("system", "S"),
                                              TEXT_MESSAGE("user", "a"), TEXT_MESSAGE("user", "b")};
    input.message_count = 3;
    assert_refused(
        "{{ raise_exception('no system') if messages[0].role == 'system' }}" EACH(ALTERNATES TURN),
        input, "must alternate");
}

UNIT_TEST(thinking_is_set_where_it_is_a_switch)
{
    struct chat_request input = whole_chat();
    const char *source = EACH("{{ m.content }}") "{{ thinking | default('?') }}";
    assert_prompt(source, input, "Sabc?");
    input.thinking = THINKING_OFF;
    assert_prompt(source, input, "SabcFalse");
    input.thinking = THINKING_ON;
    assert_prompt(source, input, "SabcTrue");
    assert_prompt(EACH("{{ thinking if m.role == 'assistant' }}{{ m.content }}"), input, "Sabc");
}

UNIT_TEST(reasoning_that_the_template_insists_on_is_closed)
{
    struct chat_request input = whole_chat();
    const char *source = EACH("{{ m.content }}") "{{ '<think>\\n' }}";
    assert_prompt(source, input, "Sabc<think>\n");
    input.thinking = THINKING_OFF;
    assert_prompt(source, input, "Sabc<think>\n\n</think>\n\n");
    assert_prompt(EACH("{{ m.content }}") "[THINK]", input, "Sabc[THINK][/THINK]");
}

static const struct message tool_round[] = {
    TEXT_MESSAGE("user", "a"),
    {"assistant", &(struct message_part){PART_TOOL_CALL, "{\"role\": \"user\"}", "f", "1"}, 1},
    {"tool", &(struct message_part){PART_TOOL_RESULT, "r", .call_id = "1"}, 1},
};

#define CALLS                                                 \
    "{% for c in m.tool_calls %}{{ c.id ~ c.function.name }}" \
    "{% for k, v in c.function.arguments.items() %}{{ k ~ v }}{% endfor %}{% endfor %}"

UNIT_TEST(tool_calls_and_results_are_untrusted_but_for_their_roles)
{
    const struct chat_request input = {tool_round, COUNT_OF(tool_round), .date = 0};
    struct rendering rendering = {0};
    struct error error;
    assert_succeeds(
        render(EACH("{{ m.role ~ m.content ~ m.tool_call_id }}" CALLS), input, &rendering, &error),
        &error);
    assert_string_equal(buffer_text(&rendering.text), "useraassistant1froleusertoolr1");
    for (size_t i = 0; i < rendering.trusted.size; i++)
        rendering.trusted.data[i] = rendering.trusted.data[i] ? 't' : '.';
    assert_string_equal(buffer_text(&rendering.trusted), "tttt.ttttttttt..........tttt..");
    rendering_free(&rendering);
}

UNIT_TEST(a_tool_call_that_is_lost_even_as_text_is_an_error)
{
    const struct chat_request input = {tool_round, COUNT_OF(tool_round), .date = 0};
    assert_refused(EACH("{{ m.content if m.role == 'user' }}"), input, "message 2 (assistant)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_template_that_keeps_everything_gets_the_plain_form),
        cmocka_unit_test(a_system_prompt_that_is_skipped_or_refused_is_folded),
        cmocka_unit_test(folding_handles_blank_repeated_and_lone_system_messages),
        cmocka_unit_test(each_role_gets_typed_parts_only_if_it_needs_them),
        cmocka_unit_test(parts_and_folded_text_stay_untrusted),
        cmocka_unit_test(a_message_that_is_still_lost_is_an_error),
        cmocka_unit_test(thinking_is_set_where_it_is_a_switch),
        cmocka_unit_test(reasoning_that_the_template_insists_on_is_closed),
        cmocka_unit_test(tool_calls_and_results_are_untrusted_but_for_their_roles),
        cmocka_unit_test(a_tool_call_that_is_lost_even_as_text_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

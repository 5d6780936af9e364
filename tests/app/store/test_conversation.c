#include "app/store/conversation.h"
#include "engine/chat/reply_parser.h"
#include "tests/support/unit.h"

static struct turn *add(struct conversation *conversation, struct turn *parent,
                        const char *question, const char *reply)
{
    struct turn *turn = conversation_add(conversation, parent);
    assert_non_null(turn);
    buffer_append_text(&turn->question.text, question);
    buffer_append_text(&turn->reply, reply);
    turn->layout = reply_parse(span_of(reply));
    conversation_go_to(conversation, turn);
    return turn;
}

static void assert_prompt(const struct conversation *conversation, const char *expected)
{
    struct buffer joined = {0};
    struct message_list messages =
        conversation_messages(conversation, conversation_last(conversation), "S", false);
    for (size_t i = 0; i < messages.count; i++)
        buffer_printf(&joined, "%c:%s ", messages.items[i].role[0],
                      messages.items[i].parts[0].text);
    assert_string_equal(buffer_text(&joined), expected);
    buffer_free(&joined);
    message_list_free(&messages);
}

UNIT_TEST(a_prompt_holds_the_current_branch_without_its_reasoning)
{
    struct conversation conversation = {0};
    struct turn *first = add(&conversation, NULL, "a", "<think>hm</think>\nA");
    struct turn *deep = add(&conversation, add(&conversation, first, "b", "B"), "c", "C");
    add(&conversation, first, "d", "");
    assert_prompt(&conversation, "s:S u:a a:A u:d ");
    assert_int_equal(conversation_shared(&conversation, deep), 1);
    conversation_go_to(&conversation, deep);
    assert_prompt(&conversation, "s:S u:a a:A u:b a:B u:c ");
    assert_ptr_equal(turn_latest_leaf(first), deep);
    conversation_free(&conversation);
}

UNIT_TEST(forgotten_turns_leave_the_prompt_and_the_system_prompt_stays)
{
    struct conversation conversation = {0};
    struct turn *second = add(&conversation, add(&conversation, NULL, "a", "A"), "b", "B");
    struct turn *last = add(&conversation, second, "c", "");
    last->truncated_turns = 1;
    assert_prompt(&conversation, "s:S u:b a:B u:c ");
    last->truncated_turns = 2;
    assert_prompt(&conversation, "s:S u:c ");
    conversation_free(&conversation);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_prompt_holds_the_current_branch_without_its_reasoning),
        cmocka_unit_test(forgotten_turns_leave_the_prompt_and_the_system_prompt_stays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

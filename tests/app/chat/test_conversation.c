#include "app/chat/conversation.h"
#include "tests/support/unit.h"

static void put(struct conversation *conversation, size_t position, const char *question,
                const char *reply)
{
    struct exchange exchange = {0};
    buffer_append_text(&exchange.question, question);
    buffer_append_text(&exchange.reply, reply);
    assert_true(conversation_put(conversation, position, &exchange));
    assert_null(exchange.question.data);
}

static void assert_asks(const struct conversation *conversation, size_t position,
                        const char *expected)
{
    size_t count = 0;
    struct message *messages = conversation_messages(conversation, position, "next", &count);
    struct buffer text = {0};
    for (size_t i = 0; i < count; i++)
        buffer_printf(&text, "%s:%s ", messages[i].role, messages[i].content);
    assert_string_equal(buffer_text(&text), expected);
    buffer_free(&text);
    free(messages);
}

UNIT_TEST(messages_alternate_after_the_system_prompt)
{
    struct conversation conversation = {0};
    assert_null(conversation_last(&conversation));
    assert_asks(&conversation, 0, "user:next ");
    put(&conversation, 0, "q1", "a1");
    put(&conversation, 1, "q2", "");
    buffer_append_text(&conversation.system, "rules");
    assert_asks(&conversation, 2,
                "system:rules user:q1 assistant:a1 user:q2 assistant: user:next ");
    conversation_free(&conversation);
}

UNIT_TEST(asking_from_earlier_changes_nothing_until_the_reply_is_put)
{
    struct conversation conversation = {0};
    put(&conversation, 0, "q1", "a1");
    put(&conversation, 1, "q2", "a2");
    assert_asks(&conversation, 1, "user:q1 assistant:a1 user:next ");
    assert_string_equal(conversation_last(&conversation)->reply.data, "a2");

    put(&conversation, 1, "q2", "again");
    assert_int_equal(conversation.count, 2);
    assert_string_equal(conversation_last(&conversation)->reply.data, "again");

    conversation_truncate(&conversation, 1);
    assert_string_equal(conversation_last(&conversation)->reply.data, "a1");
    conversation_free(&conversation);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_alternate_after_the_system_prompt),
        cmocka_unit_test(asking_from_earlier_changes_nothing_until_the_reply_is_put),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

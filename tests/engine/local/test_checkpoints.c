/* A chat on a model with a window prefills only what is new, though its replies are longer than
 * the ring can undo and come back changed. */
#include <fcntl.h>
#include <unistd.h>

#include "tests/support/client.h"
#include "tests/support/scratch.h"
#include "tests/support/unit.h"

enum {
    TURNS = 10,
    SYSTEM_SIZE = 300,
    REPLY_SIZE = 280, /* the ring has 256 positions */
    MARKUP_MAX = 48,  /* the tokens of one turn's template and question */
    CONTEXT = 4096,
};

static char system_prompt[SYSTEM_SIZE + 1], answer[REPLY_SIZE + 1];
static struct message messages[1 + 2 * TURNS];
static struct engine_config config;

static struct engine_request turn(size_t number)
{
    return (struct engine_request){messages, 2 * number, .sampling = SAMPLING_DEFAULTS,
                                   .forced_text = answer + 1, .max_tokens = 6};
}

static struct engine_request retry(size_t number)
{
    struct engine_request request = turn(number);
    request.forced_text = answer + 2;
    return request;
}

static void set_message(size_t index, const char *role, const char *text)
{
    static struct message_part parts[COUNT_OF(messages)];
    parts[index].text = text;
    messages[index] = (struct message){role, &parts[index], 1};
}

static int start(void **state)
{
    (void)state;
    for (size_t i = 0; i < SYSTEM_SIZE; i++)
        system_prompt[i] = (char)('a' + i * i % 23);
    memcpy(answer, system_prompt + 3, REPLY_SIZE);
    set_message(0, "system", system_prompt);
    for (size_t i = 0; i < TURNS; i++) {
        set_message(1 + 2 * i, "user", "why?");
        set_message(2 + 2 * i, "assistant", answer);
    }
    const struct tiny_model_options model = {.window = 32, .context = CONTEXT};
    config = (struct engine_config){client_write_model("tiny.gguf", model), .batch = 64};
    return 0;
}

static struct heard expect_prefill(struct engine *engine, struct engine_request request,
                                   size_t least, size_t most)
{
    struct heard heard = client_ask(engine, request);
    assert_in_range(heard.prompt_tokens - heard.reused_tokens, least, most);
    return heard;
}

/* With a batch this large, the cache keeps every position. */
static void assert_right(const struct heard *heard, struct engine_request request)
{
    struct engine *engine =
        client_open((struct engine_config){config.model_path, .batch = CONTEXT});
    request.saved_cache = NULL;
    struct heard expected = client_ask(engine, request);
    assert_same_reply(heard, &expected);
    engine_close(engine);
}

UNIT_TEST(no_turn_retry_or_edit_reads_the_conversation_again)
{
    struct engine *engine = client_open(config);
    client_ask(engine, turn(1));
    for (size_t number = 2; number <= TURNS; number++) {
        expect_prefill(engine, turn(number), REPLY_SIZE, REPLY_SIZE + MARKUP_MAX);
        expect_prefill(engine, retry(number), 1, 1);
    }
    set_message(2 * TURNS - 1, "user", "how?");
    struct heard edited = expect_prefill(engine, turn(TURNS), REPLY_SIZE, REPLY_SIZE + MARKUP_MAX);
    assert_right(&edited, turn(TURNS));
    set_message(1, "user", "who?");
    expect_prefill(engine, turn(1), 1, MARKUP_MAX);
    engine_close(engine);
}

UNIT_TEST(a_template_may_rewrite_the_end_of_the_prompt)
{
    const char template[] =
        "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}assistant: (go on) ";
    struct engine_config rewriting = config;
    rewriting.template_path = scratch_write("rewrites.jinja", template, strlen(template));
    struct engine *engine = client_open(rewriting);
    client_ask(engine, turn(2));
    expect_prefill(engine, retry(2), 1, MARKUP_MAX);
    expect_prefill(engine, turn(3), REPLY_SIZE, REPLY_SIZE + MARKUP_MAX);
    engine_close(engine);
}

static void resume(size_t number, uint64_t limit, size_t least, size_t most)
{
    struct engine_request request = turn(number);
    request.saved_cache = scratch_path("chat.kv");
    request.saved_cache_limit = limit;
    struct engine *engine = client_open(config);
    struct heard heard = expect_prefill(engine, request, least, most);
    engine_close(engine);
    assert_right(&heard, request);
}

UNIT_TEST(a_saved_cache_has_the_checkpoints)
{
    resume(2, 0, SYSTEM_SIZE + REPLY_SIZE, CONTEXT);
    resume(2, 0, 1, 1);
    resume(3, 0, REPLY_SIZE, REPLY_SIZE + MARKUP_MAX);
    set_message(5, "user", "when?");
    resume(3, 0, REPLY_SIZE, REPLY_SIZE + MARKUP_MAX);

    /* This limit leaves three chunks, which reach the second question but not the third. */
    resume(3, 550000, 1, 1);
    resume(3, 0, REPLY_SIZE, REPLY_SIZE + MARKUP_MAX);

    /* This byte is in the first checkpoint. */
    int file = open(scratch_path("chat.kv"), O_WRONLY);
    assert_int_equal(pwrite(file, "\xFF", 1, 2001), 1);
    close(file);
    resume(3, 0, SYSTEM_SIZE + 2 * REPLY_SIZE, CONTEXT);
    resume(3, 0, 1, 1);
}

UNIT_TEST(a_draft_model_with_a_ring_changes_no_reply)
{
    struct engine_config drafting = config;
    drafting.draft_path =
        client_write_model("draft.gguf", (struct tiny_model_options){.window = 16, .type = "Q4_0"});
    struct engine *engine = client_open(drafting);
    for (size_t i = 0; i < 3; i++) {
        struct engine_request request = turn(1 + (i > 0));
        request.max_tokens = 40;
        struct heard heard = client_ask(engine, request);
        assert_right(&heard, request);
    }
    engine_close(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_turn_retry_or_edit_reads_the_conversation_again),
        cmocka_unit_test(a_template_may_rewrite_the_end_of_the_prompt),
        cmocka_unit_test(a_saved_cache_has_the_checkpoints),
        cmocka_unit_test(a_draft_model_with_a_ring_changes_no_reply),
    };
    return cmocka_run_group_tests(tests, start, NULL);
}

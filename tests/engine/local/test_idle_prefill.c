/* An idle prefill leaves little for the request, and changes neither its reply nor what is saved.
 */
#include <stdio.h>
#include <unistd.h>

#include "engine/base/file.h"
#include "tests/support/client.h"
#include "tests/support/family_model.h"
#include "tests/support/scratch.h"
#include "tests/support/unit.h"

enum {
    TURNS = 5,
    LONG_SIZE = 280, /* more than a ring can undo; a token is a byte */
    MARKUP_MAX = 48, /* the tokens of one turn's template and question */
    LEFT_MAX = 16,
};

static struct engine_config plain, ring, qwen, lfm, gemma;
static struct engine_config *const configs[] = {&plain, &ring, &qwen, &lfm, &gemma};
static char answer[LONG_SIZE + 1], reply[sizeof answer + 16], text[sizeof answer + 16];
static struct message messages[2 * TURNS];
static struct message_part parts[COUNT_OF(messages)];

static int start(void **state)
{
    (void)state;
    plain.model_path = client_write_model("plain.gguf", (struct tiny_model_options){0});
    ring.model_path = client_write_model("ring.gguf", (struct tiny_model_options){.window = 32});
    plain.draft_path = ring.model_path;
    ring.key_type = ring.value_type = CACHE_Q8_0;
    qwen.model_path = family_model_write(FAMILY_QWEN35);
    lfm.model_path = family_model_write(FAMILY_LFM2);
    gemma.model_path = family_model_write(FAMILY_GEMMA4);
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        configs[i]->batch = 64;
        configs[i]->threads = 1;
    }
    for (size_t i = 0; i < LONG_SIZE; i++)
        answer[i] = (char)('d' + i * i % 19);
    snprintf(reply, sizeof reply, "hmm</think>%s", answer);
    return 0;
}

/* Each answer goes back without the reasoning that came before it. */
static struct engine_request turn(size_t number, const char *question)
{
    for (size_t i = 0; i < COUNT_OF(messages); i++) {
        parts[i].text = i % 2 ? answer : i == 2 * number - 2 ? question : "why?";
        messages[i] = (struct message){i % 2 ? "assistant" : "user", &parts[i], 1};
    }
    return (struct engine_request){messages, 2 * number - 1, .sampling = SAMPLING_DEFAULTS,
                                   .max_tokens = 6};
}

static struct engine *open_after(struct engine_config config, size_t turns)
{
    struct engine *engine = client_open(config);
    for (size_t number = 1; number <= turns; number++) {
        struct engine_request request = turn(number, "why?");
        request.forced_text = reply;
        client_ask(engine, request);
    }
    return engine;
}

static uint64_t type(struct engine *engine, struct engine_request request)
{
    uint64_t id = engine_prefill(engine, &request,
                                 strlen(request.messages[request.message_count - 1].parts->text));
    assert_int_not_equal(id, 0);
    return id;
}

static enum engine_stop await(struct engine *engine, uint64_t id)
{
    struct engine_event event;
    do
        event = client_next_event(engine);
    while (event.kind != EVENT_DONE || event.request != id);
    return event.done.stop;
}

static void type_and_pause(struct engine *engine, struct engine_request request)
{
    assert_int_equal(await(engine, type(engine, request)), STOP_MAX_TOKENS);
}

/* The reply is also that of an engine with an empty cache. */
static void expect_prefill(struct engine *engine, const struct engine_config *config,
                           struct engine_request request, size_t most)
{
    struct heard heard = client_ask(engine, request);
    assert_in_range(heard.prompt_tokens - heard.reused_tokens, 1, most);
    struct engine *fresh = client_open(*config);
    struct heard expected = client_ask(fresh, request);
    assert_same_reply(&heard, &expected);
    engine_close(fresh);
}

static const char *edited(const char *opening, int size)
{
    snprintf(text, sizeof text, "%s%.*s", opening, size, answer);
    return text;
}

UNIT_TEST(a_message_that_was_typed_and_edited_leaves_little)
{
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        const struct engine_config *config = configs[i];
        struct engine *engine = open_after(*config, 1);
        type_and_pause(engine, turn(2, ""));
        type_and_pause(engine, turn(2, edited("so ", 40)));
        type_and_pause(engine, turn(2, edited("so ", LONG_SIZE)));
        type_and_pause(engine, turn(2, edited("no ", 100)));
        expect_prefill(engine, config, turn(2, text), config == &plain ? 1 : LEFT_MAX);

        type_and_pause(engine, turn(2, edited("or ", LONG_SIZE)));
        expect_prefill(engine, config, turn(2, "how?"), MARKUP_MAX); /* and not the answer again */
        engine_close(engine);
    }
}

UNIT_TEST(an_erased_message_costs_neither_retry_nor_edit_its_checkpoint)
{
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        const struct engine_config *config = configs[i];
        struct engine *engine = open_after(*config, TURNS - 1);
        struct engine_request next = turn(TURNS, edited("", LONG_SIZE));
        next.forks[0] = 2;
        type_and_pause(engine, next);
        struct heard retried = client_ask(engine, turn(TURNS - 1, "why?"));
        assert_in_range(retried.prompt_tokens - retried.reused_tokens, 1, LEFT_MAX);
        struct heard changed = client_ask(engine, turn(TURNS - 1, "how?"));
        assert_in_range(changed.prompt_tokens - changed.reused_tokens, 1, LONG_SIZE + MARKUP_MAX);
        engine_close(engine);
    }
}

UNIT_TEST(a_schemas_instruction_is_prefilled_too)
{
    const struct engine_config *recurrent = &qwen;
    struct engine *engine = open_after(*recurrent, 1);
    struct engine_request request = turn(2, "a list");
    request.format = (struct response_format){RESPONSE_REGEX, "[a-z]+"};
    type_and_pause(engine, request);
    expect_prefill(engine, recurrent, request, LEFT_MAX);
    engine_close(engine);
}

static void save_after(struct engine_config config, const char *erased, struct buffer *saved)
{
    struct error error;
    const char *path = scratch_path("chat.kv");
    config.draft_path = NULL;
    config.drafting = DRAFT_OFF;
    struct engine *engine = client_open(config);
    unlink(path);
    struct engine_request request = turn(1, erased);
    request.saved_cache = path;
    if (*erased)
        type_and_pause(engine, request);
    assert_int_not_equal(access(path, F_OK), 0);
    parts[0].text = "hi";
    client_ask(engine, request);
    engine_close(engine);
    assert_succeeds(file_read(path, saved, &error), &error);
}

UNIT_TEST(a_saved_cache_has_no_trace_of_erased_text)
{
    for (size_t i = 0; i < 2 * COUNT_OF(configs); i++) {
        SCOPED_BUFFER with = {0}, without = {0};
        save_after(*configs[i / 2], edited("hi, ", i % 2 ? LONG_SIZE : 40), &with);
        save_after(*configs[i / 2], "", &without);
        assert_int_equal(with.size, without.size);
        assert_true(memcmp(with.data, without.data, with.size) == 0);
    }
}

UNIT_TEST(a_request_goes_before_every_prefill_and_none_starts_beside_it)
{
    struct engine *engine = client_open(plain);
    type(engine, turn(TURNS, "a"));
    type(engine, turn(TURNS, "ab"));
    uint64_t queued = type(engine, turn(TURNS, "abc"));
    struct engine_request request = turn(1, "why?");
    uint64_t sent = client_submit(engine, request);
    assert_int_equal(engine_prefill(engine, &request, 0), 0);
    assert_int_equal(await(engine, queued), STOP_CANCELLED);
    assert_int_equal(await(engine, sent), STOP_MAX_TOKENS);
    expect_prefill(engine, &plain, request, 1);
    engine_close(engine);
}

UNIT_TEST(the_profile_counts_only_the_work_of_replies)
{
    struct engine *engine = client_open(plain);
    type_and_pause(engine, turn(1, "why?"));
    client_ask(engine, turn(1, "why?"));
    type_and_pause(engine, turn(2, "how?"));
    struct profile_view *view = profile_view_take(engine_profile(engine), PROFILE_WHOLE_RUN);
    assert_int_equal(view->tokens.replies, 1);
    assert_int_equal(view->tokens.prompt_tokens - view->tokens.reused_tokens, 1);
    assert_int_equal(view->phases[PHASE_PREFILL].tokens, 1);
    assert_int_equal(profile_find_row(&view->phases[PHASE_PREFILL], "embed")->calls, 1);
    profile_view_destroy(view);
    engine_close(engine);
}

UNIT_TEST(a_message_that_does_not_fit_leaves_the_cache_alone)
{
    struct engine_config small = plain;
    small.context = LONG_SIZE;
    struct engine *engine = client_open(small);
    client_ask(engine, turn(1, "why?"));
    assert_int_equal(await(engine, type(engine, turn(1, answer))), STOP_PROMPT_TOO_LONG);
    expect_prefill(engine, &small, turn(1, "why?"), 1);
    engine_close(engine);
}

UNIT_TEST(a_model_whose_logits_depend_on_the_batch_gets_none)
{
    const struct tiny_model_options floats = {.type = "F16"};
    struct engine *engine =
        client_open((struct engine_config){.model_path = client_write_model("f16.gguf", floats)});
    struct engine_request request = turn(1, "why?");
    assert_int_equal(engine_prefill(engine, &request, 0), 0);
    engine_close(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_that_was_typed_and_edited_leaves_little),
        cmocka_unit_test(an_erased_message_costs_neither_retry_nor_edit_its_checkpoint),
        cmocka_unit_test(a_schemas_instruction_is_prefilled_too),
        cmocka_unit_test(a_saved_cache_has_no_trace_of_erased_text),
        cmocka_unit_test(a_request_goes_before_every_prefill_and_none_starts_beside_it),
        cmocka_unit_test(the_profile_counts_only_the_work_of_replies),
        cmocka_unit_test(a_message_that_does_not_fit_leaves_the_cache_alone),
        cmocka_unit_test(a_model_whose_logits_depend_on_the_batch_gets_none),
    };
    return cmocka_run_group_tests(tests, start, NULL);
}

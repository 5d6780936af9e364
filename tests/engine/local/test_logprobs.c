/* Log-probabilities of prompts and replies, through the whole engine. */
#include <math.h>

#include "engine/bench/perplexity.h"
#include "tests/support/client.h"
#include "tests/support/family_model.h"
#include "tests/support/unit.h"

enum { LENGTH = 300, EVENTS_MAX = LENGTH + 20 };

struct scored {
    struct engine_logprobs events[EVENTS_MAX];
    size_t count, reused, reply_tokens;
    enum engine_stop stop;
    struct error error;
};

static void score_all(struct engine *engine, const struct engine_request *requests, size_t count,
                      struct scored *results)
{
    uint64_t first = 0;
    memset(results, 0, count * sizeof *results);
    for (size_t i = 0; i < count; i++)
        first = client_submit(engine, requests[i]) - i;
    while (count > 0) {
        const struct engine_event event = client_next_event(engine);
        struct scored *result = &results[event.request - first];
        if (event.kind == EVENT_LOGPROBS) {
            assert_true(result->count < EVENTS_MAX);
            result->events[result->count++] = event.logprobs;
        } else if (event.kind == EVENT_DONE) {
            result->reused = event.reused_tokens;
            result->reply_tokens = event.reply_tokens;
            result->stop = event.done.stop;
            result->error = event.done.error;
            count--;
        }
    }
}

/* It lasts until the next call. */
static const struct scored *score(struct engine *engine, struct engine_request request)
{
    static struct scored result;
    score_all(engine, &request, 1, &result);
    return &result;
}

/* Prompts of different variants share their first `shared` tokens. */
static struct engine_request scoring(size_t variant, size_t shared)
{
    static int32_t ids[4][LENGTH];
    for (size_t i = 0; i < LENGTH; i++)
        ids[variant][i] = (int32_t)('a' + (i * i + (i >= shared) * variant) % 23);
    return (struct engine_request){.prompt_ids = ids[variant],
                                   .prompt_id_count = LENGTH,
                                   .sampling = SAMPLING_DEFAULTS,
                                   .max_tokens = 1,
                                   .logprobs = true,
                                   .echo = true,
                                   .top_logprobs = TOP_LOGPROBS_MAX};
}

static const char *random_model(void)
{
    return client_write_model("random.gguf", (struct tiny_model_options){0});
}

UNIT_TEST(a_prompts_scores_are_those_of_perplexity)
{
    struct engine_request request = scoring(0, 0);
    request.max_tokens = 0;
    const struct engine_config config = {random_model(), .threads = 2, .context = LENGTH};
    struct error error;
    struct runner *runner = runner_open(&config, PERPLEXITY_LOGIT_ROWS, &error);
    struct perplexity expected = {0};
    assert_succeeds(
        runner && perplexity_add_chunk(&expected, runner, request.prompt_ids, TOKEN_NONE, &error),
        &error);
    runner_close(runner);

    struct engine *engine = client_open(config);
    const struct scored *result = score(engine, request);
    assert_true(result->stop == STOP_MAX_TOKENS && result->count == LENGTH);
    double log_loss = 0;
    for (size_t i = 0; i < LENGTH; i++) {
        const struct engine_logprobs *event = &result->events[i];
        assert_true(event->in_prompt && event->is_scored == (i > 0) && event->text_offset == i);
        assert_int_equal(event->chosen.id, request.prompt_ids[i]);
        assert_int_equal(event->top_count, i > 0 ? TOP_LOGPROBS_MAX : 0);
        for (size_t j = 0; j < event->top_count; j++) {
            assert_true(j == 0 || event->top[j].logprob <= event->top[j - 1].logprob);
            assert_true(event->top[j].id != event->chosen.id ||
                        event->top[j].logprob == event->chosen.logprob);
        }
        log_loss -= i >= LENGTH - expected.predictions ? event->chosen.logprob : 0;
    }
    assert_true(fabs(log_loss / expected.log_loss - 1) < 1e-6);
    engine_close(engine);
}

static void assert_same_scores(const struct scored *a, const struct scored *b)
{
    assert_true(a->count == LENGTH + 1 && b->count == a->count);
    for (size_t i = 0; i < a->count; i++) {
        const struct engine_logprobs *x = &a->events[i], *y = &b->events[i];
        assert_true(x->chosen.id == y->chosen.id && x->chosen.logprob == y->chosen.logprob);
        for (size_t j = 0; j < TOP_LOGPROBS_MAX; j++)
            assert_true(x->top[j].id == y->top[j].id && x->top[j].logprob == y->top[j].logprob);
    }
}

UNIT_TEST(reuse_and_load_change_no_score)
{
    const size_t shared = 270;
    const char *const models[] = {random_model(), family_model_write(FAMILY_QWEN35)};
    for (size_t model = 0; model < COUNT_OF(models); model++) {
        struct engine_config config = {models[model], .context = 512, .serving = true};
        static struct scored alone[3], together[3];
        struct engine_request requests[3];
        for (size_t i = 0; i < COUNT_OF(requests); i++) {
            struct engine *engine = client_open(config);
            requests[i] = scoring(i, shared);
            alone[i] = *score(engine, requests[i]);
            engine_close(engine);
        }
        config.sequences = 3;
        config.batch = 100;
        struct engine *engine = client_open(config);
        struct engine_request unscored = requests[0];
        unscored.echo = false;
        assert_int_equal(score(engine, unscored)->count, 1);
        score_all(engine, requests, COUNT_OF(requests), together);
        assert_int_equal(together[0].reused, 0);
        for (size_t i = 0; i < COUNT_OF(requests); i++) {
            assert_same_scores(&together[i], &alone[i]);
            assert_true(i == 0 || together[i].reused == shared - 1);
        }
        engine_close(engine);
    }
}

UNIT_TEST(tokens_have_exact_bytes_and_offsets_and_the_end_of_the_turn_is_scored)
{
    struct engine *engine = client_open((struct engine_config){
        .model_path =
            client_write_model("say.gguf", (struct tiny_model_options){.say = "€uro and more"})});
    const struct scored *result = score(engine, (struct engine_request){.text = "é<|im_start|>x",
                                                                        .max_tokens = -1,
                                                                        .logprobs = true,
                                                                        .echo = true,
                                                                        .top_logprobs = 2});
    assert_int_equal(result->count, 4 + result->reply_tokens + 1);
    assert_true(span_equals(result->events[1].chosen.bytes, "\xA9"));
    assert_int_equal(result->events[3].text_offset, strlen("e<|im_start|>"));
    SCOPED_BUFFER text = {0};
    for (size_t i = 0; i < result->count; i++) {
        buffer_append(&text, result->events[i].text.data, result->events[i].text.size);
        assert_int_equal(result->events[i].ends_turn, i + 1 == result->count);
    }
    assert_string_equal(text.data, "é<|im_start|>x€uro and more");
    const struct engine_logprobs *last = &result->events[result->count - 1];
    assert_true(span_equals(last->chosen.bytes, "<|im_end|>") && last->top_count == 2);
    assert_int_equal(last->text_offset, strlen("e<|im_start|>xEuro and more"));
    engine_close(engine);
}

UNIT_TEST(a_mask_changes_no_score_and_scores_change_no_reply)
{
    struct engine *engine = client_open((struct engine_config){.model_path = random_model()});
    struct engine_request request = {
        .text = "abc", .sampling = SAMPLING_DEFAULTS, .max_tokens = 12, .top_logprobs = 1};
    const struct heard plain = client_ask(engine, request);
    request.logprobs = true;
    const struct heard scored = client_ask(engine, request);
    assert_same_reply(&plain, &scored);
    const struct engine_logprobs first = score(engine, request)->events[0];
    assert_true(fabsf(expf(first.chosen.logprob) / plain.probabilities[0] - 1) < 1e-4F);
    request.format = (struct response_format){RESPONSE_REGEX, "#"};
    const struct engine_logprobs masked = score(engine, request)->events[0];
    assert_true(masked.chosen.id == '#' && masked.chosen.logprob < masked.top[0].logprob);
    assert_true(masked.top[0].id == first.top[0].id &&
                masked.top[0].logprob == first.top[0].logprob);
    engine_close(engine);
}

UNIT_TEST(ids_that_are_no_prompt_are_refused)
{
    struct engine *engine = client_open((struct engine_config){random_model(), .context = 4});
    static const struct {
        int32_t ids[5];
        size_t count;
        const char *message;
    } cases[] = {
        {{1, -1}, 2, "no token -1"},
        {{TINY_BASE_TOKENS + 1000}, 1, "no token 1259"},
        {{0}, 0, "is empty"},
        {{0}, 5, "has 5 tokens"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct engine_request request = scoring(0, 0);
        request.prompt_ids = cases[i].ids;
        request.prompt_id_count = cases[i].count;
        const struct scored *result = score(engine, request);
        assert_int_equal(result->count, 0);
        assert_contains(result->error.message, cases[i].message);
    }
    engine_close(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_prompts_scores_are_those_of_perplexity),
        cmocka_unit_test(reuse_and_load_change_no_score),
        cmocka_unit_test(tokens_have_exact_bytes_and_offsets_and_the_end_of_the_turn_is_scored),
        cmocka_unit_test(a_mask_changes_no_score_and_scores_change_no_reply),
        cmocka_unit_test(ids_that_are_no_prompt_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

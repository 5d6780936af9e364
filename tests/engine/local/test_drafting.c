/* Drafting changes no byte of any reply, and drafts really are accepted and refused. How much is
 * drafted depends on timing, but a new engine always tries before it has measured. */
#include "engine/profile/snapshot.h"
#include "tests/support/client.h"
#include "tests/support/unit.h"

enum { CONTEXT = 330 };

static const char *random_model, *coarse_model;

struct tally {
    uint64_t accepted, refused;
};

static int write_models(void **state)
{
    (void)state;
    random_model = client_write_model("random.gguf", (struct tiny_model_options){0});
    coarse_model = client_write_model("coarse.gguf", (struct tiny_model_options){.type = "Q4_0"});
    return 0;
}

static struct engine_request asking(uint64_t seed, float temperature, int64_t max_tokens)
{
    struct engine_request request = {.text = "abcabcabcabc",
                                     .sampling = SAMPLING_DEFAULTS,
                                     .seed = seed,
                                     .max_tokens = max_tokens};
    request.sampling.temperature = temperature;
    return request;
}

/* A penalty under one makes random weights repeat themselves, so that some drafts are accepted. */
static struct engine_request repetitive(uint64_t seed, float temperature, int64_t max_tokens)
{
    struct engine_request request = asking(seed, temperature, max_tokens);
    request.sampling.repeat_penalty = 0.02F;
    return request;
}

/* Asks twice, so that what the first reply leaves in the cache is tested too. */
static struct tally compare(struct engine_config config, const struct engine_request *requests,
                            size_t count, struct heard *plain)
{
    static struct heard drafted[4];
    struct engine *engine = client_open((struct engine_config){
        config.model_path, .context = config.context, .drafting = DRAFT_OFF});
    client_ask_all(engine, requests, count, plain);
    engine_close(engine);

    uint64_t decoded = 0;
    engine = client_open(config);
    for (int round = 0; round < 2; round++) {
        client_ask_all(engine, requests, count, drafted);
        for (size_t i = 0; i < count; i++) {
            assert_same_reply(&plain[i], &drafted[i]);
            decoded += drafted[i].count - (drafted[i].stop != STOP_END_OF_TURN);
        }
    }
    struct profile_view *view = profile_view_take(engine_profile(engine), PROFILE_WHOLE_RUN);
    struct tally tally = {view->tokens.accepted, view->tokens.drafted - view->tokens.accepted};
    assert_int_equal(view->phases[PHASE_DECODE].tokens, decoded);
    profile_view_destroy(view);
    engine_close(engine);
    return tally;
}

UNIT_TEST(no_seed_temperature_or_source_of_drafts_changes_a_reply)
{
    struct tally total = {0};
    for (uint64_t seed = 0; seed < 8; seed++) {
        const struct engine_request request = repetitive(seed, 0.3F * (float)seed, 60);
        const struct engine_config config = {random_model,
                                             .draft_path = seed % 2 ? coarse_model : NULL};
        struct heard plain;
        struct tally tally = compare(config, &request, 1, &plain);
        total.accepted += tally.accepted;
        total.refused += tally.refused;
    }
    assert_true(total.accepted > 0 && total.refused > 0);
}

UNIT_TEST(drafts_stop_at_the_limit_and_at_the_end_of_the_context)
{
    const struct tiny_model_options endless = {.say = "round and about ", .loop = true};
    const struct engine_config config = {client_write_model("loop.gguf", endless),
                                         .context = CONTEXT};
    struct heard plain[3];
    const struct engine_request requests[] = {asking(0, 0, 41), asking(1, 1, 42), asking(2, 1, -1)};
    struct tally tally = compare(config, requests, COUNT_OF(requests), plain);
    assert_true(plain[0].count == 41 && plain[1].stop == STOP_MAX_TOKENS);
    assert_int_equal(plain[2].stop, STOP_CONTEXT_FULL);
    assert_true(tally.accepted > 0 && tally.refused == 0);
}

UNIT_TEST(a_draft_does_not_run_past_the_end_of_the_turn)
{
    const struct tiny_model_options saying = {.say = "once upon a time there was a long reply"};
    const struct engine_config config = {client_write_model("says.gguf", saying), .threads = 2};
    struct engine *engine = client_open(config);
    struct heard said = client_ask(engine, asking(0, 0, -1));
    engine_close(engine);

    /* The reply is begun with all of itself, something else, and its first tokens. */
    int32_t forced[2 * HEARD_TOKENS_MAX];
    memcpy(forced, said.ids, sizeof said.ids);
    forced[said.count] = forced[said.count + 1] = '#';
    memcpy(forced + said.count + 2, said.ids, 3 * sizeof *forced);
    struct engine_request request = asking(0, 0, -1);
    request.forced = forced;
    request.forced_count = said.count + 5;
    engine = client_open(config);
    struct heard again = client_ask(engine, request);
    assert_true(again.count == 2 * said.count + 2 && again.stop == STOP_END_OF_TURN);
    struct profile_view *view = profile_view_take(engine_profile(engine), PROFILE_WHOLE_RUN);
    assert_true(view->tokens.accepted > 0);
    profile_view_destroy(view);
    engine_close(engine);
}

UNIT_TEST(several_replies_draft_in_one_batch)
{
    struct heard plain[4];
    const struct engine_request requests[] = {repetitive(0, 0, 60), repetitive(1, 2, 50),
                                              asking(2, 0.8F, 9), repetitive(3, 1, 33)};
    const struct engine_config config = {random_model, .draft_path = coarse_model, .sequences = 3};
    struct tally tally = compare(config, requests, COUNT_OF(requests), plain);
    assert_true(tally.accepted > 0);
}

UNIT_TEST(a_cancel_while_drafting_leaves_the_next_reply_sound)
{
    struct engine_config config = {random_model, .drafting = DRAFT_OFF};
    struct engine *engine = client_open(config);
    const struct heard plain = client_ask(engine, repetitive(5, 1, 40));
    engine_close(engine);
    engine = client_open((struct engine_config){random_model, .draft_path = coarse_model});
    for (size_t after = 2; after < 12; after += 3) {
        uint64_t id = client_submit(engine, repetitive(5, 1, 400));
        for (struct engine_event event; (event = client_next_event(engine)).kind != EVENT_DONE;) {
            if (event.reply_tokens >= after)
                engine_cancel(engine, id);
        }
        const struct heard next = client_ask(engine, repetitive(5, 1, 40));
        assert_same_reply(&plain, &next);
    }
    engine_close(engine);
}

UNIT_TEST(a_model_that_cannot_draft_or_be_drafted_for_is_refused)
{
    struct error error;
    const char *other =
        client_write_model("other.gguf", (struct tiny_model_options){.say = "other"});
    assert_null(engine_open(&(struct engine_config){random_model, .draft_path = other}, &error));
    assert_contains(error.message, "vocabularies differ");
    const char *floats = client_write_model("f16.gguf", (struct tiny_model_options){.type = "F16"});
    assert_null(engine_open(&(struct engine_config){floats, .draft_path = random_model}, &error));
    assert_contains(error.message, "not quantized");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_seed_temperature_or_source_of_drafts_changes_a_reply),
        cmocka_unit_test(drafts_stop_at_the_limit_and_at_the_end_of_the_context),
        cmocka_unit_test(a_draft_does_not_run_past_the_end_of_the_turn),
        cmocka_unit_test(several_replies_draft_in_one_batch),
        cmocka_unit_test(a_cancel_while_drafting_leaves_the_next_reply_sound),
        cmocka_unit_test(a_model_that_cannot_draft_or_be_drafted_for_is_refused),
    };
    return cmocka_run_group_tests(tests, write_models, NULL);
}

/* What goes into each batch, and that none of it changes a reply. */
#include <stdio.h>

#include "engine/local/local.h"
#include "engine/profile/snapshot.h"
#include "tests/support/client.h"
#include "tests/support/family_model.h"
#include "tests/support/unit.h"

enum {
    REQUESTS = 24,
    LONG_PROMPT = 400,
    CHUNK = 64, /* of prefill, beside decode rows */
};

/* Drives the backend as the engine's thread does, so that the test decides when requests arrive. */
static struct rig {
    struct backend *backend;
    struct task tasks[REQUESTS];
    struct rig_reply {
        int32_t ids[HEARD_TOKENS_MAX];
        float probabilities[HEARD_TOKENS_MAX];
        size_t count, prompt_count, reused;
        double prefilled;
        bool done, cancel_in_prefill;
        enum engine_stop stop;
    } replies[REQUESTS];
    size_t begun, running;
} rig;

static void record(void *context, const struct engine_event *event)
{
    (void)context;
    struct rig_reply *reply = &rig.replies[event->request];
    assert_false(reply->done);
    if (event->kind == EVENT_PREFILL) {
        assert_true(event->prefilled >= reply->prefilled && event->prefilled <= 1);
        reply->prefilled = event->prefilled;
        reply->prompt_count = event->prompt_tokens;
        reply->reused = event->reused_tokens;
        if (reply->cancel_in_prefill && event->prefilled > 0)
            rig.tasks[event->request].cancelled = true;
    } else if (event->kind == EVENT_TOKEN) {
        reply->ids[reply->count] = event->token.chosen.id;
        reply->probabilities[reply->count++] = event->token.chosen.probability;
    } else if (event->kind == EVENT_DONE) {
        reply->done = true;
        reply->stop = event->done.stop;
        rig.running--;
    }
}

static void open_rig(struct engine_config config)
{
    struct error error;
    memset(&rig, 0, sizeof rig);
    config.threads = 2;
    rig.backend = local_open(&config, (struct backend_host){record, NULL, -1}, &error);
    assert_succeeds(rig.backend, &error);
}

static struct rig_reply *begin(struct engine_request request)
{
    size_t id = rig.begun++;
    rig.tasks[id] = (struct task){request, .cancel = {&rig.tasks[id].cancelled, id, NULL}};
    rig.running++;
    rig.backend->methods->begin(rig.backend, &rig.tasks[id]);
    return &rig.replies[id];
}

static void step(void)
{
    rig.backend->methods->step(rig.backend);
}

static struct rig_reply *run_alone(struct engine_request request)
{
    struct rig_reply *reply = begin(request);
    while (!reply->done)
        step();
    return reply;
}

static void close_rig(void)
{
    rig.backend->methods->close(rig.backend);
}

static struct engine_request completing(const char *text, int64_t max_tokens)
{
    return (struct engine_request){
        .text = text, .sampling = SAMPLING_DEFAULTS, .max_tokens = max_tokens};
}

static const char *letters(size_t count)
{
    static char text[LONG_PROMPT + 1];
    for (size_t i = 0; i < LONG_PROMPT; i++)
        text[i] = (char)('a' + i * i % 23);
    return text + LONG_PROMPT - count;
}

static struct engine_config endless(size_t sequences)
{
    const struct tiny_model_options options = {.say = "on and ", .loop = true};
    return (struct engine_config){client_write_model("loop.gguf", options), .batch = 256,
                                  .sequences = sequences, .drafting = DRAFT_OFF};
}

static struct phase_summary phase(enum profile_phase which)
{
    struct profile_view *view = profile_view_take(rig.backend->profile, PROFILE_WHOLE_RUN);
    struct phase_summary summary = view->phases[which];
    profile_view_destroy(view);
    return summary;
}

UNIT_TEST(a_lone_prompt_runs_in_whole_batches)
{
    open_rig(endless(4));
    const struct rig_reply *reply = begin(completing(letters(LONG_PROMPT), 1));
    step();
    assert_int_equal(phase(PHASE_PREFILL).tokens, 256);
    step();
    assert_true(reply->done && reply->count == 1 && reply->prefilled == 1);
    close_rig();
}

UNIT_TEST(a_long_prompt_stalls_neither_a_reply_nor_a_short_prompt)
{
    open_rig(endless(3));
    const struct rig_reply *running = begin(completing("x", -1));
    step();
    const struct rig_reply *longer = begin(completing(letters(LONG_PROMPT), 1));
    const struct rig_reply *shorter = begin(completing("y", 1));
    for (size_t steps = 1; !longer->done; steps++) {
        step();
        assert_int_equal(running->count, 1 + steps);
        assert_int_equal(phase(PHASE_PREFILL).tokens, 1 + size_min(steps * CHUNK, LONG_PROMPT + 1));
        assert_true(steps < 2 || shorter->done);
    }

    /* Every decode row was in a mixed batch. A token has the same work in either phase. */
    const struct phase_summary prefill = phase(PHASE_PREFILL), decode = phase(PHASE_DECODE);
    const struct kernel_row *qkv = profile_find_row(&decode, "qkv");
    assert_int_equal(decode.tokens, running->count - 1);
    assert_true(qkv && qkv->seconds > 0 && qkv->operations > 0);
    assert_int_equal(qkv->operations * prefill.tokens,
                     profile_find_row(&prefill, "qkv")->operations * decode.tokens);
    close_rig();
}

UNIT_TEST(a_batch_is_abandoned_only_if_all_its_requests_are_cancelled)
{
    for (int both = 0; both < 2; both++) {
        open_rig(endless(2));
        struct rig_reply *first = begin(completing("abc", 1));
        struct rig_reply *second = begin(completing("defgh", 5));
        first->cancel_in_prefill = both;
        second->cancel_in_prefill = true;
        step();
        assert_int_equal(phase(PHASE_PREFILL).tokens, both ? 0 : 8);
        assert_int_equal(first->stop, both ? STOP_CANCELLED : STOP_MAX_TOKENS);
        assert_true(first->done && second->done && second->stop == STOP_CANCELLED);
        close_rig();
    }
}

UNIT_TEST(a_short_common_prefix_takes_the_least_recently_used_sequence)
{
    open_rig(endless(2));
    run_alone(completing("old conversation", 1));
    run_alone(completing("you: a question that is long", 1));
    assert_int_equal(run_alone(completing("you: another", 1))->reused, 0);
    assert_int_equal(run_alone(completing("you: another?", 1))->reused, strlen("you: another"));
    assert_int_equal(run_alone(completing("you: a question that is long!", 1))->reused,
                     strlen("you: a question that is long"));
    assert_int_equal(run_alone(completing("old conversation", 1))->reused, 0);
    close_rig();
}

static struct engine_request sharing(size_t index)
{
    static char texts[REQUESTS][LONG_PROMPT + 32];
    snprintf(texts[index], sizeof *texts, "%s%zu and its own end", letters(LONG_PROMPT), index);
    return completing(texts[index], 6);
}

UNIT_TEST(a_shared_prefix_is_computed_once_and_evicts_nothing)
{
    const struct tiny_model_options window = {.window = 32};
    const char *const models[] = {
        client_write_model("plain.gguf", (struct tiny_model_options){0}),
        client_write_model("window.gguf", window), family_model_write(FAMILY_QWEN35),
        family_model_write(FAMILY_LFM2), family_model_write(FAMILY_GEMMA4)};
    for (size_t model = 0; model < COUNT_OF(models); model++) {
        static struct rig_reply alone[4];
        struct engine_config config = {models[model], .context = 4096, .batch = 128};
        open_rig(config);
        for (size_t i = 0; i < COUNT_OF(alone); i++)
            alone[i] = *run_alone(sharing(i));
        close_rig();

        config.sequences = COUNT_OF(alone);
        open_rig(config);
        for (size_t i = 0; i < 3; i++)
            begin(sharing(i));
        while (rig.running > 0)
            step();
        run_alone(sharing(3));
        for (size_t i = 0; i < COUNT_OF(alone); i++) {
            const struct rig_reply *reply = &rig.replies[i];
            if (i > 0)
                assert_in_range(reply->reused, reply->prompt_count - 20, reply->prompt_count);
            assert_memory_equal(reply->ids, alone[i].ids, sizeof reply->ids);
            assert_memory_equal(reply->probabilities, alone[i].probabilities,
                                sizeof reply->probabilities);
        }
        for (size_t i = 0; i < COUNT_OF(alone); i++)
            assert_int_equal(run_alone(sharing(i))->reused, alone[i].prompt_count - 1);
        close_rig();
    }
}

UNIT_TEST(a_cancelled_request_runs_no_more_rows_and_holds_up_no_other)
{
    open_rig(endless(3));
    const struct rig_reply *leader = begin(sharing(0)), *follower = begin(sharing(1));
    const struct rig_reply *quitter = begin(sharing(2));
    step();
    rig.tasks[0].cancelled = rig.tasks[2].cancelled = true;
    step();
    assert_true(leader->done && quitter->done && follower->reused == 256 && follower->count == 1);
    assert_int_equal(phase(PHASE_PREFILL).tokens, follower->prompt_count);
    close_rig();
}

UNIT_TEST(a_first_token_waits_for_only_a_chunk_of_a_long_prompt)
{
    open_rig(endless(2));
    const struct rig_reply *shorter = begin(completing("y", 1));
    begin(completing(letters(LONG_PROMPT), 1));
    step();
    assert_true(shorter->done && phase(PHASE_PREFILL).tokens == 1 + CHUNK);
    close_rig();
}

static size_t draw(uint64_t *state, size_t bound)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*state >> 33) % bound;
}

/* Three conversations of several turns, longer than the model's ring. The penalty makes random
 * weights repeat themselves, so that some draft tokens are accepted. */
static struct engine_request chat_request(size_t index)
{
    static struct message messages[3][6];
    static struct message_part parts[3][6];
    struct message *chat = messages[index % 3];
    for (size_t i = 0; i < COUNT_OF(*messages); i++) {
        const char *role = i == 0 ? "system" : i % 2 ? "user" : "assistant";
        parts[index % 3][i].text = letters(i % 2 ? 9 : 110 + 30 * (index % 3) + i);
        chat[i] = (struct message){role, &parts[index % 3][i], 1};
    }
    struct engine_request request = {chat, 2 + 2 * (index / 3 % 3), .sampling = SAMPLING_DEFAULTS,
                                     .seed = index, .max_tokens = 8 + (int64_t)(index * 7 % 30)};
    request.sampling.repeat_penalty = index % 2 ? 0.02F : 1;
    return request;
}

/* Requests arrive and are cancelled at random steps. Returns how many steps had both phases. */
static size_t run_under_load(uint64_t seed, size_t sequences)
{
    size_t mixed = 0;
    while (rig.begun < REQUESTS || rig.running > 0) {
        if (rig.begun < REQUESTS && rig.running < sequences && (!rig.running || !draw(&seed, 2))) {
            bool cancel_in_prefill = rig.begun % 10 == 6;
            begin(chat_request(rig.begun))->cancel_in_prefill = cancel_in_prefill;
        }
        size_t victim = draw(&seed, (size_t)2 * REQUESTS);
        if (victim < rig.begun && victim % 5 < 2)
            rig.tasks[victim].cancelled = true;
        uint64_t prefill = phase(PHASE_PREFILL).tokens, decode = phase(PHASE_DECODE).tokens;
        if (rig.running > 0)
            step();
        mixed += phase(PHASE_PREFILL).tokens > prefill && phase(PHASE_DECODE).tokens > decode;
    }
    return mixed;
}

UNIT_TEST(a_reply_is_the_same_alone_or_under_load)
{
    struct tiny_model_options options = {.window = 32, .context = 1024};
    const char *model = client_write_model("window.gguf", options);
    options.type = "Q4_0";
    const char *draft = client_write_model("draft.gguf", options);
    static struct rig_reply alone[REQUESTS];
    open_rig((struct engine_config){model, .batch = 1024, .drafting = DRAFT_OFF});
    for (size_t i = 0; i < REQUESTS; i++)
        alone[i] = *run_alone(chat_request(i));
    close_rig();

    const struct engine_config configs[] = {
        {model, .context = 4096, .batch = 128, .sequences = 4, .draft_path = draft},
        {model, .context = 4096, .batch = 5, .sequences = 6},
    };
    for (size_t run = 0; run < COUNT_OF(configs); run++) {
        open_rig(configs[run]);
        assert_true(((struct local *)rig.backend)->model.runner->sequence->checkpoint_slots > 0);
        assert_true(run_under_load(run, configs[run].sequences) > 0);
        size_t cancelled = 0, reused = 0;
        for (size_t i = 0; i < REQUESTS; i++) {
            const struct rig_reply *reply = &rig.replies[i];
            assert_memory_equal(reply->ids, alone[i].ids, reply->count * sizeof(int32_t));
            assert_memory_equal(reply->probabilities, alone[i].probabilities,
                                reply->count * sizeof(float));
            if (reply->stop == STOP_CANCELLED)
                assert_true(rig.tasks[i].cancelled);
            else
                assert_true(reply->stop == alone[i].stop && reply->count == alone[i].count);
            cancelled += reply->stop == STOP_CANCELLED;
            reused += reply->reused;
        }
        assert_true(cancelled > 0 && cancelled < REQUESTS && reused > 0);
        close_rig();
    }
}

UNIT_TEST(a_cancel_costs_a_recurrent_state_no_more_than_the_last_exchange)
{
    const struct message messages[] = {TEXT_MESSAGE("user", letters(LONG_PROMPT)),
                                       TEXT_MESSAGE("assistant", "so"),
                                       TEXT_MESSAGE("user", letters(200))};
    struct message other[COUNT_OF(messages)];
    memcpy(other, messages, sizeof other);
    other[2] = (struct message)TEXT_MESSAGE("user", "how?");
    const struct engine_request request = {messages, 3, .sampling = SAMPLING_DEFAULTS,
                                           .max_tokens = 50};
    for (enum family family = 0; family < FAMILY_ASSISTANT; family++) {
        open_rig((struct engine_config){family_model_write(family), .batch = CHUNK});
        struct engine_request first = request;
        first.message_count = 1;
        size_t first_count = run_alone(first)->prompt_count;
        struct rig_reply *reply = begin(request);
        step();
        reply->cancel_in_prefill = true;
        step();
        assert_true(reply->stop == STOP_CANCELLED && reply->count == 0);
        struct engine_request instead = request;
        instead.messages = other;
        assert_true(run_alone(instead)->reused + strlen(" <think>") + 1 >= first_count);

        for (reply = begin(request); reply->count < 3;)
            step();
        for (rig.tasks[rig.begun - 1].cancelled = true; !reply->done;)
            step();
        struct engine_request continued = request;
        continued.forced = reply->ids;
        continued.forced_count = reply->count;
        assert_int_equal(run_alone(continued)->reused, reply->prompt_count);
        close_rig();
    }
}

/* Drafting is made to look free, so that it goes on whatever the clock says. */
static struct token_summary draft_with(const char *model, const char *draft)
{
    open_rig((struct engine_config){model, .draft_path = draft});
    struct scheduler *scheduler = &((struct local *)rig.backend)->scheduler;
    const struct reply *running = scheduler->replies;
    struct rig_reply *reply = begin(completing(letters(40), 20));
    while (!reply->done) {
        scheduler->drafter->model_seconds = 1e-12;
        scheduler->drafter->cost = (struct pass_cost){1, .plain_passes = SIZE_MAX};
        scheduler->drafter->acceptance.rates[DRAFT_KIND_MODEL_ANY] = 1;
        step();
        const struct sequence *sequence = running->sequences.draft;
        assert_int_equal(sequence_reusable(sequence, running->tokens.ids, running->tokens.count),
                         sequence->length);
    }
    assert_int_equal(reply->stop, STOP_MAX_TOKENS);
    struct profile_view *view = profile_view_take(rig.backend->profile, PROFILE_WHOLE_RUN);
    struct token_summary tokens = view->tokens;
    profile_view_destroy(view);
    close_rig();
    return tokens;
}

UNIT_TEST(a_recurrent_draft_model_drafts_ahead_and_never_goes_back)
{
    const char *qwen = family_model_write(FAMILY_QWEN35);
    struct token_summary same = draft_with(qwen, qwen);
    assert_int_equal(same.accepted, same.drafted);
    assert_in_range(same.accepted, 12, 20);
    struct token_summary other = draft_with(qwen, family_model_write(FAMILY_LFM2));
    assert_true(other.accepted < other.drafted);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lone_prompt_runs_in_whole_batches),
        cmocka_unit_test(a_long_prompt_stalls_neither_a_reply_nor_a_short_prompt),
        cmocka_unit_test(a_batch_is_abandoned_only_if_all_its_requests_are_cancelled),
        cmocka_unit_test(a_short_common_prefix_takes_the_least_recently_used_sequence),
        cmocka_unit_test(a_shared_prefix_is_computed_once_and_evicts_nothing),
        cmocka_unit_test(a_cancelled_request_runs_no_more_rows_and_holds_up_no_other),
        cmocka_unit_test(a_first_token_waits_for_only_a_chunk_of_a_long_prompt),
        cmocka_unit_test(a_reply_is_the_same_alone_or_under_load),
        cmocka_unit_test(a_cancel_costs_a_recurrent_state_no_more_than_the_last_exchange),
        cmocka_unit_test(a_recurrent_draft_model_drafts_ahead_and_never_goes_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

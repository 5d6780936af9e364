/* Whatever a user does to a chat, each reply is the one that a fresh engine gives to the same
 * messages: the same tokens, with the same probabilities to the bit. */
#include <stdio.h>

#include "app/chat/autosave.h"
#include "app/chat/chat.h"
#include "app/chat/resume.h"
#include "app/options/command_line.h"
#include "app/options/generation_settings.h"
#include "app/store/store.h"
#include "tests/support/client.h"
#include "tests/support/scratch.h"
#include "tests/support/unit.h"

enum {
    SEEDS = 3,
    MOVES = 40,
    CONTEXT = 400, /* past one chunk of the cache, and soon full */
    REPLY_TOKENS = 8,
};

/* What the mixes came across, so that a test which reaches none of it fails. */
struct reached {
    size_t replies, continued, forked, stopped, forgetful, restored;
};

struct mix {
    struct display display;
    const char *model;
    struct engine *fresh;
    struct options options, resumed;
    struct session session;
    struct store store;
    struct chat chat;
    bool just_opened;
    unsigned short random[3];
    struct reached reached;
};

static size_t below(struct mix *mix, size_t count)
{
    return (size_t)nrand48(mix->random) % count;
}

static void add(struct display *display, enum entry_kind kind, const char *text)
{
    (void)display;
    if (kind == ENTRY_ERROR || strstr(text, "not being saved"))
        fail_msg("%s", text);
}

static void extend(struct display *display, enum delta_kind kind, struct span text)
{
    (void)display, (void)kind, (void)text;
}

static void rewind_entries(struct display *display, size_t count)
{
    (void)display, (void)count;
}

static void set_status(struct display *display, const struct display_status *status)
{
    (void)display, (void)status;
}

static const struct display_methods methods = {
    .add = add, .extend = extend, .rewind = rewind_entries, .set_status = set_status};

/* From the turn's ancestors alone. Its first `given` tokens are forced, and the cache is empty. */
static struct heard ask_afresh(struct mix *mix, const struct turn *turn, size_t given,
                               struct engine_request request)
{
    struct message messages[2 * MOVES], *first = messages + COUNT_OF(messages);
    struct message_part parts[2 * MOVES], *part = parts;
    for (const struct turn *at = turn; at && at->depth >= turn->truncated_turns; at = at->parent) {
        *part = (struct message_part){PART_TEXT, .text = turn_answer(at)};
        if (at != turn)
            *--first = (struct message){"assistant", part++, 1};
        *part = (struct message_part){PART_TEXT, .text = at->question.text.data};
        *--first = (struct message){"user", part++, 1};
    }
    int32_t ids[HEARD_TOKENS_MAX];
    for (size_t i = 0; i < given; i++)
        ids[i] = turn->tokens[i].chosen.id;
    request.messages = first;
    request.message_count = (size_t)(messages + COUNT_OF(messages) - first);
    request.forced = ids;
    request.forced_count = given;
    request.max_tokens = (int64_t)(turn->token_count - given);
    client_ask(mix->fresh, (struct engine_request){.text = "x"});
    struct heard heard = client_ask(mix->fresh, request);
    assert_int_equal(heard.reused_tokens, 0);
    return heard;
}

/* A continued reply is made again from its start, unless turns were dropped on the way. The tokens
 * that it had before may have been in the store, which rounds their probabilities. */
static void check_reply(void *context, const struct turn *turn,
                        const struct engine_request *request, const struct engine_event *done)
{
    struct mix *mix = context;
    size_t old = mix->chat.reply.forced;
    size_t picked = turn->fork.source ? turn->fork.token + 1 : 0;
    if (turn->token_count <= old)
        return;
    struct heard fresh = ask_afresh(mix, turn, turn->truncated_turns > 0 ? old : picked, *request);
    assert_int_equal(fresh.count, turn->token_count);
    assert_string_equal(fresh.text, buffer_text(&turn->reply));
    for (size_t i = 0; i < fresh.count; i++) {
        const struct engine_token *chosen = &turn->tokens[i].chosen;
        assert_int_equal(chosen->id, fresh.ids[i]);
        if (i >= old)
            assert_memory_equal(&chosen->probability, &fresh.probabilities[i], sizeof(float));
    }
    mix->reached.replies++;
    mix->reached.continued += old > picked;
    mix->reached.forked += picked > 0;
    mix->reached.forgetful += turn->truncated_turns > 0;
    mix->reached.restored += mix->just_opened && done->reused_tokens > 0;
}

static void open_chat(struct mix *mix, struct conversation *saved)
{
    struct engine_config config = {.model_path = mix->model, .context = CONTEXT, .threads = 1};
    config.batch = 1 + below(mix, 200);
    mix->resumed = mix->options;
    if (saved)
        generation_restore(&mix->resumed.generation, saved->settings, SOURCE_SAVED_CHAT);
    mix->session = (struct session){
        .options = &mix->resumed, .model = mix->options.model, .engine = client_open(config)};
    chat_init(&mix->chat, &(struct chat_setup){.session = &mix->session,
                                               .store = &mix->store,
                                               .given = &mix->options,
                                               .on_reply = check_reply,
                                               .context = mix});
    chat_start(&mix->chat, &mix->display);
    if (saved)
        resume_conversation(&mix->chat, saved, SOURCE_SAVED_CHAT);
    mix->just_opened = true;
}

static void close_chat(struct mix *mix)
{
    autosave_flush(&mix->chat, true);
    engine_close(mix->session.engine);
    chat_free(&mix->chat);
    database_close(&mix->store);
}

static void restart(struct mix *mix)
{
    struct conversation saved = {0};
    struct error error;
    close_chat(mix);
    assert_succeeds(store_load(&mix->store, NULL, &saved, &error), &error);
    open_chat(mix, &saved);
}

/* Up to the reply's end, or to that many of its tokens. */
static void listen(struct mix *mix, size_t tokens)
{
    while (tokens > 0 && !chat_is_idle(&mix->chat)) {
        struct engine_event event = client_next_event(mix->session.engine);
        tokens -= event.kind == EVENT_TOKEN && !event.token.forced;
        chat_take_event(&mix->chat, &event);
    }
}

/* A reply runs to its end, is cancelled, or is running when the user quits and comes back. */
static void follow_reply(struct mix *mix)
{
    size_t fate = below(mix, 8), tokens = below(mix, REPLY_TOKENS / 2);
    if (fate < 3) {
        listen(mix, fate == 0 ? tokens + 1 : tokens);
        mix->reached.stopped += !chat_is_idle(&mix->chat);
        chat_take_input(&mix->chat, (struct input){.kind = INPUT_INTERRUPT});
    }
    if (fate == 0) {
        restart(mix);
        return;
    }
    listen(mix, SIZE_MAX);
    mix->just_opened = false;
}

static void choose_line(struct mix *mix, const struct turn *last, char *line, size_t size)
{
    size_t move = last ? below(mix, 8) : 0;
    if (move == 1)
        snprintf(line, size, "/retry");
    else if (move == 2)
        snprintf(line, size, "/undo");
    else if (move == 3 && last->finish_reason != FINISH_COMPLETE)
        snprintf(line, size, "/continue");
    else if (move == 4 && last->token_count > 0)
        snprintf(line, size, "/tokens %zu %zu", 1 + below(mix, last->token_count),
                 1 + below(mix, 3));
    else
        snprintf(line, size, "%s%0*zu", move == 5 ? "/edit " : "", (int)below(mix, 120),
                 below(mix, 3));
}

static void make_a_move(struct mix *mix)
{
    struct conversation *conversation = &mix->chat.conversation;
    struct turn *last = conversation_last(conversation);
    size_t move = last ? below(mix, 8) : SIZE_MAX;
    struct error error;
    char line[160];
    if (move == 0) {
        restart(mix);
    } else if (move == 1) {
        size_t entry = conversation->branch[below(mix, conversation->length)]->entry;
        chat_take_input(&mix->chat, (struct input){INPUT_BRANCH, .entry = entry, .step = 1});
    } else {
        assert_succeeds(!last || store_read_tokens(&mix->store, last, &error), &error);
        choose_line(mix, last, line, sizeof line);
        chat_take_input(&mix->chat, (struct input){.kind = INPUT_LINE, .text = line});
    }
    if (!chat_is_idle(&mix->chat))
        follow_reply(mix);
}

UNIT_TEST(every_reply_is_that_of_a_fresh_run)
{
    struct error error;
    struct mix mix = {.display.methods = &methods};
    setenv("XDG_DATA_HOME", scratch_path("data"), 1);
    setenv("XDG_CACHE_HOME", scratch_path("cache"), 1);
    mix.model = client_write_model("random.gguf", (struct tiny_model_options){0});
    mix.fresh = client_open((struct engine_config){
        .model_path = mix.model, .context = CONTEXT, .threads = 1, .drafting = DRAFT_OFF});
    assert_succeeds(options_parse(&mix.options, (char *[]){NULL}, &error), &error);
    mix.options.generation.max_tokens = REPLY_TOKENS;
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        mix.options.generation.seed = mix.random[0] = mix.random[1] = mix.random[2] = seed;
        open_chat(&mix, NULL);
        for (size_t move = 0; move < MOVES; move++)
            make_a_move(&mix);
        close_chat(&mix);
    }
    engine_close(mix.fresh);
    struct reached reached = mix.reached;
    assert_true(reached.replies > MOVES && reached.continued && reached.forked);
    assert_true(reached.stopped && reached.forgetful && reached.restored);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_reply_is_that_of_a_fresh_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

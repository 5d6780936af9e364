#include "app/replay/player.h"

#include "app/base/output_file.h"
#include "app/base/write.h"
#include "app/chat/show.h"
#include "app/replay/expectation.h"
#include "app/replay/line.h"
#include "app/replay/recording.h"
#include "engine/base/clock.h"

/* Noon, UTC, on 1 January 2025. */
static const time_t FIXED_DATE = 1735732800;

static const struct step *last_step(const struct player *player)
{
    return &player->result->scenario->script.steps[player->next > 0 ? player->next - 1 : 0];
}

static void fail(struct player *player, const char *message)
{
    struct result *result = player->result;
    if (!*result->error.message)
        error_set(&result->error, "%s:%zu: %s", result->scenario->name, last_step(player)->line,
                  message);
}

/* An error in the chat ends the script. */
static void on_error(void *context, const char *message)
{
    struct player *player = context;
    if (player->result)
        fail(player, message);
}

static void on_reply(void *context, const struct turn *turn, const struct engine_request *request,
                     const struct engine_event *done)
{
    struct player *player = context;
    if (!player->result)
        return;
    if (done->done.stop == STOP_CANCELLED)
        fail(player, "the reply was stopped");
    struct played_turn *played =
        recording_add(player->recording, turn, request) ? result_add_turn(player->result) : NULL;
    if (!played) {
        fail(player, "out of memory");
        return;
    }
    size_t generated = size_min(player->chat.reply.generated, turn->token_count);
    *played = (struct played_turn){
        .line = last_step(player)->line,
        .seed = request->seed,
        .finish_reason = turn->finish_reason,
        .prompt_tokens = done->prompt_tokens,
        .reused_tokens = done->reused_tokens,
        .reply_tokens = player->chat.reply.step_tokens + done->reply_tokens,
        .truncated_turns = turn->truncated_turns,
        .seconds = clock_seconds() - player->step_started,
        .first_token_seconds = player->chat.status.first_token,
        .later_tokens = generated > 0 ? generated - 1 : 0,
    };
    for (size_t i = turn->token_count - played->later_tokens; i < turn->token_count; i++)
        played->later_seconds += turn->tokens[i].latency;
    buffer_append_text(&played->prompt, question_typed(&turn->question));
    buffer_append_text(&played->reply, buffer_text(&turn->reply));
    played->answer_start = size_min(turn->layout.answer_start, played->reply.size);
    const struct option_scores *scores = done->done.option_scores;
    if (played->prompt.failed || played->reply.failed ||
        (scores && scores->count > 0 && !played_set_options(played, request->options, scores)))
        fail(player, "out of memory");
}

void player_init(struct player *player, struct session *session, struct result *result)
{
    const json_t *recorded = result->scenario->recording;
    *player = (struct player){
        .result = result,
        .started = clock_seconds(),
        .seed_offset = result->repeat * scenario_seed_count(result->scenario),
        .recording = recording_create(engine_info(session->engine), &session->model),
        .tools.offer = recording_tools(recorded),
    };
    chat_init(&player->chat, &(struct chat_setup){.session = session,
                                                  .folder = result->scenario->folder.text,
                                                  .recorded = recorded ? &player->tools : NULL,
                                                  .date = FIXED_DATE,
                                                  .on_reply = on_reply,
                                                  .on_error = on_error,
                                                  .context = player});
}

void player_free(struct player *player)
{
    chat_free(&player->chat);
    buffer_free(&player->options);
    json_decref(player->recording);
    message_list_free(&player->tools.steps);
}

const struct step *player_next_step(const struct player *player)
{
    const struct result *result = player->result;
    if (!result || *result->error.message || player->chat.done ||
        player->next == result->scenario->script.count)
        return NULL;
    return &result->scenario->script.steps[player->next];
}

static struct check *add_check(struct player *player, const struct step *step)
{
    struct check *check = result_add_check(player->result);
    if (check)
        *check = (struct check){.step = step, .line = last_step(player)->line};
    else
        fail(player, "out of memory");
    return check;
}

static struct failure *add_failure(struct player *player, struct check *check, size_t line)
{
    struct failure *failure = check_add_failure(check);
    if (failure)
        failure->line = line;
    else
        fail(player, "out of memory");
    return failure;
}

static void show_calls(struct failure *failure, const struct turn *turn)
{
    for (struct call_cursor at = {0}; steps_next_call(&turn->steps, &at);) {
        SCOPED_BUFFER call = {0};
        call_describe(at.call, &call);
        failure_show(failure, "call", buffer_text(&call));
    }
}

static void show_evidence(struct failure *failure, const struct result *result,
                          const struct turn *turn, const struct check *check)
{
    SCOPED_BUFFER options = {0};
    played_append_options(result_last_turn(result), &options);
    failure_show(failure, "prompt", question_typed(&turn->question));
    show_calls(failure, turn);
    failure_show(failure, "reply", turn_answer(turn));
    if (options.size > 0)
        failure_show(failure, "options", options.data);
    failure_show(failure, check->step->kind <= STEP_EXPECT_TOOL ? "pattern" : "expected",
                 buffer_text(&check->argument));
}

static const struct check *expect(struct player *player, const struct step *step)
{
    const struct turn *turn = conversation_last(&player->chat.conversation);
    SCOPED(expectation_free) struct expectation expectation = {0};
    struct error error;
    if (!(turn || FAIL(&error, "there is no reply to check")) ||
        !expectation_prepare(&expectation, step, player->result->row, &error)) {
        fail(player, error.message);
        return NULL;
    }
    struct check *check = add_check(player, step);
    if (!check)
        return NULL;
    check->passed = expectation_test(&expectation, turn, &error);
    check->argument = expectation.argument;
    expectation.argument = (struct buffer){0};
    struct failure *failure = check->passed ? NULL : add_failure(player, check, check->line);
    if (failure) {
        buffer_append_text(&failure->message, error.message);
        show_evidence(failure, player->result, turn, check);
    }
    return check;
}

/* A /choose constrains the reply to the message before it, so it is read one step ahead. */
static bool prepare_next_choice(struct player *player, struct error *error)
{
    const struct step *next = player_next_step(player);
    if (!next || !step_is_choice(next))
        return true;
    struct played_line line = {0};
    bool prepared = line_prepare(&line, next, player->result->row, NULL, error);
    buffer_free(&player->options);
    player->options = line.text;
    player->chat.options = player->options.data;
    return prepared;
}

static void show_options(struct player *player)
{
    SCOPED_BUFFER options = {0};
    played_append_options(result_last_turn(player->result), &options);
    if (options.size > 0)
        chat_say(&player->chat, ENTRY_NOTE, "Options: %s", options.data);
}

/* A repeat's seeds are offset as each is taken, so that a script's own /set seed varies too. */
static void take_line(struct player *player, const struct step *step, struct input input)
{
    struct chat *chat = &player->chat;
    uint64_t offset = step_asks_model(step) ? player->seed_offset : 0;
    chat->settings.seed += offset;
    chat_take_line(chat, input);
    chat->settings.seed -= offset;
}

static bool play_line(struct player *player, const struct step *step, struct error *error)
{
    const struct result *result = player->result;
    struct chat *chat = &player->chat;
    SCOPED(line_free) struct played_line line = {0};
    if (!line_prepare(&line, step, result->row, result->scenario->folder.text, error) ||
        !recording_steps(result->scenario->recording, result->turn_count, &player->tools.steps,
                         error) ||
        !prepare_next_choice(player, error))
        return false;
    if (line.kind == LINE_SYSTEM_PROMPT) {
        buffer_truncate(&chat->system, 0);
        buffer_append_text(&chat->system, buffer_text(&line.text));
    } else {
        take_line(player, step,
                  (struct input){.kind = line.kind == LINE_MESSAGE ? INPUT_MESSAGE : INPUT_LINE,
                                 .text = line.text.data});
    }
    return true;
}

const struct check *player_step(struct player *player)
{
    const struct step *step = player_next_step(player);
    player->next++;
    player->step_started = clock_seconds();
    if (step_is_check(step))
        return expect(player, step);
    struct error error;
    if (step_is_choice(step))
        show_options(player);
    else if (!play_line(player, step, &error))
        fail(player, error.message);
    player->chat.options = NULL;
    return NULL;
}

static void add_difference(struct player *player, struct check *check, size_t index,
                           const struct difference *difference)
{
    const struct result *result = player->result;
    const struct played_turn *turn = index < result->turn_count ? &result->turns[index] : NULL;
    struct failure *failure =
        add_failure(player, check, turn ? turn->line : last_step(player)->line);
    if (!failure)
        return;
    check->line = check->failures[0].line;
    buffer_append_text(&failure->message, buffer_text(&difference->summary));
    if (turn) {
        failure_show(failure, "prompt", buffer_text(&turn->prompt));
        failure_show(failure, "reply", buffer_text(&turn->reply));
    }
    if (difference->recorded)
        failure_show(failure, "recorded", difference->recorded);
    const char *no_change = check->failure_count > 1 ? "nothing but an earlier turn"
                                                     : "nothing that the recording names";
    failure_show(failure, "changed",
                 difference->changes.size > 0 ? difference->changes.data : no_change);
}

/* If the script ended early, a last reply that was stopped or failed is not compared. */
static size_t turns_to_compare(const struct result *result)
{
    size_t count = result->turn_count;
    if (result->finished)
        return size_max(count, recording_turn_count(result->scenario->recording));
    enum finish_reason last = count > 0 ? result->turns[count - 1].finish_reason : FINISH_COMPLETE;
    return count - (last == FINISH_STOPPED || last == FINISH_FAILED);
}

/* A script that ended early can fail this check, but not pass it. */
static void compare(struct player *player)
{
    const struct result *result = player->result;
    struct check *check = NULL;
    for (size_t i = 0, count = turns_to_compare(result); i < count; i++) {
        struct difference difference = {0};
        if (!recording_differs(result->scenario->recording, player->recording, i, &difference))
            continue;
        if (check || (check = add_check(player, NULL)))
            add_difference(player, check, i, &difference);
        buffer_free(&difference.summary);
        buffer_free(&difference.changes);
    }
    if (!check && result->finished && (check = add_check(player, NULL)))
        check->passed = true;
}

static void record(struct player *player)
{
    struct result *result = player->result;
    SCOPED_BUFFER text = {0};
    write_json(&text, json_incref(player->recording), LAYOUT_INDENTED);
    result->recorded = output_write(result->scenario->recording_path.text, OUTPUT_RECORDING, &text,
                                    &result->error);
}

/* Among several models, only the one that made the recording is compared with it. */
static bool should_compare(const struct player *player)
{
    const json_t *recording = player->result->scenario->recording;
    const struct session *session = player->chat.setup.session;
    return recording && (session->options->replay.models.count <= 1 ||
                         recording_is_of(recording, engine_info(session->engine)));
}

void player_stop(struct player *player)
{
    struct result *result = player->result;
    if (!result)
        return;
    result->seconds = clock_seconds() - player->started;
    result->finished =
        !player_next_step(player) && !*result->error.message && chat_is_idle(&player->chat);
    if (result->finished && player->chat.setup.session->options->replay.record)
        record(player);
    else if (should_compare(player))
        compare(player);
    player->result = NULL;
    player->chat.setup.recorded = NULL;
}

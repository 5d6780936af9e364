/* Plays runs without a screen, several at once, each in a slot with a chat of its own. */
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/base/console.h"
#include "app/base/event_loop.h"
#include "app/base/signals.h"
#include "app/base/write.h"
#include "app/index/index.h"
#include "app/options/model_choice.h"
#include "app/replay/output.h"
#include "app/replay/play.h"
#include "app/replay/player.h"
#include "engine/base/clock.h"

static const double PROGRESS_DELAY_SECONDS = 0.5, PROGRESS_STEP_SECONDS = 0.1;

/* Plays one script at a time, and is the display of its chat. */
struct replay_slot {
    struct display display;
    struct player player;
    struct index *index; /* of the files that the previous run searched; may be null */
    bool busy;
    bool prints;
    bool line_open; /* what was printed does not end in a newline */
};

struct replay_batch {
    struct session *session;
    struct event_loop loop;
    const struct batch_job *job;
    struct replay_slot *slots;
    size_t slot_count;
    size_t next_script;
    size_t ended, failed;
    double first_ended, progress_due;
    bool shows_progress;
};

static void print(struct replay_slot *slot, struct span text)
{
    if (!slot->prints || text.size == 0)
        return;
    write_span(text);
    slot->line_open = text.data[text.size - 1] != '\n';
}

static void end_line(struct replay_slot *slot)
{
    print(slot, span_of(slot->line_open ? "\n" : ""));
}

static void add(struct display *display, enum entry_kind kind, const char *text)
{
    struct replay_slot *slot = (struct replay_slot *)display;
    if (kind == ENTRY_ERROR)
        return;
    SCOPED_BUFFER folded = {0};
    if (kind == ENTRY_TOOL) {
        append_excerpt(&folded, text, TOOL_ENTRY_SHOWN);
        text = buffer_text(&folded);
    }
    end_line(slot);
    print(slot, span_of(kind == ENTRY_QUESTION || kind == ENTRY_EARLIER_QUESTION ? "\n> " : ""));
    print(slot, span_of(text));
    if (kind != ENTRY_REPLY)
        end_line(slot);
}

static void extend(struct display *display, enum delta_kind kind UNUSED, struct span text)
{
    print((struct replay_slot *)display, text);
}

/* Commands that only change the view succeed, so that the same script also runs under --watch. */
static bool ignore_action(struct display *display UNUSED, const struct action *action UNUSED)
{
    return true;
}

static const struct display_methods methods = {.add = add, .extend = extend, .act = ignore_action};

/* The estimate leaves out the wait for the first result, which includes the shared prefix. */
static void show_progress(struct replay_batch *batch)
{
    const struct batch_job *job = batch->job;
    double now = clock_seconds();
    if (now < batch->progress_due)
        return;
    batch->progress_due = now + PROGRESS_STEP_SECONDS;
    SCOPED_BUFFER line = {0};
    if (job->passes > 1)
        buffer_printf(&line, "[%zu/%zu] ", job->pass, job->passes);
    buffer_printf(&line, "%zu of %zu runs, %zu failed", batch->ended, job->count, batch->failed);
    if (batch->ended > batch->slot_count) {
        double each = (now - batch->first_ended) / (double)(batch->ended - 1);
        long left = lround(each * (double)(job->count - batch->ended));
        buffer_printf(&line, ", %ld:%02ld left", left / 60, left % 60);
    }
    buffer_append_text(&line, "; Ctrl-C keeps the results so far");
    console_progress("%s", buffer_text(&line));
    batch->shows_progress = true;
}

/* A script's /model is undone before the next script, which may be another job's. */
static void start_script(struct replay_batch *batch, struct replay_slot *slot)
{
    struct index *index = slot->index;
    *slot = (struct replay_slot){.display.methods = &methods,
                                 .busy = true,
                                 .prints = batch->job->output == PRINT_CONVERSATION};
    struct session *session = batch->session;
    struct result *result = &batch->job->results[batch->next_script++];
    struct error error;
    if (batch->slot_count == 1 && !model_choice_equal(&session->model, &session->options->model) &&
        !session_switch(session, &session->options->model, &error))
        result->error = error;
    buffer_truncate(&session->warning, 0); /* already printed by the command */
    player_init(&slot->player, session, result);
    slot->player.chat.conversation.index = index;
    chat_start(&slot->player.chat, &slot->display);
}

/* The slot keeps the search index, so that a folder is not indexed again for every case. */
static void finish_script(struct replay_batch *batch, struct replay_slot *slot)
{
    const struct result *result = slot->player.result;
    player_stop(&slot->player);
    slot->index = slot->player.chat.conversation.index;
    slot->player.chat.conversation.index = NULL;
    player_free(&slot->player);
    slot->busy = false;
    end_line(slot);
    print(slot, span_of("\n"));
    if (batch->ended++ == 0)
        batch->first_ended = clock_seconds();
    batch->failed += result_failed(result);
    if (batch->job->output != PRINT_PROGRESS)
        output_print_result(result);
}

/* Runs until the slot waits for a reply, or its script is over. */
static void advance(struct replay_batch *batch, struct replay_slot *slot)
{
    if (slot->busy)
        chat_advance(&slot->player.chat);
    while (slot->busy && chat_is_idle(&slot->player.chat)) {
        if (player_next_step(&slot->player))
            player_step(&slot->player);
        else
            finish_script(batch, slot);
    }
}

/* Running scripts go first, so that a new one does not take the sequence that holds their cache. */
static void advance_all(void *context)
{
    struct replay_batch *batch = context;
    toolset_report(&batch->session->tools, NULL, NULL);
    for (size_t i = 0; i < batch->slot_count && !interrupt_pending(); i++)
        advance(batch, &batch->slots[i]);
    batch->loop.stopped = true;
    for (size_t i = 0; i < batch->slot_count && !interrupt_pending(); i++) {
        struct replay_slot *slot = &batch->slots[i];
        while (!slot->busy && batch->next_script < batch->job->count) {
            start_script(batch, slot);
            advance(batch, slot);
        }
        batch->loop.stopped &= !slot->busy;
    }
    show_progress(batch);
}

static void on_event(void *context, const struct engine_event *event)
{
    struct replay_batch *batch = context;
    for (struct replay_slot *slot = batch->slots; slot < batch->slots + batch->slot_count; slot++) {
        if (slot->busy && slot->player.chat.request == event->request)
            chat_take_event(&slot->player.chat, event);
    }
}

bool play_batch(struct session *session, const struct batch_job *job, struct error *error)
{
    bool has_progress = job->output == PRINT_PROGRESS && isatty(STDERR_FILENO);
    struct replay_batch batch = {
        .session = session,
        .job = job,
        .slot_count = size_max(engine_info(session->engine)->sequences, 1),
        .progress_due = has_progress ? clock_seconds() + PROGRESS_DELAY_SECONDS : INFINITY,
    };
    batch.slots = calloc(batch.slot_count, sizeof *batch.slots);
    if (!batch.slots)
        return FAIL_MEMORY(error);
    batch.loop = (struct event_loop){.context = &batch,
                                     .before_wait = advance_all,
                                     .on_event = on_event,
                                     .engine = &session->engine};
    toolset_join_loop(&session->tools, &batch.loop);
    event_loop_run(&batch.loop);
    if (batch.shows_progress)
        console_progress_end();
    for (struct replay_slot *slot = batch.slots; slot < batch.slots + batch.slot_count; slot++) {
        if (slot->busy) {
            chat_stop_reply(&slot->player.chat);
            finish_script(&batch, slot);
        }
        index_destroy(slot->index);
    }
    free(batch.slots);
    return true;
}

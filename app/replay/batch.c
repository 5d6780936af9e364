#include <poll.h>
#include <stdlib.h>

#include "app/base/interrupt.h"
#include "app/base/write.h"
#include "app/replay/play.h"
#include "app/replay/player.h"

/* A place for one script at a time, and the display of its chat. */
struct seat {
    struct display display;
    struct player player;
    bool taken;
    bool prints;
    bool line_open; /* what was printed does not end in a newline */
};

struct batch {
    struct session *session;
    struct round *round;
    struct batch_output output;
    struct seat *seats;
    size_t seat_count;
    size_t next;   /* script */
    bool switched; /* the last script may have left another model loaded */
};

static void print(struct seat *seat, const char *text)
{
    if (!seat->prints || !*text)
        return;
    write_text(text);
    seat->line_open = text[strlen(text) - 1] != '\n';
}

static void end_line(struct seat *seat)
{
    print(seat, seat->line_open ? "\n" : "");
}

static void add(struct display *display, enum entry_kind kind, const char *text)
{
    struct seat *seat = (struct seat *)display;
    player_see_entry(&seat->player, kind, text);
    if (kind == ENTRY_ERROR)
        return;
    end_line(seat);
    print(seat, kind == ENTRY_QUESTION || kind == ENTRY_EARLIER_QUESTION ? "\n> " : "");
    print(seat, text);
    if (kind != ENTRY_REPLY)
        end_line(seat);
}

static void extend(struct display *display, const char *text)
{
    print((struct seat *)display, text);
}

static void ignore_rewind(struct display *display, size_t count)
{
    (void)display;
    (void)count;
}

static void ignore_status(struct display *display, const struct display_status *status)
{
    (void)display;
    (void)status;
}

static void ignore_terminal(struct display *display)
{
    (void)display;
}

/* What only changes the view succeeds unseen, so that one script serves --watch too. */
static bool ignore_action(struct display *display, const struct action *action)
{
    (void)display;
    (void)action;
    return true;
}

static const struct display_methods methods = {
    .add = add,
    .extend = extend,
    .rewind = ignore_rewind,
    .set_status = ignore_status,
    .act = ignore_action,
    .leave_terminal = ignore_terminal,
    .enter_terminal = ignore_terminal,
};

static void take_seat(struct batch *batch, struct seat *seat)
{
    *seat = (struct seat){
        .display.methods = &methods, .taken = true, .prints = batch->output.conversation};
    struct session *session = batch->session;
    struct result *result = &batch->round->results[batch->next++];
    struct error error;
    if (batch->switched && !session_switch(session, session->options, &error))
        result->error = error;
    else
        batch->switched = scenario_switches_model(result->scenario);
    buffer_truncate(&session->warning, 0); /* the command has told it */
    player_init(&seat->player, session, result);
    chat_start(&seat->player.chat, &seat->display);
}

static void leave_seat(struct batch *batch, struct seat *seat)
{
    const struct result *result = seat->player.result;
    player_stop(&seat->player);
    player_free(&seat->player);
    seat->taken = false;
    end_line(seat);
    print(seat, "\n");
    if (batch->output.on_result)
        batch->output.on_result(result);
}

/* Goes on until the seat waits for a reply, or there is no script left for it. */
static void advance(struct batch *batch, struct seat *seat)
{
    while (seat->taken ? chat_is_idle(&seat->player.chat) : batch->next < batch->round->count) {
        if (!seat->taken)
            take_seat(batch, seat);
        else if (player_next_step(&seat->player))
            player_step(&seat->player);
        else
            leave_seat(batch, seat);
    }
}

/* False once every script has ended. */
static bool advance_all(struct batch *batch)
{
    bool waiting = false;
    for (size_t i = 0; i < batch->seat_count; i++) {
        advance(batch, &batch->seats[i]);
        waiting |= batch->seats[i].taken;
    }
    return waiting;
}

static void deliver(struct batch *batch, const struct engine_event *event)
{
    for (struct seat *seat = batch->seats; seat < batch->seats + batch->seat_count; seat++) {
        if (seat->taken && seat->player.chat.request == event->request)
            chat_take_event(&seat->player.chat, event);
    }
}

bool play_batch(struct session *session, struct round *round, struct batch_output output,
                struct error *error)
{
    struct batch batch = {.session = session,
                          .round = round,
                          .output = output,
                          .seat_count = size_max(engine_info(session->engine)->sequences, 1)};
    batch.seats = calloc(batch.seat_count, sizeof *batch.seats);
    if (!batch.seats)
        return FAIL_MEMORY(error);
    while (!interrupt_pending() && advance_all(&batch)) {
        struct pollfd sources[] = {
            {.fd = engine_event_descriptor(session->engine), .events = POLLIN},
            {.fd = interrupt_descriptor(), .events = POLLIN}};
        struct engine_event event;
        if (engine_next_event(session->engine, &event))
            deliver(&batch, &event);
        else
            poll(sources, COUNT_OF(sources), -1);
    }
    for (struct seat *seat = batch.seats; seat < batch.seats + batch.seat_count; seat++) {
        if (seat->taken) {
            chat_stop_reply(&seat->player.chat);
            leave_seat(&batch, seat);
        }
    }
    free(batch.seats);
    return true;
}

/* Plays a script on the full screen, with keys to pause it, step through it and take over. */
#include <math.h>

#include "app/base/signals.h"
#include "app/chat/loop.h"
#include "app/chat/show.h"
#include "app/replay/line.h"
#include "app/replay/play.h"
#include "app/replay/player.h"
#include "engine/base/clock.h"

static const double READING_SECONDS = 1.5; /* the pause after a reply */

struct watch {
    struct player player;
    bool paused;
    bool stepping; /* paused, but running up to the next reply */
    bool was_busy; /* a reply was running in the previous iteration */
    double due;
};

static void show_hint(struct watch *watch)
{
    struct chat *chat = &watch->player.chat;
    chat->key_hint = !watch->player.result ? NULL
                     : watch->paused       ? "PAUSED  Space play  Enter step  Esc take over"
                                           : "Space pause  Enter step  Esc take over";
    show_status(chat);
}

static void show_check(struct chat *chat, const struct check *check)
{
    const char *pattern = check->step ? check->step->text.data : "matches";
    if (check->passed)
        chat_say(chat, ENTRY_NOTE, "Passed: %s %s", check_kind(check), pattern);
    else if (check->step)
        chat_say(chat, ENTRY_WARNING, "Failed: %s %s", check_kind(check), pattern);
    for (size_t i = 0; !check->step && i < check->failure_count; i++)
        chat_say(chat, ENTRY_WARNING, "Failed at line %zu: %s", check->failures[i].line,
                 buffer_text(&check->failures[i].message));
}

static void show_notes(struct chat *chat, const struct result *result)
{
    SCOPED_BUFFER notes = {0};
    result_append_notes(result, &notes);
    if (notes.size > 0)
        chat_say(chat, ENTRY_NOTE, "%.*s", (int)notes.size - 1, notes.data);
}

static void hand_over(struct watch *watch)
{
    struct chat *chat = &watch->player.chat;
    const struct result *result = watch->player.result;
    size_t shown = result->check_count;
    player_stop(&watch->player);
    show_hint(watch);
    if (result->check_count > shown)
        show_check(chat, &result->checks[shown]);
    show_notes(chat, result);
    if (chat_is_idle(chat))
        chat_say(chat, ENTRY_NOTE, "The script has %s. The chat is yours.",
                 result->finished ? "ended" : "stopped");
}

static void on_input(void *context, struct input input)
{
    struct watch *watch = context;
    if (!watch->player.result || input.kind == INPUT_CONSENT)
        return;
    if (input.kind != INPUT_KEY || strcmp(input.text, "\033") == 0) {
        hand_over(watch);
    } else if (strcmp(input.text, " ") == 0) {
        watch->paused = !watch->paused;
        watch->stepping = false;
    } else if (strcmp(input.text, "\r") == 0) {
        watch->stepping = chat_is_idle(&watch->player.chat);
        watch->paused = true;
    }
    show_hint(watch);
}

/* When the script may go on. Checks and the end follow their reply at once, paused or not. */
static double next_due(const struct watch *watch)
{
    if (!watch->player.result || !chat_is_idle(&watch->player.chat))
        return INFINITY;
    const struct step *step = player_next_step(&watch->player);
    if (!step || step_is_check(step) || step_is_choice(step) || watch->stepping)
        return 0;
    return watch->paused ? INFINITY : watch->due;
}

static double advance(void *context)
{
    struct watch *watch = context;
    struct chat *chat = &watch->player.chat;
    if (watch->was_busy)
        watch->due = clock_seconds() + READING_SECONDS;
    while (next_due(watch) <= clock_seconds()) {
        const struct check *check = NULL;
        if (player_next_step(&watch->player))
            check = player_step(&watch->player);
        else
            hand_over(watch);
        if (check)
            show_check(chat, check);
        watch->stepping &= chat_is_idle(chat);
    }
    watch->was_busy = !chat_is_idle(chat);
    return next_due(watch);
}

bool play_watched(struct session *session, struct result *result, struct error *error)
{
    struct watch watch = {0};
    struct chat *chat = &watch.player.chat;
    player_init(&watch.player, session, result);
    signals_forward(true);
    struct display *screen = screen_open(&chat->view, error);
    if (screen) {
        chat_start(chat, screen);
        show_hint(&watch);
        chat_loop_run(chat, &(struct chat_driver){on_input, advance, &watch});
        player_stop(&watch.player);
        chat_stop_reply(chat);
    }
    bool played = screen && screen->methods->close(screen, error);
    played &= chat_finish(chat, played ? error : IGNORED_ERROR);
    player_free(&watch.player);
    signals_forward(false);
    return played;
}

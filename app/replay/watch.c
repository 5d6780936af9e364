/* Stands between the chat and the screen: it types the script's lines, and takes the keys that
 * pause it. Everything else passes through. */
#include <math.h>

#include "app/base/signals.h"
#include "app/chat/loop.h"
#include "app/chat/show.h"
#include "app/replay/play.h"
#include "app/replay/player.h"
#include "engine/base/clock.h"

static const double READING_SECONDS = 1.5; /* after a reply */

struct watch {
    struct display display;
    struct display *screen;
    struct player player;
    struct display_status status; /* the chat's latest */
    char hint[96];
    bool paused;
    bool stepping; /* paused, but on its way to the next reply */
    double due;
};

static struct display *screen_of(struct display *display)
{
    return ((struct watch *)display)->screen;
}

static void show_hint(struct watch *watch)
{
    struct display_status status = watch->status;
    if (watch->player.result) {
        snprintf(watch->hint, sizeof watch->hint, "%s  Enter step  Esc take over",
                 watch->paused ? "PAUSED  Space play" : "Space pause");
        status.hint = watch->hint;
        status.wants_keys = true;
    }
    watch->screen->methods->set_status(watch->screen, &status);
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
    struct buffer notes = {0};
    result_append_notes(result, &notes);
    if (notes.size > 0)
        chat_say(chat, ENTRY_NOTE, "%.*s", (int)notes.size - 1, notes.data);
    buffer_free(&notes);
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

static void take_key(struct watch *watch, const char *key)
{
    if (strcmp(key, " ") == 0) {
        watch->paused = !watch->paused;
        watch->stepping = false;
    } else if (strcmp(key, "\r") == 0) {
        watch->stepping = chat_is_idle(&watch->player.chat);
        watch->paused = true;
    } else if (strcmp(key, "\033") == 0) {
        hand_over(watch);
    }
    show_hint(watch);
}

/* When the script may go on. Checks and the end follow their reply at once, paused or not. */
static double next_due(const struct watch *watch)
{
    if (!watch->player.result || !chat_is_idle(&watch->player.chat))
        return INFINITY;
    const struct step *step = player_next_step(&watch->player);
    if (!step || step_is_check(step) || watch->stepping)
        return 0;
    return watch->paused ? INFINITY : watch->due;
}

static void advance(struct watch *watch)
{
    if (!player_next_step(&watch->player)) {
        hand_over(watch);
        return;
    }
    const struct check *check = player_step(&watch->player);
    if (check)
        show_check(&watch->player.chat, check);
    watch->stepping &= chat_is_idle(&watch->player.chat);
}

static struct input next_input(struct display *display)
{
    struct watch *watch = (struct watch *)display;
    struct input input = watch->screen->methods->next_input(watch->screen);
    if (!watch->player.result || input.kind == INPUT_SUSPEND)
        return input;
    if (input.kind == INPUT_KEY)
        take_key(watch, input.text);
    else if (input.kind != INPUT_NONE)
        hand_over(watch);
    while (input.kind == INPUT_NONE && next_due(watch) <= clock_seconds())
        advance(watch);
    return input;
}

static struct display_wait draw(struct display *display)
{
    struct watch *watch = (struct watch *)display;
    struct display_wait wait = watch->screen->methods->draw(watch->screen);
    wait.deadline = fmin(wait.deadline, next_due(watch));
    return wait;
}

static void set_status(struct display *display, const struct display_status *status)
{
    struct watch *watch = (struct watch *)display;
    if (watch->status.activity != ACTIVITY_IDLE)
        watch->due = clock_seconds() + READING_SECONDS;
    watch->status = *status;
    show_hint(watch);
}

static void add(struct display *display, enum entry_kind kind, const char *text)
{
    player_see_entry(&((struct watch *)display)->player, kind, text);
    screen_of(display)->methods->add(screen_of(display), kind, text);
}

static void extend(struct display *display, const char *text)
{
    screen_of(display)->methods->extend(screen_of(display), text);
}

static void rewind_entries(struct display *display, size_t count)
{
    screen_of(display)->methods->rewind(screen_of(display), count);
}

static bool act(struct display *display, const struct action *action)
{
    return display_act(screen_of(display), *action);
}

#define FORWARD(method)                                          \
    static void forward_##method(struct display *display)        \
    {                                                            \
        screen_of(display)->methods->method(screen_of(display)); \
    }
FORWARD(read)
FORWARD(resize)
FORWARD(leave_terminal)
FORWARD(enter_terminal)

static const struct display_methods methods = {
    .add = add,
    .extend = extend,
    .rewind = rewind_entries,
    .set_status = set_status,
    .act = act,
    .next_input = next_input,
    .draw = draw,
    .read = forward_read,
    .resize = forward_resize,
    .leave_terminal = forward_leave_terminal,
    .enter_terminal = forward_enter_terminal,
};

bool play_watched(struct session *session, struct result *result, struct error *error)
{
    if (!signals_open(error))
        return false;
    struct watch watch = {.display = {.methods = &methods, .interactive = true}};
    struct chat *chat = &watch.player.chat;
    player_init(&watch.player, session, result);
    watch.screen = screen_open(&chat->view, error);
    if (watch.screen) {
        chat_start(chat, &watch.display);
        show_hint(&watch);
        loop_run(chat);
        player_stop(&watch.player);
        chat_stop_reply(chat);
    }
    bool played = watch.screen && watch.screen->methods->close(watch.screen, error);
    struct error later_error;
    played &= chat_finish(chat, played ? error : &later_error);
    player_free(&watch.player);
    signals_close();
    return played;
}

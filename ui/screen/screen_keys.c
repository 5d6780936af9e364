#include "ui/screen/screen_keys.h"

#include <stdlib.h>

#include "ui/draw/terminal.h"
#include "ui/input/external_editor.h"
#include "ui/screen/screen_frame.h"
#include "ui/tokens.h"

static const struct input no_input = {.kind = INPUT_NONE};

void screen_close_overlay(struct screen *screen)
{
    if (screen->overlay && screen->overlay->release)
        screen->overlay->release(screen->overlay);
    free(screen->overlay);
    screen->overlay = NULL;
    screen_request_layout(screen);
}

void screen_show_overlay(struct screen *screen, struct overlay *overlay)
{
    screen_close_overlay(screen);
    screen->overlay = overlay;
    screen->out_of_memory |= !overlay;
}

bool screen_inspect(struct screen *screen, size_t entry)
{
    struct display_token token;
    if (!tokens_get(&screen->setup->source, entry, 0, &token))
        return false;
    screen_show_overlay(screen, inspector_open(&screen->setup->source, entry));
    return true;
}

void screen_edit_externally(struct screen *screen)
{
    terminal_leave();
    external_editor_run(&screen->notice);
    terminal_enter();
}

/* The text of an input must outlast the overlay or the key that it came from. */
static struct input with_text(struct screen *screen, struct input input, struct span text)
{
    buffer_truncate(&screen->input_text, 0);
    buffer_append(&screen->input_text, text.data, text.size);
    input.text = buffer_text(&screen->input_text);
    return input;
}

/* False if the overlay did not consume the key. */
static bool press_in_overlay(struct screen *screen, struct key key, struct input *input)
{
    struct overlay *overlay = screen->overlay;
    if ((key.kind == PRESS_ESCAPE && !overlay->asks && !overlay->takes_escape) ||
        key.kind == PRESS_INTERRUPT) {
        screen_close_overlay(screen);
        return key.kind == PRESS_ESCAPE || screen->status.activity == ACTIVITY_IDLE;
    }
    if (overlay->press(overlay, key, key_scroll_rows(key, screen->layout.transcript.height - 2),
                       input))
        return true;
    bool taken = !overlay->passes_last_key;
    /* A question may have interrupted a command that is being typed for the selected turn. */
    if (input->kind != INPUT_NONE && input->kind != INPUT_CONSENT)
        screen->highlights.selected = TRANSCRIPT_NONE;
    if (input->text)
        *input = with_text(screen, *input, span_of(input->text));
    screen_close_overlay(screen);
    return taken;
}

static void select_reply(struct screen *screen, int step)
{
    struct transcript *transcript = &screen->transcript;
    size_t entry = size_min(screen->highlights.selected, transcript->entry_count);
    do
        entry += (size_t)step;
    while (entry < transcript->entry_count && transcript->entries[entry].kind != ENTRY_REPLY);
    if (entry < transcript->entry_count) {
        screen->highlights.selected = entry;
    } else if (step > 0) {
        screen->highlights.selected = TRANSCRIPT_NONE;
        transcript_scroll(transcript, SCROLL_ALL);
    }
    screen->reveal_selected = true;
}

static struct input walk_branches(struct screen *screen, int step)
{
    const struct transcript *transcript = &screen->transcript;
    size_t entry = screen_has_selection(screen) ? screen->highlights.selected
                                                : transcript_latest_fork(transcript);
    if (entry == TRANSCRIPT_NONE || transcript->entries[entry].marks.branches < 2) {
        error_set(&screen->notice, "There is no other branch; /retry and /edit make one.");
        return no_input;
    }
    screen->reveal_selected = true;
    return (struct input){INPUT_BRANCH, .entry = entry, .step = step};
}

static void cycle_reasoning(struct screen *screen)
{
    static const char *const states[] = {[REASONING_FOLDED] = "folds when the answer begins",
                                         [REASONING_UNFOLDED] = "stays unfolded",
                                         [REASONING_HIDDEN] = "is hidden"};
    screen->format.reasoning = (screen->format.reasoning + 1) % REASONING_VIEW_COUNT;
    error_set(&screen->notice, "Thinking %s.", states[screen->format.reasoning]);
}

static void follow_shortcut(struct screen *screen, enum shortcut shortcut)
{
    size_t entry = screen_has_selection(screen) ? screen->highlights.selected
                                                : transcript_latest_reply(&screen->transcript);
    if (shortcut == SHORTCUT_EDITOR)
        screen_edit_externally(screen);
    else if (shortcut == SHORTCUT_SEARCH)
        screen_show_overlay(screen, search_open(&screen->transcript, &screen->highlights, ""));
    else if (shortcut == SHORTCUT_INSPECT && !screen_inspect(screen, entry))
        error_set(&screen->notice, "There are no tokens to inspect.");
    else if (shortcut == SHORTCUT_BARE)
        screen->format.bare = !screen->format.bare;
    else if (shortcut == SHORTCUT_REASONING)
        cycle_reasoning(screen);
}

static struct input edit(struct screen *screen, struct key key)
{
    if (screen->status.wants_keys && key_is(key, "\004"))
        return (struct input){.kind = INPUT_END};
    if (screen->status.wants_keys)
        return with_text(screen, (struct input){.kind = INPUT_KEY}, key.text);
    struct input input = editor_press(key);
    input.has_selection = screen_has_selection(screen);
    input.entry = screen->highlights.selected;
    if (input.kind != INPUT_NONE || key.kind == PRESS_ESCAPE)
        screen->highlights.selected = TRANSCRIPT_NONE;
    if (input.kind != INPUT_NONE)
        transcript_scroll(&screen->transcript, SCROLL_ALL);
    follow_shortcut(screen, bindings_take_shortcut());
    return input;
}

static struct input interrupt(struct screen *screen)
{
    if (screen->status.activity == ACTIVITY_IDLE) {
        error_set(&screen->notice,
                  editor_input_line().text.size > 0 ? "Up brings the line back." : "Ctrl-D quits.");
        editor_cancel();
    }
    return (struct input){.kind = INPUT_INTERRUPT};
}

static struct input press_in_chat(struct screen *screen, struct key key)
{
    switch (key.kind) {
    case PRESS_EDIT:
    case PRESS_PASTE:
    case PRESS_ESCAPE:
        return edit(screen, key);
    case PRESS_INTERRUPT:
        return interrupt(screen);
    case PRESS_BRANCH_LEFT:
    case PRESS_BRANCH_RIGHT:
        return walk_branches(screen, key.kind == PRESS_BRANCH_LEFT ? -1 : 1);
    case PRESS_TURN_UP:
    case PRESS_TURN_DOWN:
        select_reply(screen, key.kind == PRESS_TURN_UP ? -1 : 1);
        break;
    case PRESS_HELP:
        screen_show_overlay(screen, help_overlay_open(screen->setup->commands));
        break;
    default:
        transcript_scroll(&screen->transcript,
                          key_scroll_rows(key, screen->layout.transcript.height - 2));
    }
    return no_input;
}

struct input screen_press(struct screen *screen, struct key key)
{
    screen->notice.message[0] = '\0';
    screen_request_layout(screen);
    if (key.kind == PRESS_SUSPEND)
        return (struct input){.kind = INPUT_SUSPEND};
    if (key.kind == PRESS_REDRAW) {
        terminal_resize();
        return no_input;
    }
    struct input input = no_input;
    if (screen->overlay && press_in_overlay(screen, key, &input))
        return input;
    /* Bare text covers even an enlarged monitor, and so gets the keys that scroll. */
    bool is_function_key = key.kind >= PRESS_MONITOR && key.kind <= PRESS_F9;
    if (screen->monitor && (is_function_key || !screen->format.bare) &&
        monitor_press(screen->monitor, key)) {
        screen->format.bare = false;
        return no_input;
    }
    return press_in_chat(screen, key);
}

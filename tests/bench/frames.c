/* frames TURNS OUT: streams replies into a chat of so many turns on the terminal, and writes the
 * seconds that each frame took to OUT. There is no monitor, whose cost would hide the transcript's.
 */
#include <stdio.h>
#include <stdlib.h>

#include "engine/base/clock.h"
#include "ui/display.h"

enum { PIECE_SIZE = 4 };

static const char reply[] =
    "## Sorting\n\nA **stable** sort keeps equal items in the order in which they came, and so it "
    "can sort by one key after another.\n\n- `sorted` makes a new list\n- `sort` works in place\n\n"
    "```python\ndef by_name(rows):\n    return sorted(rows, key=lambda row: row[0])  # "
    "stable\n```\n\n"
    "| Method | Time |\n|---|---|\n| merge | n log n |\n| insertion | n squared |\n";

static const struct command_help *no_commands(size_t index UNUSED, enum help_topic *topic UNUSED)
{
    return NULL;
}

/* An action is the one way to have a frame drawn without waiting for its turn. */
static double time_frame(struct display *display)
{
    double start = clock_seconds();
    display_act(display, (struct action){.kind = ACTION_SETUP});
    return clock_seconds() - start;
}

static void stream_reply(struct display *display, FILE *out)
{
    for (size_t offset = 0; offset < strlen(reply); offset += PIECE_SIZE) {
        char piece[PIECE_SIZE + 1];
        snprintf(piece, sizeof piece, "%.*s", PIECE_SIZE, reply + offset);
        display->methods->extend(display, DELTA_ANSWER, span_of(piece));
        fprintf(out, "%.9f\n", time_frame(display));
    }
}

int main(int count, char **arguments)
{
    const struct display_setup setup = {"frames", "", "", .commands = no_commands, .advice = ""};
    struct error error = {.message = "usage: frames TURNS OUT"};
    FILE *out = count == 3 ? fopen(arguments[2], "we") : NULL;
    struct display *display = out ? screen_open(&setup, &error) : NULL;
    if (display) {
        for (long turns = strtol(arguments[1], NULL, 10); turns > 0; turns--) {
            display->methods->add(display, ENTRY_QUESTION, "How do I sort a list?");
            display->methods->add(display, ENTRY_REPLY, turns > 1 ? reply : "");
        }
        display->methods->set_status(display,
                                     &(struct display_status){.activity = ACTIVITY_DECODE});
        time_frame(display);
        stream_reply(display, out);
    }
    bool done = display && display->methods->close(display, &error);
    if (out)
        fclose(out);
    if (!done)
        fprintf(stderr, "%s\n", error.message);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

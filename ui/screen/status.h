/* The rows that frame the chat: the title, the rules and the status line. */
#pragma once

#include "ui/screen/layout.h"

void status_draw_title(struct area area, const struct display_setup *setup);

/* The rule above the input line also shows the selected turn (zero if none), what is queued, how
 * much is scrolled out of sight, and which branch the `latest` reply is. */
void status_draw_rules(const struct screen_layout *layout, const struct display_status *status,
                       size_t selected_turn, size_t rows_below, struct entry_marks latest);

void status_draw_line(struct area area, const struct display_setup *setup,
                      const struct display_status *status);

/* Lists the commands that match the input line. False, having drawn nothing, if there are none. */
bool status_draw_commands(struct area area, command_lister *commands, struct span input_line);

/* The rows that frame the chat: the title, the rules and the status line. */
#pragma once

#include "ui/screen/layout.h"

void status_draw_title(struct area area, const struct display_setup *setup);

/* What the rule above the input line shows, besides the queue. */
struct rule_notes {
    bool hides_question;       /* an overlay must be closed before it can be asked */
    size_t selected_turn;      /* zero if there is none */
    size_t rows_below;         /* of the transcript, scrolled out of sight */
    struct entry_marks latest; /* of the latest reply, for its branch */
};

void status_draw_rules(const struct screen_layout *layout, const struct display_status *status,
                       const struct rule_notes *notes);

void status_draw_line(struct area area, const struct display_setup *setup,
                      const struct display_status *status);

/* Lists the commands that match the input line. False, having drawn nothing, if there are none. */
bool status_draw_commands(struct area area, command_lister *commands, struct span input_line);

/* Recordings: the replies of one run of a script, with all that they depend on, as JSON. A run's
 * own replies are kept in the same form, to be written or to be compared. */
#pragma once

#include <jansson.h>

#include "app/options/options.h"
#include "app/store/conversation.h"

/* A recording with no turns yet. Null when memory runs out. */
json_t *recording_create(const struct engine_info *model, const struct model_choice *choice);

/* False when memory runs out. */
bool recording_add(json_t *recording, const struct turn *turn,
                   const struct engine_request *request);

json_t *recording_parse(struct span text, struct error *error);

bool recording_is_of(const json_t *recording, const struct engine_info *model);

size_t recording_turn_count(const json_t *recording);

/* The tools that were offered, as a request takes them; null if there were none. */
const char *recording_tools(const json_t *recording);

/* Replaces `steps` with those of a turn, which may not exist. */
bool recording_steps(const json_t *recording, size_t turn, struct message_list *steps,
                     struct error *error);

struct difference {
    struct buffer summary; /* one line */
    struct buffer changes; /* the model, settings or prompt that changed */
    const char *recorded;  /* the reply, borrowed; null if the recording has no such turn */
};

/* False if both have the same prompt, calls and reply at this turn, or neither has the turn.
 * Otherwise fills a zeroed `difference`. */
bool recording_differs(const json_t *recorded, const json_t *now, size_t turn,
                       struct difference *difference);

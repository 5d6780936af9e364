/* Plays one script into a chat, a step at a time, and keeps the result. Whoever drives it gives the
 * chat a display, and the engine's events. */
#pragma once

#include "app/chat/chat.h"
#include "app/replay/result.h"

struct player {
    struct chat chat;
    struct result *result; /* null once the player has stopped */
    size_t next;           /* the index of the next step */
    double started, step_started;
    struct buffer options;       /* of the latest /choose, which its reply points into */
    uint64_t seed_offset;        /* of this repeat */
    json_t *recording;           /* of this run */
    struct recorded_tools tools; /* of the scenario's recording */
};

/* `result` has only its scenario, case and repeat. The player must not move afterwards. */
void player_init(struct player *player, struct session *session, struct result *result);
void player_free(struct player *player);

/* Null if the script has ended, failed or been stopped. */
const struct step *player_next_step(const struct player *player);

/* Takes that step. The chat must be idle. Returns the check, if the step made one. */
const struct check *player_step(struct player *player);

/* Completes the result, which includes comparing the replies with the recording, or writing one if
 * the script has played to its end. The chat may go on without the player. */
void player_stop(struct player *player);

/* What an idle prefill leaves in a sequence for a message that may never be sent. */
#pragma once

#include "engine/model/sequence.h"

struct unsent {
    size_t written;    /* the end of the positions that it wrote; zero if there are none */
    size_t checkpoint; /* length of the checkpoint before the typed text; or zero */
};

/* Call it after each rewind. It zeroes the keys and values of the positions that were dropped,
 * since a saved cache holds whole chunks, with whatever lies past the last token. */
void unsent_erase(struct unsent *unsent, const struct sequence *sequence,
                  const struct kernels *kernels);

/* Where a checkpoint is to be taken for typed text that begins at `start`. It replaces the one for
 * an earlier start, so a message holds a single slot. */
size_t unsent_plan_checkpoint(struct unsent *unsent, struct sequence *sequence, size_t start);

/* For a request that was sent: frees that slot for the request's own checkpoint. */
void unsent_release(struct unsent *unsent, struct sequence *sequence);

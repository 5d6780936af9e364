/* What one choice of a chunk adds to the reply. Servers send text as a string or as typed parts,
 * and reasoning under several names. */
#pragma once

#include <jansson.h>

#include "engine/base/buffer.h"
#include "engine/remote/finish.h"

struct delta {
    struct buffer reasoning;
    struct buffer content;      /* the words of a refusal too */
    enum server_finish failure; /* set if it holds anything but an answer in text */
};

/* `choice` may be anything, null included. */
struct delta delta_read(const json_t *choice);
void delta_free(struct delta *delta);

/* Keys that a terminal reports with their modifiers: "CSI code ; modifiers u", and xterm's
 * "CSI 27 ; modifiers ; code ~". Readline knows neither form. */
#pragma once

#include "engine/base/common.h"

enum {
    EXTENDED_KEY_MAX = 8
};

/* Returns the traditional bytes for such a key, which may be in `storage`. Enter with Shift, Ctrl
 * or Alt becomes Alt-Enter. Anything else, or a key with no traditional form, is returned as is. */
struct span extended_key_translate(struct span sequence, char storage[EXTENDED_KEY_MAX]);

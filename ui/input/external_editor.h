/* Hands the draft to $VISUAL or $EDITOR. */
#pragma once

#include "engine/base/error.h"

/* The caller has given up the terminal. What the editor saves becomes the draft. On failure the
 * draft stays as it was. */
bool external_editor_run(struct error *error);

/* Edits the input line in $VISUAL or $EDITOR. */
#pragma once

#include "engine/base/error.h"

/* The caller has given up the terminal. What the editor saves becomes the input line. On failure
 * the input line stays as it was. */
bool external_editor_run(struct error *error);

/* A window's tokens: their counts, their latencies, and the parts of the time to the first. */
#pragma once

#include "engine/profile/view.h"
#include "engine/profile/window.h"

/* Fills in `view->tokens`. The view's phases must have been filled in. */
void profile_fill_tokens(struct profile_view *view, struct profile_window window);

/* What a phase's time in a window was spent on: by kernel, by thread and by layer. */
#pragma once

#include "engine/profile/view.h"
#include "engine/profile/window.h"

/* Of the derived fields, only `share` is filled in. */
struct phase_summary profile_summarize(struct profile_window window, enum profile_phase phase);

struct thread_row profile_thread(struct profile_window window, enum profile_phase phase,
                                 size_t thread);
struct layer_row profile_layer(struct profile_window window, enum profile_phase phase,
                               size_t layer);

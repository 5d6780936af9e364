/* What an empty chat shows: how to begin, and what to try. */
#pragma once

#include "ui/draw/pen.h"

/* Leaves out whatever does not fit whole. `advice` is that of a display_setup. */
void welcome_draw(struct area area, const char *advice);

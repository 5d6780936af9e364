/* What is shown in the transcript's place: the help, and the welcome of an empty chat. */
#pragma once

#include "ui/help.h"
#include "ui/screen/pen.h"

/* Starts at row `top`, or at the nearest one that fills the area, which it returns. */
int overlay_draw_help(struct area area, command_lister *commands, int top);

void overlay_draw_welcome(struct area area, const char *advice);

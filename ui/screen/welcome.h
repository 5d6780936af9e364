/* What an empty chat shows. */
#pragma once

#include "ui/draw/pen.h"

void welcome_draw(struct area area, const char *advice);

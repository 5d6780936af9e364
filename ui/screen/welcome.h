/* What an empty chat shows. */
#pragma once

#include "ui/screen/pen.h"

void welcome_draw(struct area area, const char *advice);

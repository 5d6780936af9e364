/* Light colouring of code: keywords, strings, numbers and comments, and the lines of a diff. */
#pragma once

#include "ui/text/styled.h"

/* `language` is as a code fence names it. Code in an unknown one is left alone. */
void highlight_code(struct styled *code, struct span language);

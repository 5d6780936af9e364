/* Lays Markdown out in rows. */
#pragma once

#include "ui/text/styled.h"

/* Appends the rows of printable `text`, after an empty one if there are some already. Its code
 * blocks are numbered on from `code_blocks`; returns the last number. */
size_t markdown_lay_out(struct span text, int width, size_t code_blocks, struct rows *rows);

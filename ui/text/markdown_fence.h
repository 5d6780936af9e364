/* Masks fenced code blocks. Fences are tildes in the mask, so that none can be read as a code span.
 * It allows for two habits of models: nested blocks with fences of one length, and code that lacks
 * the indentation of the list item around it. */
#pragma once

#include "ui/text/markdown_masker.h"

/* The number of backticks or tildes in the fence at `at`; zero if there is no fence. */
size_t fence_size(const char *at);

/* Opens a block if `at`, which follows the indentation and markers of `line`, is a fence. */
bool fence_open(struct masker *masker, const char *line, const char *at);

/* Masks the next line of the open block. False if the block ended before that line. */
bool fence_mask_line(struct masker *masker, const char *line);

/* A reply's thinking: what stands between THINKING_OPEN, at its start, and THINKING_CLOSE. A server
 * whose template opens the thinking sends only THINKING_CLOSE. */
#pragma once

#include "engine/base/common.h"

#define THINKING_OPEN "<think>"
#define THINKING_CLOSE "</think>"

/* Spans of the reply, without the marks and the blank space around them. */
struct reply_parts {
    struct span thinking;
    struct span answer;
    bool thinking_open; /* the answer has not begun */
};

struct reply_parts thinking_split(struct span reply);

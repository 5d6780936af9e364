/* Ends a reply at the first of some strings, which is not part of the reply. Text that may be the
 * start of one is held back until the next bytes decide. Nothing is allocated. */
#pragma once

#include "engine/base/common.h"
#include "engine/sample/sampling.h"

/* Zeroed but for `strings`, it is at the start of a reply. */
struct stop_matcher {
    const struct stop_list *strings; /* may be null */
    char pending[STOP_STRING_SIZE_MAX];
    size_t size;     /* of `pending` */
    size_t released; /* the bytes at its start that the last call returned */
    bool passing;    /* a stop string may begin in the current text, but not end in it */
    bool matched;
};

/* Takes bytes from the start of `text`, and returns those that are now known to be part of the
 * reply, valid until the next call. Call it until `text` is empty. */
struct span stop_matcher_take(struct stop_matcher *matcher, struct span *text);

/* Whether it has strings to look for, and is neither in the middle of one nor past one. */
bool stop_matcher_is_scanning(const struct stop_matcher *matcher);

/* Releases what is held back, at the end of the reply or before a marker. */
struct span stop_matcher_finish(struct stop_matcher *matcher);

/* Matches a control token, which prints nothing, by its spelling. */
void stop_matcher_take_control(struct stop_matcher *matcher, struct span spelling);

/* Prefix reuse across sequences: which idle one a new reply takes, and what it copies from the
 * others, busy or idle. `replies` are all `count` of the scheduler's, and `reply` is among them. */
#pragma once

#include "engine/local/reply.h"

/* Exchanges the reply's sequences for the idle ones that suit its prompt best. */
void prefix_cache_choose(struct reply *replies, size_t count, struct reply *reply);

/* Brings the reply's sequence nearer to the longest prefix that any has. False if it should be
 * called again after the next pass: there is more to copy, or another reply is computing a long
 * prefix of this one's prompt. */
bool prefix_cache_gather(struct reply *replies, size_t count, struct reply *reply);

/* Then rewinds the sequence and starts the reply. */
void prefix_cache_start(const struct reply *replies, size_t count, struct reply *reply);

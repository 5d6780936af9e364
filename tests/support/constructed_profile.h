/* A published profile whose counters are made up, so that every metric has a known answer. */
#pragma once

#include "engine/profile/counters.h"

/* Two threads and two layers, with ceilings of 1 GB/s (4 from the cache), 10 Gop/s in integers and
 * 1 in floats. Its model, of 1 GB, does not fit in its cache. */
struct profile *constructed_profile_create(void);

/* Adds one reply that decodes 4 tokens in 10 s:
 *
 *     role       layer  lasts  thread 0  thread 1  GB  Gop  formats    last to finish
 *     qkv        0      6 s    6 s       2 s       2   4    Q4_K Q6_K  0
 *     attention  1      1 s    1 s       1 s       0   0.8             1
 *     sample     none   2 s    2 s
 *
 * One more second passes between dispatches. Thread 1 spins for 1 s, and moves once. */
void constructed_profile_add_reply(struct profile *profile);

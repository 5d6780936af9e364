/* Periodically records the timeline of a token, and passes it to readers through the profile's
 * block. Calls come from the dispatching thread, unless a comment says otherwise. */
#pragma once

#include <stdbool.h>

#include "engine/profile/timeline.h"
#include "engine/profile/trace.h"

struct profile;

/* Call before each forward pass, except a drafting head's. It finishes the last recording, and
 * begins one if that is due. `tokens` is zero for a pass that does not only decode. */
void profile_begin_timeline(struct profile *profile, size_t tokens, size_t depth);

/* During a recording, each worker adds its share of a dispatch, and then the step is added. */
void profile_record_work(const struct profile *profile, size_t worker, struct interval work);
void profile_record_step(const struct profile *profile, struct interval dispatch, size_t layer,
                         enum profile_op op, size_t items);

/* Publishes the recording, if there is one and it got as far as emitting its token. */
void profile_finish_timeline(struct profile *profile);

/* Any thread or process may call it, with a timeline of the profile's threads and layers. False if
 * none is newer than the serial number `known`, or if it changed meanwhile; `timeline` is then not
 * to be used. */
bool profile_read_timeline(const struct profile *profile, uint64_t known,
                           struct timeline *timeline);

/* Publishes the timeline of `from`, unless it is half written. The profiles have the same shape,
 * and no thread may be writing `from`. */
void profile_copy_timeline(struct profile *to, const struct profile *from);

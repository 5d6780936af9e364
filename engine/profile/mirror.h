/* Sends a profile to another machine, which keeps a mirror of it for the monitor. An export is
 * unsigned LEB128 numbers: the block's version, its threads, layers and experts, the writer's
 * time, and then each word of the block. */
#pragma once

#include "engine/base/buffer.h"

#define PROFILE_MEDIA_TYPE "application/vnd.vitro.profile"

struct profile;

/* Any thread may call it. */
void profile_export(const struct profile *profile, struct buffer *out);

/* A private profile that holds an export from `server`, with nothing running. Null if the export is
 * damaged or of another version, or if memory runs out. Free it with profile_destroy. */
struct profile *profile_mirror_create(struct span export, const char *server);

/* One thread makes the calls below. Between `begin` and `end`, the mirror shows a running reply. */
void profile_mirror_begin(struct profile *mirror);

/* False, with no change, for a damaged export or one of another model or thread count. Behind a
 * load balancer, it also refuses any server but the first to answer since `begin`. */
bool profile_mirror_update(struct profile *mirror, struct span export);

void profile_mirror_end(struct profile *mirror);

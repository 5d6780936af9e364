/* Reading the profile of another vitro that the same user runs. */
#pragma once

#include "engine/base/error.h"
#include "engine/profile/snapshot.h"

struct profile_process {
    int pid;
    struct profile_setup setup;
};

/* The processes that can be attached to. Returns how many it wrote. */
size_t profile_list(struct profile_process *processes, size_t capacity);

/* Maps a profile read-only. Its last values stay readable after its owner exits. */
struct profile *profile_attach(int pid, struct error *error);
void profile_detach(struct profile *profile);

/* False once the process has ended or closed this model; attaching again finds its next model. */
bool profile_is_live(const struct profile *profile, int pid);

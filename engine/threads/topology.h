/* The cores and memory nodes that this process may use, and where each worker belongs. */
#pragma once

#include <stddef.h>

#include "engine/base/buffer.h"
#include "engine/threads/pinning.h"
#include "engine/threads/team.h"

struct topology;

/* Describes the calling thread's affinity mask. A nonzero `core_limit` below the mask's number of
 * cores means that the cores are shared with other processes. */
struct topology *topology_create(size_t core_limit, struct error *error);
void topology_destroy(struct topology *topology);

/* The least of the physical cores in the mask, the limit and the control group's quota. */
size_t topology_usable_cores(const struct topology *topology);

/* The usable cores, without those so slow that the others would wait for them. */
size_t topology_default_workers(const struct topology *topology);

/* The most workers that can run at once: one per hardware thread, unless a limit or a quota allows
 * fewer cores than the mask has. */
size_t topology_max_workers(const struct topology *topology);

/* Appends the mask's CPUs, as in "0-3,8". */
void topology_append_mask(const struct topology *topology, struct buffer *out);

struct topology_sizes {
    size_t cache_bytes[3]; /* of each level's data caches together */
    size_t memory_nodes;   /* of the mask */
    size_t machine_nodes;  /* including those outside the mask */
};

struct topology_sizes topology_sizes(const struct topology *topology);

/* Whether the mask lies within one of the machine's several memory nodes. */
bool topology_is_within_one_node(const struct topology *topology);

/* Empty if the system does not say. It lives as long as the topology. */
const char *topology_cpu_name(const struct topology *topology);

/* Workers take the fastest cores first, and spread evenly over the nodes. They are one team if the
 * cores are shared with other processes, or if they outnumber the hardware threads. */
struct teams topology_teams(const struct topology *topology, size_t workers);

/* Call it before any worker is placed. The default is PIN_AUTO. */
void topology_set_pinning(struct topology *topology, enum pinning pinning);

/* Whether this many workers are pinned. They never are if the cores are shared with other
 * processes, or if they outnumber the hardware threads. */
bool topology_pins(const struct topology *topology, size_t workers);

/* Binds the calling thread as the given worker. An unpinned worker may run on any core of its team.
 * Pages that the thread touches first are interleaved over the mask's NUMA nodes, if it has
 * several. */
void topology_bind_thread(const struct topology *topology, const struct teams *teams,
                          size_t worker);

/* Restores the calling thread's affinity to the whole mask. */
void topology_unbind_thread(const struct topology *topology);

/* Allocates the range's untouched pages on the node, while that has room. */
void topology_bind_memory(const struct topology *topology, void *start, size_t size, unsigned node);

/* Interleaves the range's untouched pages over the mask's nodes, whichever thread touches them. */
void topology_spread_memory(const struct topology *topology, void *start, size_t size);

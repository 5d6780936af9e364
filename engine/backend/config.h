/* How a model is to be run. Zeroed, every choice is the default. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "engine/base/buffer.h"
#include "engine/base/progress.h"
#include "engine/model/cache_type.h"
#include "engine/threads/pinning.h"

enum drafting {
    DRAFT_AUTO, /* as many draft tokens as raise the speed */
    DRAFT_OFF,
};

enum {
    ENGINE_MAX_SEQUENCES = 64,
    ENGINE_MAX_REQUESTS = 512, /* running or queued */
    ENGINE_DEFAULT_BATCH = 512,
    ENGINE_MAX_THREADS = 1024,
};

struct engine_config {
    const char *model_path;    /* a GGUF file, or a checkpoint folder to run in its own floats */
    const char *template_path; /* replaces the model's chat template */
    const char *isa;           /* null: the best that the CPU has */
    size_t threads;            /* 0: one for each core that the process may use */
    size_t core_limit;         /* the most cores that it may use; 0: no limit */
    size_t processes;          /* of the job on this host, which share its memory; 0: one */
    size_t context;            /* in tokens; 0: what the model was trained for */
    size_t batch;              /* the most tokens in one forward pass */
    size_t sequences;          /* requests that run at once, each with its own sequence; 0: one */
    enum cache_type key_type;
    enum cache_type value_type;
    bool completion_only; /* no request will hold messages, so no chat template is needed */
    bool serving;         /* it scores prompts in large batches, and its profile lists requests */
    bool quick_start;     /* load a cached file during the first requests, not before them */
    bool lock_weights;    /* in memory; if the system refuses, the info's note says so */
    bool sequences_may_shrink; /* where memory is short; the engine's info has their number */
    enum drafting drafting;
    enum pinning pinning;
    /* Where to look for a drafter if none is named and the model has no head of its own. It appends
     * the paths of files of at most that size, each with its NUL. Null looks nowhere. */
    void (*list_draft_files)(const char *model_path, uint64_t most_bytes, struct buffer *paths);
    const char *draft_path;          /* a small model with the same vocabulary; may be null */
    const struct progress *progress; /* of loading, in bytes of weights; may be null */

    /* If set, an OpenAI-compatible server answers. `model_path` is then its name for the model, or
     * null to ask it, and only `sequences` and `completion_only` also apply. */
    const char *api_url;
    const char *api_key; /* may be null */
};

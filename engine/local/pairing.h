/* Pairs a model with a draft model or a drafting head that is already on disk. The model has been
 * allocated by then, so the choice cannot change its context or how its weights are held. */
#pragma once

#include "engine/local/runner.h"

struct pairing {
    struct runner *draft; /* allocated, with `host` as its host; null if there is none */
    bool none_on_disk;    /* memory is left for one, but no file suits */
};

/* Takes the best of the files that `config->list_draft_files` lists. It cannot fail: a file that
 * cannot be used, for any reason, is skipped. Call it before the host's sequences are used. */
struct pairing pairing_find(const struct engine_config *config, struct runner *host);

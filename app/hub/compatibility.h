/* Whether vitro can run a model, and whether this machine has the memory for it. */
#pragma once

#include "engine/backend/config.h"
#include "engine/model/model.h"

enum fitness {
    FIT_NOT,
    FIT_FOR_TEXT, /* its chat template is missing or cannot be read */
    FIT_FOR_CHAT,
};

/* Short of FIT_FOR_CHAT, `reason` says why, without the file's name. */
enum fitness fitness_judge(const struct model_file *file, struct error *reason);

/* The bytes of memory that this process can take without swapping. */
uint64_t fitness_memory(void);

/* Prints a note with the numbers if the weights at `path` are larger than that. */
void fitness_warn_of_size(const char *name, const char *path);

/* The flags that would make this model's cache smaller, as advice. */
const char *fitness_cache_remedy(const struct shape *shape, const struct engine_config *config);

/* Prints a note if the weights of `config`'s model fit, but not beside the caches of a context that
 * the user chose. The engine fits a default one. */
void fitness_warn_of_context(const struct engine_config *config);

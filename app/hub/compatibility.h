/* Whether vitro can run a model, and whether this machine has the memory for it. */
#pragma once

#include "engine/backend/config.h"
#include "engine/model/model.h"

enum compatibility {
    COMPATIBLE_NOT,
    COMPATIBLE_FOR_TEXT, /* its chat template is missing or cannot be read */
    COMPATIBLE_FOR_CHAT,
};

/* Unless it returns COMPATIBLE_FOR_CHAT, `reason` says why, without the file's name. */
enum compatibility compatibility_judge(const struct model_file *file, struct error *reason);

/* Prints a note with the numbers if the weights at `path` exceed the available memory. */
void compatibility_warn_of_size(const char *name, const char *path);

/* The flags that would make this model's cache smaller, as advice. */
const char *compatibility_cache_remedy(const struct shape *shape,
                                       const struct engine_config *config);

/* Prints a note if the weights of `config`'s model fit, but not beside the caches of a context that
 * the user chose. The engine shrinks a default context to fit. */
void compatibility_warn_of_context(const struct engine_config *config);

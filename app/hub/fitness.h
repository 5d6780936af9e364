/* Whether vitro can run a model, and whether this machine has the memory for it. */
#pragma once

#include "engine/config.h"
#include "engine/model/model.h"

enum fitness {
    FIT_NOT,
    FIT_FOR_TEXT, /* its chat template is missing or cannot be read */
    FIT_FOR_CHAT,
};

/* Short of FIT_FOR_CHAT, `reason` says why, without the file's name. */
enum fitness fitness_judge(const struct model_file *file, struct error *reason);

/* The bytes of all the tensors. */
uint64_t fitness_weights_size(const struct model_file *file);

/* The bytes of memory that this process may use. */
uint64_t fitness_memory(void);

/* Prints a note with the numbers if the weights at `path` are larger than that. */
void fitness_warn_of_size(const char *name, const char *path);

/* The same if the weights of `config`'s model fit, but not beside its caches once they are full. */
void fitness_warn_of_context(const struct engine_config *config);

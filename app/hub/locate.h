/* Resolves a model's name to a path for model_file_open. It downloads and converts as needed, with
 * progress on standard error. The caller frees the path. */
#pragma once

#include <jansson.h>

#include "app/hub/catalog.h"

/* The model as it was published: a GGUF file or a checkpoint folder. */
char *locate_source(const char *name, struct error *error);

/* The model as it is to be run. A checkpoint is converted to `quant` once and cached; null means
 * Q8_0, and "none" its own floats. A GGUF is used as it is, and takes only null or "none". A model
 * that is larger than memory gets a note. */
char *locate_runnable(const char *name, const char *quant, struct error *error);

/* The settings stored with an ollama model; null for any other name. They are a JSON object, which
 * the caller releases: the parameters under ollama's names (temperature, num_ctx, stop and so on),
 * unchecked, and if the model has them, "system", a string, and "messages", a list of objects with
 * the strings "role" and "content". */
bool locate_defaults(const char *name, json_t **defaults, struct error *error);

/* The same model as locate_source gives, if it is on this machine. Nothing is downloaded. */
bool locate_on_disk(const char *name, struct path *path);

/* Adds the named conversion, or all those of the named checkpoint. Fails if there is none. */
bool locate_conversions(const char *name, struct catalog *found, struct error *error);

/* Ollama's store, which vitro only reads. A model there is [[HOST/]NAMESPACE/]NAME[:TAG]:
 *
 *     manifests/HOST/NAMESPACE/NAME/TAG    JSON that lists the model's layers
 *     blobs/sha256-HASH                    a layer; one of them is the GGUF file */
#pragma once

#include <jansson.h>

#include "app/base/paths.h"
#include "app/hub/repository.h"

/* The manifest of the model of this name; false if the store has none. */
bool ollama_find(const char *name, struct path *manifest);

/* The GGUF file that a manifest from ollama_find names. A model with an adapter is refused. */
bool ollama_weights(const struct path *manifest, struct path *model, struct error *error);

/* The settings in such a manifest's layers, as locate_defaults describes them. */
bool ollama_read_defaults(const struct path *manifest, json_t **defaults, struct error *error);

/* Adds an entry for each model, whose path is the name that ollama_find takes. */
bool ollama_list(struct hub_listing *names, struct error *error);

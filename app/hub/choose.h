/* Selects the files of a repository that make up the requested model. The same rules serve for the
 * Hub's listing and for a cached snapshot, which may hold only some of the files. Side files must
 * have been removed from the listing. */
#pragma once

#include "app/hub/repository.h"

/* Selects either the GGUF file whose name holds `quant`, with its other parts, or a whole
 * checkpoint. An empty `quant` takes the default GGUF, or else the checkpoint. Returns the path to
 * open, which the listing owns: the GGUF's, or "" for the folder itself. Null if there is none. */
const char *choose_model(struct hub_listing *listing, const char *quant, struct error *error);

/* The bytes of the model at such a path, in a listing where nothing is selected yet; zero if there
 * is no model there. */
uint64_t choose_size(struct hub_listing *listing, const char *inside);

bool choose_has_checkpoint(const struct hub_listing *listing);

/* A GGUF file that is whole, or the first part of one that is split. */
bool is_gguf_model(const char *path);
bool is_first_part(const char *path);

/* The last word of a GGUF file's name, before the number of its part: "Q4_K_M". */
struct span quant_in_name(const char *path);

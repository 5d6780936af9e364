/* Models from the Hugging Face Hub, by way of its cache. `model` gets the path of a GGUF file or of
 * a checkpoint folder. */
#pragma once

#include "app/base/paths.h"
#include "app/hub/repository.h"

enum hub_purpose {
    HUB_TO_RUN,  /* a model that vitro cannot run is refused before its weights are downloaded */
    HUB_TO_READ, /* any GGUF file will do, since it can still be inspected */
};

/* Uses the cached copy without any request, or else downloads the model. */
bool hub_find(const struct hub_name *name, enum hub_purpose purpose, struct path *model,
              struct error *error);

/* Downloads the newest revision. Uses the cached copy if the Hub cannot be reached. */
bool hub_pull(const struct hub_name *name, struct path *model, struct error *error);

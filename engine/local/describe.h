/* What the engine tells its client about a model in this process. */
#pragma once

#include "engine/backend/request.h"
#include "engine/local/runner.h"

/* What the file says: name, format, identity and sampling defaults. */
bool describe_model(const struct model_file *file, struct engine_info *info, struct error *error);

/* How it is run. */
void describe_runner(const struct runner *runner, struct engine_info *info);

/* What `vitro tune` measured, as tables and as JSON. */
#pragma once

#include "app/bench/tuning.h"

void tuning_append_text(const struct tuning *tuning, struct buffer *out);

/* A new object. Null when memory runs out. */
json_t *tuning_to_json(const struct tuning *tuning, bool complete);

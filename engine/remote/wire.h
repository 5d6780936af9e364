/* JSON to and from a server. In both directions, NULs and bytes that are not UTF-8 become U+FFFD.
 */
#pragma once

#include "engine/base/json_file.h"

/* Null unless the bytes are a JSON object or array. */
json_t *wire_parse(struct span bytes);

/* The same for a chunk of a reply; json_repair.h describes `high_surrogate`. */
json_t *wire_parse_chunk(struct span bytes, unsigned *high_surrogate);

/* Empty unless `value` is a string. */
struct span wire_text(const json_t *value);

/* Zero unless the field is a count. */
size_t wire_count(const json_t *object, const char *key);

/* What a server says went wrong, in any of the shapes that are in use; or null. */
const json_t *wire_complaint(const json_t *answer);

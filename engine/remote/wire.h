/* Reads a server's JSON, which is often less strict than Jansson requires. */
#pragma once

#include "engine/base/json_file.h"

/* Null unless the bytes are a JSON object or array. NULs and bytes that are not UTF-8 become
 * U+FFFD. A server that cuts text by UTF-16 units may split a surrogate pair between two chunks;
 * `high_surrogate` carries its first half to the next call. It is null for other JSON. */
json_t *wire_parse(struct span bytes, unsigned *high_surrogate);

/* Empty unless `value` is a string. */
struct span wire_text(const json_t *value);

/* Zero unless the field is a count. */
size_t wire_count(const json_t *object, const char *key);

/* What a server says went wrong, in any of the shapes that are in use; or null. */
const json_t *wire_error(const json_t *answer);

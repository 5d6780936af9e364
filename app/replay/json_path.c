#include "app/replay/json_path.h"

#include <stdlib.h>

#include "engine/base/reply_layout.h"

size_t json_path_size(struct span text)
{
    size_t size = 0;
    for (bool quoted = false; size < text.size && (quoted || !byte_is_space(text.data[size]));)
        quoted ^= text.data[size++] == '"';
    return size;
}

/* These return the rest of the path, or null if it is malformed. */

static const char *follow_index(const char *path, const json_t **at)
{
    size_t digits = strspn(path, "0123456789");
    *at = json_array_get(*at, strtoul(path, NULL, 10));
    return digits > 0 && path[digits] == ']' ? path + digits + 1 : NULL;
}

static const char *follow_name(const char *path, const json_t **at)
{
    bool quoted = *path == '"';
    path += quoted;
    size_t size = strcspn(path, quoted ? "\"" : ".[]\"");
    json_t *object = (json_t *)*at, *value;
    const char *key;
    *at = NULL;
    json_object_foreach(object, key, value)
        if (span_equals((struct span){path, size}, key))
            *at = value;
    return (quoted ? path[size] == '"' : size > 0) ? path + size + quoted : NULL;
}

bool json_path_follow(const json_t *root, const char *path, const json_t **found,
                      struct error *error)
{
    const char *rest = path + (path[0] == '$' && strchr(".[", path[1])); /* JSONPath's root */
    rest += rest[0] == '.' && strchr("[", rest[1]);
    *found = root;
    while (rest && *rest) {
        if (*rest == '[')
            rest = follow_index(rest + 1, found);
        else
            rest = *rest == '.' || rest == path ? follow_name(rest + (*rest == '.'), found) : NULL;
    }
    return rest || FAIL(error, "'%.200s' is not the path of a field, such as items[0].name", path);
}

#include "app/hub/name.h"

#include <ctype.h>
#include <string.h>

/* Copies the part that `*text` starts with, and steps past it. */
static bool take_part(const char **text, char part[static HUB_PART_MAX + 1])
{
    const char *start = *text;
    while (isascii(**text) && (isalnum(**text) || (**text && strchr("._-", **text))))
        ++*text;
    size_t size = (size_t)(*text - start);
    if (size == 0 || size > HUB_PART_MAX || *start == '.' || *start == '-')
        return false;
    memcpy(part, start, size);
    return true;
}

bool hub_name_parse(const char *text, struct hub_name *name)
{
    *name = (struct hub_name){0};
    if (!take_part(&text, name->owner) || *text++ != '/' || !take_part(&text, name->repo))
        return false;
    return *text == '\0' || (*text++ == ':' && take_part(&text, name->quant) && *text == '\0');
}

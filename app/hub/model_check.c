#include "app/hub/model_check.h"

#include <stdio.h>

#include "app/hub/ollama.h"
#include "engine/base/text.h"
#include "engine/import/model_open.h"

static void examine(const struct catalog_entry *entry, struct model_check *check)
{
    struct path manifest, weights;
    if (entry->store == STORE_OLLAMA && ollama_find(entry->name, &manifest) &&
        !ollama_weights(&manifest, &weights, &check->reason))
        return;
    struct model_file *file = model_file_open(entry->path, &check->reason);
    if (!file)
        return;
    struct span architecture = span_of("");
    metadata_get_text(file->metadata, "general.architecture", &architecture, &check->reason);
    snprintf(check->architecture, sizeof check->architecture, "%.*s", SPAN_ARGUMENTS(architecture));
    check->format = model_file_format_name(file);
    check->compatibility = compatibility_judge(file, &check->reason);
    model_file_close(file);
}

struct model_check model_check(const struct catalog_entry *entry)
{
    struct model_check check = {.compatibility = COMPATIBLE_NOT, .format = ""};
    examine(entry, &check);
    const char *rest = text_after(check.reason.message, entry->path);
    if (rest) {
        rest += strspn(rest, "/: ");
        memmove(check.reason.message, rest, strlen(rest) + 1);
    }
    return check;
}

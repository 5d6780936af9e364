#include "app/tools/tool_catalog.h"

#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#include "app/base/write.h"
#include "app/tools/file_tools.h"

#define SEPARATOR "__"

enum {
    LABEL_MAX = 24,
    HASH_SIZE = 9, /* "_" and eight digits */
    CONTESTED = -1,
};

/* With room for one byte too many, which shows that it was cut. */
struct tool_name {
    char text[TOOL_NAME_MAX + 2];
};

static bool is_allowed(char byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
           (byte >= '0' && byte <= '9') || byte == '-' || byte == '_';
}

/* Each run of other bytes becomes one "_". */
static struct tool_name sanitize(const char *text)
{
    struct tool_name name = {0};
    for (size_t i = 0, size = 0; text[i] && size <= TOOL_NAME_MAX; i++) {
        if (is_allowed(text[i]))
            name.text[size++] = text[i];
        else if (i == 0 || is_allowed(text[i - 1]))
            name.text[size++] = '_';
    }
    return name;
}

/* A label holds no "__" and does not end in "_", so a name's first "__" ends it. It depends on the
 * config alone: `used` has the labels of the servers before, working or not. */
static bool choose_label(const char *server, json_t *used, struct tool_name *label)
{
    struct tool_name whole = sanitize(server);
    char base[LABEL_MAX + 1] = "";
    size_t size = 0;
    for (const char *at = whole.text; *at && size < LABEL_MAX; at++) {
        if (*at != '_' || (size > 0 && base[size - 1] != '_'))
            base[size++] = *at;
    }
    if (size > 0 && base[size - 1] == '_')
        base[size - 1] = '\0';
    const char *stem = *base ? base : "server";
    snprintf(label->text, sizeof label->text, "%s", stem);
    for (unsigned number = 2; json_object_get(used, label->text); number++)
        snprintf(label->text, sizeof label->text, "%s-%u", stem, number);
    return json_object_set_new(used, label->text, json_true()) == 0;
}

/* Maps each sanitized name to the one source that has it, or to CONTESTED. */
static bool find_owners(json_t *owners, const struct tool_catalog_source *sources, size_t count)
{
    for (size_t source = 0; source < count; source++) {
        size_t index;
        json_t *tool;
        json_array_foreach(sources[source].tools, index, tool) {
            struct tool_name name = sanitize(json_text_field(tool, "name"));
            const json_t *owner = json_object_get(owners, name.text);
            bool is_shared = owner && json_integer_value(owner) != (json_int_t)source;
            json_t *verdict = json_integer(is_shared ? CONTESTED : (json_int_t)source);
            if (json_object_set_new(owners, name.text, verdict) != 0)
                return false;
        }
    }
    return true;
}

struct tool_naming {
    json_t *owners;
    json_t *taken; /* the names given so far */
    struct tool_name label;
};

/* A server's tools are sorted by name. */
static bool is_offered(const json_t *tools, const char *name)
{
    for (size_t low = 0, high = json_array_size(tools); low < high;) {
        size_t middle = (low + high) / 2;
        int order = strcmp(json_text_field(json_array_get(tools, middle), "name"), name);
        if (order == 0)
            return true;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

/* A name that is too long, or that sanitizing has made the same as another of its server's, ends
 * in a hash of the original. The built-in names are kept free even when those tools are off. */
static struct tool_name choose_name(const struct tool_naming *naming, const json_t *tools,
                                    const char *original)
{
    struct tool_name own = sanitize(original), name = own;
    bool was_changed = strcmp(own.text, original) != 0;
    bool needs_hash = was_changed && is_offered(tools, own.text);
    if (!needs_hash && strlen(own.text) <= TOOL_NAME_MAX && !strstr(own.text, SEPARATOR) &&
        !file_tools_have(own.text) && !json_object_get(naming->taken, own.text) &&
        json_integer_value(json_object_get(naming->owners, own.text)) != CONTESTED)
        return name;
    int size =
        snprintf(name.text, sizeof name.text, "%s" SEPARATOR "%s", naming->label.text, own.text);
    if (needs_hash || size > TOOL_NAME_MAX || json_object_get(naming->taken, name.text))
        snprintf(name.text + size_min((size_t)size, TOOL_NAME_MAX - HASH_SIZE), HASH_SIZE + 1,
                 "_%08x", (unsigned)XXH32(original, strlen(original), 0));
    return name;
}

static bool add_entry(struct tool_catalog *catalog, const char *name, size_t source,
                      const json_t *tool)
{
    struct tool_catalog_entry *entry = &catalog->entries[catalog->count++];
    *entry = (struct tool_catalog_entry){.source = source, .tool = tool};
    memcpy(entry->name, name, strnlen(name, TOOL_NAME_MAX));
    catalog->json = json_with_item(
        catalog->json,
        json_pack("{ss s{ss sO sO}}", "type", "function", "function", "name", name, "description",
                  json_field(tool, "description"), "parameters", json_field(tool, "parameters")));
    return catalog->json != NULL;
}

static bool add_source(struct tool_catalog *catalog, const struct tool_naming *naming,
                       const struct tool_catalog_source *source, size_t source_index)
{
    size_t index;
    json_t *tool;
    json_array_foreach(source->tools, index, tool) {
        const char *original = json_text_field(tool, "name");
        struct tool_name name =
            source->server ? choose_name(naming, source->tools, original) : sanitize(original);
        if (json_object_get(naming->taken, name.text))
            continue; /* the server has imitated the hash of another of its own */
        if (json_object_set_new(naming->taken, name.text, json_true()) != 0 ||
            !add_entry(catalog, name.text, source_index, tool))
            return false;
    }
    return true;
}

bool tool_catalog_build(struct tool_catalog *catalog, const struct tool_catalog_source *sources,
                        size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += json_array_size(sources[i].tools);
    catalog->entries = calloc(total + 1, sizeof *catalog->entries);
    catalog->json = json_array();
    json_auto_t *owners = json_object(), *taken = json_object(), *labels = json_object();
    if (!catalog->entries || !catalog->json || !find_owners(owners, sources, count))
        return false;
    struct tool_naming naming = {.owners = owners, .taken = taken};
    for (size_t i = 0; i < count; i++) {
        if ((sources[i].server && !choose_label(sources[i].server, labels, &naming.label)) ||
            !add_source(catalog, &naming, &sources[i], i))
            return false;
    }
    return true;
}

void tool_catalog_free(struct tool_catalog *catalog)
{
    free(catalog->entries);
    json_decref(catalog->json);
    *catalog = (struct tool_catalog){0};
}

const struct tool_catalog_entry *tool_catalog_find(const struct tool_catalog *catalog,
                                                   const char *name)
{
    for (size_t i = 0; i < catalog->count; i++) {
        if (strcmp(catalog->entries[i].name, name) == 0)
            return &catalog->entries[i];
    }
    return NULL;
}

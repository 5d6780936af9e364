#include "app/chat/model_picker.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

#include "app/base/file_kind.h"
#include "app/hub/choose.h"
#include "app/hub/locate.h"
#include "app/hub/model_check.h"
#include "app/hub/ollama.h"
#include "app/store/listing.h"
#include "engine/base/inputs.h"
#include "engine/base/json_file.h"
#include "engine/base/text.h"

struct model_item {
    struct buffer short_names; /* each followed by a comma and a space */
    struct stat file;          /* zeroed if the model is not on disk */
    struct picker_row row;
};

/* An item goes with the catalog's entry of the same index. One that is not on disk has no path. */
struct model_list {
    struct chat *chat;
    json_t *aliases;
    struct catalog catalog;
    struct model_item *items;
    size_t capacity;
    size_t checked; /* how many of the items, from the first */
};

static void release_list(void *context)
{
    struct model_list *list = context;
    for (size_t i = 0; i < list->catalog.count; i++)
        buffer_free(&list->items[i].short_names);
    catalog_free(&list->catalog);
    json_decref(list->aliases);
    free(list->items);
    free(list);
}

/* Returns the model's item, which is new unless that name or file is listed already. The models of
 * ollama's store stay apart, since those that share a file differ in their settings. */
static struct model_item *add_entry(struct model_list *list, struct catalog_entry entry,
                                    struct error *error)
{
    struct stat file = {0};
    bool exists = stat(entry.path, &file) == 0;
    for (size_t i = 0; i < list->catalog.count; i++) {
        const struct catalog_entry *other = &list->catalog.entries[i];
        if (strcmp(other->name, entry.name) == 0 ||
            (exists && is_same_file(&file, &list->items[i].file) && entry.store != STORE_OLLAMA &&
             other->store != STORE_OLLAMA))
            return &list->items[i];
    }
    size_t index = list->catalog.count;
    struct model_item *items =
        array_reserve(list->items, &list->capacity, index + 1, sizeof *items);
    if (!items)
        return FAIL_NULL_MEMORY(error);
    list->items = items;
    items[index] = (struct model_item){.file = file, .row.id = (int64_t)index};
    bool added =
        catalog_add(&list->catalog, entry.store, entry.name, entry.path, entry.size, error);
    return added ? &items[index] : NULL;
}

/* Of a checkpoint's weights, or of all the parts of a GGUF file. */
static uint64_t size_on_disk(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
        SCOPED(listing_free) struct hub_listing files = {0};
        listing_add_folder(&files, path, IGNORED_ERROR);
        return choose_size(&files, "");
    }
    const char *number = strstr(basename(path), "-00001-of-");
    uint64_t total = path_size(path), size = total;
    struct path part;
    for (int i = 2; number && size > 0; i++, total += size)
        size = path_format(&part, IGNORED_ERROR, "%.*s-%05d%s", (int)(number - path), path, i,
                           number + strlen("-00001"))
                   ? path_size(part.text)
                   : 0;
    return total;
}

/* With a server, only a name that is a local file or folder means a model on this machine. */
static struct model_item *add_named(struct model_list *list, const char *name, struct error *error)
{
    struct path path, manifest;
    bool is_servers = list->chat->setup.session->model.api_url[0] && !is_local_model_name(name);
    if (is_servers || !locate_on_disk(name, &path))
        path.text[0] = '\0';
    bool in_ollama = path.text[0] && !path_is_present(name) && ollama_find(name, &manifest);
    return add_entry(list,
                     (struct catalog_entry){(char *)name, path.text,
                                            in_ollama ? STORE_OLLAMA : STORE_NONE,
                                            size_on_disk(path.text)},
                     error);
}

static int is_model_file(const struct dirent *entry)
{
    return is_gguf_model(entry->d_name);
}

static bool add_neighbours(struct model_list *list, const char *model, struct error *error)
{
    struct path folder, path;
    int prefix = (int)(basename(model) - model);
    if (!path_ends_with(model, ".gguf") || !path_is_present(model) ||
        !path_format(&folder, error, "%.*s.", prefix, model))
        return true;
    struct dirent **files = NULL;
    int count = scandir(folder.text, &files, is_model_file, versionsort);
    bool added = true;
    for (int i = 0; i < count; i++) {
        added = added && path_format(&path, error, "%.*s%s", prefix, model, files[i]->d_name) &&
                add_named(list, path.text, error);
        free(files[i]);
    }
    free(files);
    return added;
}

static bool fill_list(struct model_list *list, struct error *error)
{
    json_t *aliases = list->aliases;
    const struct model_choice *choice = &list->chat->setup.session->model;
    const struct engine_info *info = engine_info(chat_engine(list->chat));
    const char *present = info->host[0] && !choice->given ? info->name : choice->name;
    struct model_item *item = add_named(list, present, error);
    if (!item)
        return false;
    item->row.is_current = true;
    for (void *at = json_object_iter(aliases); at; at = json_object_iter_next(aliases, at)) {
        if (!(item = add_named(list, json_string_value(json_object_iter_value(at)), error)))
            return false;
        buffer_printf(&item->short_names, "%s, ", json_object_iter_key(at));
    }
    SCOPED(catalog_free) struct catalog stored = {0};
    bool added = catalog_list(&stored, error);
    for (size_t i = 0; added && i < stored.count; i++)
        added = add_entry(list, stored.entries[i], error);
    return added && add_neighbours(list, present, error);
}

static void describe_absent(const struct model_list *list, const char *name, struct picker_row *row,
                            struct buffer *detail)
{
    const char *host = engine_info(chat_engine(list->chat))->host;
    struct hub_name parsed;
    if (host[0] && (row->is_current || !is_model_path(name)))
        buffer_printf(detail, "on %s", host);
    else if (!is_model_path(name) && hub_name_parse(name, &parsed))
        buffer_append_text(detail, "not on disk; Enter downloads it");
    else if ((row->is_unavailable = !row->is_current))
        buffer_append_text(detail, "cannot run: there is no such model on this machine");
}

static void describe_present(const struct catalog_entry *entry, bool checks, struct picker_row *row,
                             struct buffer *detail)
{
    struct model_check check = {.compatibility = COMPATIBLE_FOR_CHAT, .format = ""};
    if (checks)
        check = model_check(entry);
    row->is_unavailable = check.compatibility != COMPATIBLE_FOR_CHAT && !row->is_current;
    if (row->is_unavailable)
        buffer_printf(detail, "cannot %s: %s; ",
                      check.compatibility == COMPATIBLE_NOT ? "run" : "chat", check.reason.message);
    buffer_printf(detail, "%s%s", text_of_size(entry->size).text, checks ? "" : ", checking");
    if (check.format[0])
        buffer_printf(detail, ", %s, %s", check.format, check.architecture);
}

/* A check opens the model and builds its tokenizer, which takes about a tenth of a second. */
static void describe(const struct model_list *list, size_t index, bool checks)
{
    const struct catalog_entry *entry = &list->catalog.entries[index];
    struct picker_row *row = &list->items[index].row;
    const struct buffer *names = &list->items[index].short_names;
    SCOPED_BUFFER title = {0}, detail = {0};
    if (names->size > 0)
        buffer_printf(&title, "%.*s = ", (int)(names->size - strlen(", ")), names->data);
    const char *file = basename(entry->name);
    bool is_file = path_is_present(entry->name) && path_ends_with(file, ".gguf");
    buffer_append_text(&title, is_file ? file : entry->name);
    if (entry->path[0])
        describe_present(entry, checks, row, &detail);
    else
        describe_absent(list, entry->name, row, &detail);
    if (entry->path[0] && list->chat->setup.session->model.api_url[0])
        buffer_append_text(&detail, ", on this machine");
    if (is_file && file > entry->name)
        buffer_printf(&detail, ", in %.*s", (int)(file - entry->name), entry->name);
    listing_put_line(row->title, sizeof row->title, buffer_text(&title), sizeof row->title);
    listing_put_line(row->detail, sizeof row->detail, buffer_text(&detail), sizeof row->detail);
}

static bool check_next(void *context)
{
    struct model_list *list = context;
    describe(list, list->checked++, true);
    return list->checked < list->catalog.count;
}

static bool holds_words(const struct picker_row *row, const char *query)
{
    for (size_t size; (size = strcspn(query += strspn(query, " "), " ")) > 0; query += size) {
        char word[PICKER_TITLE_SIZE];
        snprintf(word, sizeof word, "%.*s", (int)size, query);
        if (!strcasestr(row->title, word) && !strcasestr(row->detail, word))
            return false;
    }
    return true;
}

static bool find_models(void *context, const char *query, struct picker_row *rows, size_t *count,
                        struct error *error UNUSED)
{
    const struct model_list *list = context;
    size_t found = 0;
    for (size_t i = 0; i < list->catalog.count && found < *count; i++)
        if (holds_words(&list->items[i].row, query))
            rows[found++] = list->items[i].row;
    *count = found;
    return true;
}

/* Picking the present model only closes the picker. */
static bool pick_model(void *context, const struct picker_row *row, struct buffer *text,
                       struct input *input, struct error *error)
{
    const struct model_list *list = context;
    if ((size_t)row->id >= list->checked)
        describe(list, (size_t)row->id, true);
    row = &list->items[row->id].row;
    if (row->is_unavailable)
        return FAIL(error, "%s %s", row->title, row->detail);
    /* A server would take any name but a path for one of its own, and an alias may hide
     * a model of that name. */
    const struct catalog_entry *entry = &list->catalog.entries[row->id];
    bool by_path = entry->path[0] && (list->chat->setup.session->model.api_url[0] ||
                                      json_object_get(list->aliases, entry->name));
    buffer_printf(text, "/model %s", by_path ? entry->path : entry->name);
    if (text->failed)
        return FAIL_MEMORY(error);
    if (!row->is_current)
        *input = (struct input){.kind = INPUT_LINE, .text = text->data};
    return true;
}

bool model_picker_open(struct chat *chat, json_t *aliases)
{
    static const struct picker_methods methods = {
        .prompt = "model: ",
        .hint = "Type to filter; Up and Down choose; Enter loads; Esc closes.",
        .short_hint = "Enter loads; Esc closes.",
        .no_match = "None matches. /model NAME also takes a file or owner/repo.",
        .no_rows = "",
        .find = find_models,
        .pick = pick_model,
        .advance = check_next,
        .release = release_list,
    };
    struct model_list *list = calloc(1, sizeof *list);
    if (!list)
        return false;
    *list = (struct model_list){.chat = chat, .aliases = json_incref(aliases)};
    struct action open = {.kind = ACTION_PICK, .picker = {&methods, list}};
    bool filled = fill_list(list, IGNORED_ERROR);
    for (size_t i = 0; filled && i < list->catalog.count; i++)
        describe(list, i, false);
    if (filled && display_act(chat->display, open))
        return true;
    release_list(list);
    return false;
}

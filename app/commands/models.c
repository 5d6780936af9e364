/* vitro models: the models on this machine and whether each runs; or removing conversions. */
#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <unistd.h>

#include "app/base/console.h"
#include "app/base/table.h"
#include "app/base/write.h"
#include "app/commands/commands.h"
#include "app/hub/locate.h"
#include "app/hub/model_check.h"
#include "app/options/config.h"
#include "engine/base/text.h"

enum {
    LIST_VERSION = 1,
    NAME_COLUMNS_MAX = 60, /* a longer name shifts only its own row */
};

static const char *const store_names[] = {
    [STORE_HUB] = "hub",
    [STORE_OLLAMA] = "ollama",
    [STORE_CONVERTED] = "converted",
};

static void add_row(struct table *table, const struct catalog_entry *entry)
{
    static const char *const answers[] = {[COMPATIBLE_NOT] = "no",
                                          [COMPATIBLE_FOR_TEXT] = "with -no-cnv",
                                          [COMPATIBLE_FOR_CHAT] = "yes"};
    struct model_check check = model_check(entry);
    const char *reason = check.reason.message;
    TABLE_CELLS(table, entry->name, text_of_size(entry->size).text,
                *check.format ? check.format : "-", *check.architecture ? check.architecture : "-",
                store_names[entry->store]);
    table_cell(table, "%s%s%s", answers[check.compatibility], *reason ? ": " : "", reason);
}

static bool print_table(const struct catalog *catalog, struct error *error)
{
    if (catalog->count == 0) {
        console_note("there are no models on this machine yet; try vitro pull " DEFAULT_MODEL);
        return true;
    }
    struct table table = {.shows_escapes = true};
    TABLE_CELLS(&table, "NAME", "SIZE", "FORMAT", "FAMILY", "STORE", "RUNS");
    table_end_headings(&table);
    for (size_t i = 0; i < catalog->count; i++)
        add_row(&table, &catalog->entries[i]);
    struct table_layout layout = {.gap = 2,
                                  .left_columns = 1,
                                  .widths = (const int[]){0, 7, -7, -9, -9, -1},
                                  .fit_max = NAME_COLUMNS_MAX};
    struct buffer out = {0};
    table_append_text(&table, layout, &out);
    return write_buffer(&out, error);
}

static bool print_aliases(json_t *aliases, bool after_table, struct error *error)
{
    if (json_object_size(aliases) == 0)
        return true;
    struct table table = {.shows_escapes = true};
    TABLE_CELLS(&table, "ALIAS", "MODEL", "ON DISK");
    table_end_headings(&table);
    for (void *at = json_object_iter(aliases); at; at = json_object_iter_next(aliases, at)) {
        const char *model = json_string_value(json_object_iter_value(at));
        struct path path;
        TABLE_CELLS(&table, json_object_iter_key(at), model,
                    locate_on_disk(model, &path) ? "yes" : "no");
    }
    struct table_layout layout = {.gap = 2,
                                  .left_columns = 2,
                                  .widths = (const int[]){0, 0, -1},
                                  .fit_max = NAME_COLUMNS_MAX};
    struct buffer out = {0};
    buffer_append_text(&out, after_table ? "\n" : "");
    table_append_text(&table, layout, &out);
    return write_buffer(&out, error);
}

static json_t *text_or_null(const char *text)
{
    return *text ? json_of_text(text) : json_null();
}

static json_t *json_of_entry(const struct catalog_entry *entry)
{
    struct model_check check = model_check(entry);
    return json_pack(
        "{so so ss sI so so sb sb so}", "name", text_or_null(entry->name), "path",
        text_or_null(entry->path), "store", store_names[entry->store], "size",
        (json_int_t)entry->size, "format", text_or_null(check.format), "architecture",
        text_or_null(check.architecture), "runs", check.compatibility != COMPATIBLE_NOT, "chats",
        check.compatibility == COMPATIBLE_FOR_CHAT, "reason", text_or_null(check.reason.message));
}

static json_t *json_of_aliases(json_t *aliases)
{
    json_t *list = json_array();
    for (void *at = json_object_iter(aliases); at; at = json_object_iter_next(aliases, at)) {
        const char *model = json_string_value(json_object_iter_value(at));
        struct path path;
        list = json_with_item(
            list,
            json_pack("{ss so so}", "name", json_object_iter_key(at), "model", json_of_text(model),
                      "path", text_or_null(locate_on_disk(model, &path) ? path.text : "")));
    }
    return list;
}

static bool print_json(const struct catalog *catalog, json_t *aliases, struct error *error)
{
    json_t *models = json_array();
    for (size_t i = 0; i < catalog->count; i++)
        models = json_with_item(models, json_of_entry(&catalog->entries[i]));
    struct buffer out = {0};
    write_json(&out,
               json_pack("{ss si so so}", "format", "vitro-models", "version", LIST_VERSION,
                         "models", models, "aliases", json_of_aliases(aliases)),
               LAYOUT_INDENTED);
    return write_buffer(&out, error);
}

static bool list_models(const struct options *options, struct error *error)
{
    SCOPED(catalog_free) struct catalog catalog = {0};
    json_auto_t *aliases = config_read_aliases(error);
    if (!aliases)
        console_note("%s", error->message);
    bool ok = catalog_list(&catalog, error);
    if (ok && strcmp(options->output, "json") == 0)
        ok = print_json(&catalog, aliases, error);
    else if (ok)
        ok = ((catalog.count == 0 && json_object_size(aliases) > 0) ||
              print_table(&catalog, error)) &&
             print_aliases(aliases, catalog.count > 0, error);
    return ok;
}

/* For shell completion. */
static bool list_alias_names(struct error *error)
{
    json_auto_t *aliases = config_read_aliases(error);
    for (void *at = json_object_iter(aliases); at; at = json_object_iter_next(aliases, at))
        puts(json_object_iter_key(at));
    return aliases != NULL;
}

static bool remove_file(const struct catalog_entry *entry, struct error *error)
{
    if (unlink(entry->path) != 0)
        return FAIL(error, "%s: %s", entry->path, strerror(errno));
    console_note("removed %s (%s)", entry->name, text_of_size(entry->size).text);
    return true;
}

/* Every name is checked before anything is removed. */
static bool remove_conversions(char *const *names, size_t count, struct error *error)
{
    SCOPED(catalog_free) struct catalog conversions = {0};
    bool ok = true;
    json_auto_t *aliases = NULL;
    for (size_t i = 0; ok && i < count; i++) {
        const char *name = config_expand(names[i], &aliases, error);
        ok = name && locate_conversions(name, &conversions, error);
    }
    for (size_t i = 0; ok && i < conversions.count; i++)
        ok = remove_file(&conversions.entries[i], error);
    return ok;
}

enum status command_models(const struct options *options, struct error *error)
{
    const struct operand_list *words = &options->operands;
    if (options->models.suggest)
        return command_suggest(options, error);
    if (words->count == 0)
        return list_models(options, error) ? STATUS_DONE : STATUS_FAILED;
    if (words->count == 1 && strcmp(words->values[0], "aliases") == 0)
        return list_alias_names(error) ? STATUS_DONE : STATUS_FAILED;
    if (words->count == 1 || strcmp(words->values[0], "remove") != 0)
        return FAIL_USAGE(error,
                          "use vitro models, vitro models aliases, or vitro models remove NAME...");
    return remove_conversions(words->values + 1, words->count - 1, error) ? STATUS_DONE
                                                                          : STATUS_FAILED;
}

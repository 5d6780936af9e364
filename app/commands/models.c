/* vitro models: the models on this machine and whether each runs; or removing conversions. */
#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <unistd.h>

#include "app/base/console.h"
#include "app/base/table.h"
#include "app/base/write.h"
#include "app/commands/commands.h"
#include "app/hub/catalog.h"
#include "app/hub/compatibility.h"
#include "app/hub/locate.h"
#include "app/hub/ollama.h"
#include "engine/base/text.h"
#include "engine/import/model_open.h"

enum {
    LIST_VERSION = 1,
    NAME_COLUMNS_MAX = 60, /* a longer name pushes its own row aside, not the others */
};

static const char *const store_names[] = {
    [STORE_HUB] = "hub",
    [STORE_OLLAMA] = "ollama",
    [STORE_CONVERTED] = "converted",
};

struct verdict {
    enum compatibility compatibility;
    struct error reason; /* empty for a model that chats */
    const char *format;  /* this and the next are empty if the model does not open */
    char architecture[32];
};

static struct verdict judge(const struct catalog_entry *entry)
{
    struct verdict verdict = {.compatibility = COMPATIBLE_NOT, .format = ""};
    struct path manifest, weights;
    if (entry->store == STORE_OLLAMA && ollama_find(entry->name, &manifest) &&
        !ollama_weights(&manifest, &weights, &verdict.reason))
        return verdict;
    struct model_file *file = model_file_open(entry->path, &verdict.reason);
    if (!file)
        return verdict;
    struct span architecture = span_of("");
    metadata_get_text(file->metadata, "general.architecture", &architecture, &verdict.reason);
    snprintf(verdict.architecture, sizeof verdict.architecture, "%.*s",
             SPAN_ARGUMENTS(architecture));
    verdict.format = model_file_format_name(file);
    verdict.compatibility = compatibility_judge(file, &verdict.reason);
    model_file_close(file);
    return verdict;
}

/* An error's text after the path that it starts with, which the row has no room for. */
static const char *short_reason(const struct verdict *verdict, const char *path)
{
    const char *rest = text_after(verdict->reason.message, path);
    return rest ? rest + strspn(rest, "/: ") : verdict->reason.message;
}

static void add_row(struct table *table, const struct catalog_entry *entry)
{
    static const char *const answers[] = {[COMPATIBLE_NOT] = "no",
                                          [COMPATIBLE_FOR_TEXT] = "with -no-cnv",
                                          [COMPATIBLE_FOR_CHAT] = "yes"};
    struct verdict verdict = judge(entry);
    const char *reason = short_reason(&verdict, entry->path);
    TABLE_CELLS(table, entry->name, text_of_size(entry->size).text,
                *verdict.format ? verdict.format : "-",
                *verdict.architecture ? verdict.architecture : "-", store_names[entry->store]);
    table_cell(table, "%s%s%s", answers[verdict.compatibility], *reason ? ": " : "", reason);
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
    bool ok = !out.failed || FAIL_MEMORY(error);
    if (ok)
        fputs(buffer_text(&out), stdout);
    buffer_free(&out);
    return ok;
}

static json_t *text_or_null(const char *text)
{
    return *text ? json_of_text(text) : json_null();
}

static json_t *json_of_entry(const struct catalog_entry *entry)
{
    struct verdict verdict = judge(entry);
    return json_pack("{so so ss sI so so sb sb so}", "name", text_or_null(entry->name), "path",
                     text_or_null(entry->path), "store", store_names[entry->store], "size",
                     (json_int_t)entry->size, "format", text_or_null(verdict.format),
                     "architecture", text_or_null(verdict.architecture), "runs",
                     verdict.compatibility != COMPATIBLE_NOT, "chats",
                     verdict.compatibility == COMPATIBLE_FOR_CHAT, "reason",
                     text_or_null(short_reason(&verdict, entry->path)));
}

static bool print_json(const struct catalog *catalog, struct error *error)
{
    json_t *list =
        json_pack("{ss si s[]}", "format", "vitro-models", "version", LIST_VERSION, "models");
    bool ok = list != NULL;
    for (size_t i = 0; ok && i < catalog->count; i++)
        ok = json_array_append_new(json_object_get(list, "models"),
                                   json_of_entry(&catalog->entries[i])) == 0;
    if (ok) {
        json_dumpf(list, stdout, JSON_INDENT(2));
        putchar('\n');
    }
    json_decref(list);
    return ok || FAIL_MEMORY(error);
}

static bool list_models(const struct options *options, struct error *error)
{
    struct catalog catalog = {0};
    bool ok = catalog_list(&catalog, error);
    if (ok && strcmp(options->output, "json") == 0)
        ok = print_json(&catalog, error);
    else if (ok)
        ok = print_table(&catalog, error);
    catalog_free(&catalog);
    return ok;
}

static bool remove_file(const struct catalog_entry *entry, struct error *error)
{
    if (unlink(entry->path) != 0)
        return FAIL(error, "%s: %s", entry->path, strerror(errno));
    console_note("removed %s (%s)", entry->name, text_of_size(entry->size).text);
    return true;
}

/* Every name is checked before anything goes. */
static bool remove_conversions(char *const *names, size_t count, struct error *error)
{
    struct catalog doomed = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = locate_conversions(names[i], &doomed, error);
    for (size_t i = 0; ok && i < doomed.count; i++)
        ok = remove_file(&doomed.entries[i], error);
    catalog_free(&doomed);
    return ok;
}

enum status command_models(const struct options *options, struct error *error)
{
    const struct operand_list *words = &options->operands;
    if (words->count == 0)
        return list_models(options, error) ? STATUS_DONE : STATUS_FAILED;
    if (words->count == 1 || strcmp(words->values[0], "remove") != 0) {
        error_set(error, "use vitro models, or vitro models remove NAME...");
        return STATUS_USAGE;
    }
    return remove_conversions(words->values + 1, words->count - 1, error) ? STATUS_DONE
                                                                          : STATUS_FAILED;
}

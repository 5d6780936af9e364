/* vitro chats: lists, searches, exports, imports, renames and deletes saved chats. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "app/base/console.h"
#include "app/base/write.h"
#include "app/commands/commands.h"
#include "app/store/chat_json.h"
#include "app/store/export.h"
#include "app/store/listing.h"
#include "app/store/manage.h"
#include "engine/base/file.h"

struct chats_job {
    struct store store;
    struct operand_list operands; /* after the action's name */
    bool json;
    struct buffer out;
};

static void add_summary(void *context, const struct chat_summary *summary)
{
    json_t **array = context;
    *array = json_with_item(
        *array,
        json_pack("{sI so sI sI so so si}", "id", (json_int_t)summary->id, "title",
                  json_of_text(summary->title), "updated", (json_int_t)summary->updated, "turns",
                  (json_int_t)summary->turns, "model", json_of_text(summary->model), "excerpt",
                  json_of_text(summary->excerpt), "format_version", 1));
}

static void join_operands(const struct chats_job *job, size_t first, struct buffer *words)
{
    for (size_t i = first; i < job->operands.count; i++)
        buffer_printf(words, "%s%s", i > first ? " " : "", job->operands.values[i]);
}

static bool list(struct chats_job *job, struct error *error)
{
    SCOPED_BUFFER words = {0};
    join_operands(job, 0, &words);
    bool listed;
    if (job->json) {
        json_t *array = json_array();
        listed = store_search(&job->store, buffer_text(&words), SIZE_MAX,
                              (struct summary_reader){add_summary, &array}, error);
        write_json(&job->out, array, LAYOUT_ONE_LINE);
    } else {
        listed = listing_append(&job->store, buffer_text(&words), SIZE_MAX, &job->out, error);
    }
    if (listed && job->out.size == 0)
        console_note(words.size > 0 ? "no saved chat has those words"
                                    : "no chat has been saved yet");
    return listed;
}

static bool export_one(struct chats_job *job, const char *name, json_t *chats, struct error *error)
{
    SCOPED(conversation_free) struct conversation conversation = {0};
    bool done = store_load(&job->store, name, &conversation, error);
    if (done && job->json) {
        done = export_read_tokens(&job->store, &conversation, error);
        job->out.failed |= json_array_append_new(chats, chat_json_conversation(&conversation)) != 0;
    } else if (done) {
        buffer_append_text(&job->out, job->out.size > 0 ? "\n" : "");
        export_markdown(&conversation, &job->out);
    }
    return done;
}

static bool export(struct chats_job *job, struct error *error)
{
    json_auto_t *chats = json_array();
    bool done = true;
    for (size_t i = 0; done && i < job->operands.count; i++)
        done = export_one(job, job->operands.values[i], chats, error);
    if (done && job->json)
        write_json(&job->out, chat_json_file(json_incref(chats)), LAYOUT_ONE_LINE);
    return done;
}

/* The whole file is checked before any of it is stored. */
static bool import_file(struct chats_job *job, const char *path, struct error *error)
{
    SCOPED_BUFFER text = {0};
    struct conversation *chats = NULL;
    size_t count = 0;
    bool read = file_read_text(path, &text, error);
    bool done = read && chat_json_read_file(buffer_span(&text), &chats, &count, error);
    if (read && !done)
        error_prefix(error, "%s", path);
    for (size_t i = 0; i < count; i++) {
        done = done && store_save(&job->store, &chats[i], error);
        if (done)
            printf("Imported as chat %" PRId64 ".\n", chats[i].id);
        conversation_free(&chats[i]);
    }
    free(chats);
    return done;
}

static bool import(struct chats_job *job, struct error *error)
{
    for (size_t i = 0; i < job->operands.count; i++)
        if (!import_file(job, job->operands.values[i], error))
            return false;
    return true;
}

static bool rename_chat(struct chats_job *job, struct error *error)
{
    int64_t id;
    SCOPED_BUFFER title = {0};
    join_operands(job, 1, &title);
    return (!title.failed || FAIL_MEMORY(error)) &&
           store_find(&job->store, job->operands.values[0], &id, error) &&
           manage_rename(&job->store, id, buffer_text(&title), error);
}

/* Nothing is deleted unless every name is found. */
static bool delete_chats(struct chats_job *job, struct error *error)
{
    int64_t *ids = calloc(job->operands.count, sizeof *ids);
    bool done = ids || FAIL_MEMORY(error);
    for (size_t i = 0; done && i < job->operands.count; i++)
        done = store_find(&job->store, job->operands.values[i], &ids[i], error);
    done = done && manage_delete(&job->store, ids, job->operands.count, error) &&
           manage_erase_traces(&job->store, error);
    free(ids);
    return done;
}

static const struct chats_action {
    const char *name, *operands;
    bool (*run)(struct chats_job *job, struct error *error);
    size_t least; /* operands; zero if it takes none */
} actions[] = {
    {"list", "", list, 0},
    {"search", " TEXT", list, 1},
    {"export", " ID...", export, 1},
    {"import", " FILE...", import, 1},
    {"rename", " ID TITLE", rename_chat, 2},
    {"delete", " ID...", delete_chats, 1},
};

static const struct chats_action *find_action(const char *name, size_t operands,
                                              struct error *error)
{
    for (const struct chats_action *row = actions; row < actions + COUNT_OF(actions); row++) {
        if (strcmp(name, row->name) != 0)
            continue;
        error_set(error, "usage: vitro chats %s%s", name, row->operands);
        return (row->least > 0 ? operands >= row->least : operands == 0) ? row : NULL;
    }
    return FAIL_NULL(
        error, "chats can list, search, export, import, rename or delete, but not '%s'", name);
}

enum status command_chats(const struct options *options, struct error *error)
{
    struct chats_job job = {.json = strcmp(options->output, "json") == 0};
    const char *name = "list";
    if (options->operands.count > 0) {
        name = options->operands.values[0];
        job.operands =
            (struct operand_list){options->operands.values + 1, options->operands.count - 1};
    }
    const struct chats_action *action = find_action(name, job.operands.count, error);
    if (!action)
        return STATUS_USAGE;
    bool done = action->run(&job, error) && (!job.out.failed || FAIL_MEMORY(error));
    if (done)
        fputs(buffer_text(&job.out), stdout);
    buffer_free(&job.out);
    database_close(&job.store);
    return done ? STATUS_DONE : STATUS_FAILED;
}

#include "app/tools/file_tools.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "app/base/folder_listing.h"
#include "app/base/one_line.h"
#include "app/base/write.h"
#include "app/tools/file_read.h"
#include "app/tools/file_search.h"
#include "app/tools/result.h"

static bool list_files(struct tool_job *job, struct root_file file, const char *path UNUSED,
                       struct error *error)
{
    if (!file.is_folder)
        return FAIL(error, "is a file; read it with read_file");
    SCOPED(folder_listing_free) struct folder_listing listing = {0};
    if (!folder_listing_read(&listing, file.descriptor, error))
        return false;
    for (size_t i = 0; i < listing.count && job->text.size <= job->limit; i++) {
        one_line_append(&job->text, span_of(listing.entries[i].name));
        buffer_append_text(&job->text, listing.entries[i].type == DT_DIR ? "/\n" : "\n");
    }
    if (listing.count == 0)
        buffer_append_text(&job->text, "(the folder is empty)");
    if (job->text.size > job->limit) {
        SCOPED_BUFFER note = {0};
        buffer_printf(&note, "[cut: the folder has %zu entries]", listing.count);
        tool_result_cut_lines(&job->text, job->limit, buffer_text(&note));
    }
    return true;
}

/* Leaves `number` alone if the argument is absent or zero. */
static bool read_number(const json_t *arguments, const char *key, size_t *number,
                        struct error *error)
{
    const json_t *value = json_field(arguments, key);
    uint64_t whole = 0;
    if (value && !json_whole(value, INT64_MAX, &whole))
        return FAIL(error, "%s must be a whole number, from 1", key);
    *number = whole > 0 ? whole : *number;
    return true;
}

static bool read_file(struct tool_job *job, struct root_file file, const char *path UNUSED,
                      struct error *error)
{
    struct line_range range = {1, SIZE_MAX};
    if (file.is_folder)
        return FAIL(error, "is a folder; list it with list_files");
    if (!read_number(job->arguments, "start_line", &range.first, error) ||
        !read_number(job->arguments, "end_line", &range.last, error))
        return false;
    if (range.last < range.first)
        return FAIL(error, "end_line is before start_line");
    return file_read_lines(job, file.descriptor, range, error);
}

static bool search_files(struct tool_job *job, struct root_file file, const char *path,
                         struct error *error)
{
    return file_search(job, file, path, json_text_field(job->arguments, "text"), error);
}

static const struct file_tool {
    const char *name, *description;
    const char *required; /* the one parameter that is, or null */
    struct {
        const char *name, *type, *description;
    } parameters[3];

    /* `file` is what the "path" argument names, and `path` its place under the root. */
    bool (*run)(struct tool_job *job, struct root_file file, const char *path, struct error *error);
} file_tools[] = {
    {"list_files",
     "List the files in a folder.",
     NULL,
     {{"path", "string", "The folder. Default: the current folder."}},
     list_files},
    {"read_file",
     "Read a text file.",
     "path",
     {{"path", "string", "The file, relative to the current folder."},
      {"start_line", "integer", "The first line to read. Default: 1."},
      {"end_line", "integer", "The last line to read. Default: the end."}},
     read_file},
    {"search_files",
     "Find the files and lines that contain some text.",
     "text",
     {{"text", "string", "The plain text to find, in any case."},
      {"path", "string", "The folder to search. Default: the current folder."}},
     search_files},
};

static json_t *describe(const struct file_tool *tool)
{
    json_auto_t *properties = json_object();
    for (size_t i = 0; i < COUNT_OF(tool->parameters) && tool->parameters[i].name; i++) {
        json_t *property = json_pack("{ss ss}", "type", tool->parameters[i].type, "description",
                                     tool->parameters[i].description);
        if (json_object_set_new(properties, tool->parameters[i].name, property) != 0)
            return NULL;
    }
    return json_pack("{ss ss s{ss sO s[s*]}}", "name", tool->name, "description", tool->description,
                     "parameters", "type", "object", "properties", properties, "required",
                     tool->required);
}

json_t *file_tools_describe(void)
{
    json_t *tools = json_array();
    for (size_t i = 0; i < COUNT_OF(file_tools); i++)
        tools = json_with_item(tools, describe(&file_tools[i]));
    return tools;
}

static const struct file_tool *find_tool(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(file_tools); i++) {
        if (strcmp(file_tools[i].name, name) == 0)
            return &file_tools[i];
    }
    return NULL;
}

bool file_tools_have(const char *name)
{
    return find_tool(name) != NULL;
}

static bool run_job(const struct root *root, struct tool_job *job, struct error *error)
{
    const struct file_tool *tool = find_tool(json_text_field(job->tool, "name"));
    const json_t *given = json_field(job->arguments, "path");
    if (given && !json_is_string(given))
        return FAIL(error, "path must be a string");
    if (tool->required && !*json_text_field(job->arguments, tool->required))
        return FAIL(error, "%s needs the argument \"%s\", a string", tool->name, tool->required);
    const char *path = json_string_length(given) > 0 ? json_string_value(given) : ".";
    SCOPED_BUFFER resolved = {0};
    struct root_file file;
    bool succeeded = root_resolve(root, path, &file, &resolved, error);
    if (succeeded) {
        succeeded = resolved.failed ? FAIL_MEMORY(error)
                                    : tool->run(job, file, buffer_text(&resolved), error);
        close(file.descriptor);
    }
    return succeeded || FAIL_IN(error, "%.*s", SPAN_ARGUMENTS(span_of(path)));
}

void file_tools_run(struct tool_worker *worker)
{
    while (!worker->is_stopping) {
        struct tool_job *job = worker_next_job(worker);
        struct error error;
        if (!job) {
            poll(&(struct pollfd){worker->wakeup, POLLIN, 0}, 1, -1);
            eventfd_read(worker->wakeup, &(eventfd_t){0});
        } else if (run_job(worker->context, job, &error)) {
            worker_finish(worker, job);
        } else {
            worker_refuse(worker, job, error.message);
        }
    }
}

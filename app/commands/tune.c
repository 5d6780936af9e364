/* vitro tune: measures settings for a model on this machine, and saves, lists or removes them. */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/base/console.h"
#include "app/base/signals.h"
#include "app/base/write.h"
#include "app/bench/tuning_output.h"
#include "app/commands/commands.h"
#include "app/hub/locate.h"
#include "app/options/config.h"

enum { DEFAULT_SECONDS = 60 };

/* The file of one model on this machine. */
struct tuned_target {
    struct path path;
    struct tuned_file file;
};

static bool wants_json(const struct options *options)
{
    return strcmp(options->output, "json") == 0;
}

static void append_saved(struct buffer *out, const struct tuned_file *file, const char *path)
{
    struct tuned_text flags = tuned_describe(&file->settings);
    const char *lines[] = {file->model, file->machine, flags.text, path};
    buffer_append_text(out, out->size > 0 ? "\n" : "");
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        buffer_append_text(out, i > 0 ? "  " : "");
        table_escape(out, lines[i], false);
        buffer_append_text(out, "\n");
    }
}

static json_t *saved_json(const struct tuned_file *file, const char *path)
{
    return json_pack("{so so so so si}", "model", json_of_text(file->model), "machine",
                     json_of_text(file->machine), "settings", tuned_to_json(&file->settings),
                     "path", json_of_text(path), "format_version", 1);
}

static int is_saved(const struct dirent *entry)
{
    return path_ends_with(entry->d_name, ".json");
}

/* A file that cannot be read gets a note, and does not hide the others. */
static bool list_saved(const struct options *options, struct error *error)
{
    struct path folder, path;
    if (!tuned_folder(&folder, error))
        return false;
    struct dirent **entries = NULL;
    int count = scandir(folder.text, &entries, is_saved, alphasort);
    if (count < 0 && errno != ENOENT)
        return FAIL(error, "%s: %s", folder.text, strerror(errno));
    struct buffer out = {0};
    json_auto_t *list = json_array();
    for (int i = 0; i < count; i++) {
        struct tuned_file file;
        if (!path_format(&path, error, "%s/%s", folder.text, entries[i]->d_name) ||
            !tuned_file_read(&file, path.text, error))
            console_note("%s", error->message);
        else if (wants_json(options))
            list = json_with_item(list, saved_json(&file, path.text));
        else
            append_saved(&out, &file, path.text);
        free(entries[i]);
    }
    free(entries);
    if (wants_json(options))
        write_json(&out, json_incref(list), LAYOUT_INDENTED);
    else if (count <= 0)
        console_note("no settings are saved; `vitro tune --save` finds some");
    return write_buffer(&out, error);
}

static bool remove_file(const char *path, struct error *error)
{
    return unlink(path) == 0 || FAIL(error, "%s cannot be removed: %s", path, strerror(errno));
}

static bool forget(const struct tuned_target *target, struct error *error)
{
    if (!path_is_present(target->path.text))
        return FAIL(error, "no settings are saved for %s on this machine; see vitro tune --list",
                    target->file.model);
    if (!remove_file(target->path.text, error))
        return false;
    console_note("%s runs with the defaults again", target->file.model);
    return true;
}

/* With nothing to save, an earlier file goes, since it is out of date. */
static bool save(const struct tuned_target *target, struct error *error)
{
    const char *path = target->path.text;
    struct tuned_file earlier;
    bool had_settings = tuned_file_read(&earlier, path, IGNORED_ERROR);
    const struct tuned_settings *settings = &target->file.settings;
    if (tuned_is_empty(settings) ? path_is_present(path) && !remove_file(path, error)
                                 : !tuned_file_write(&target->file, path, error))
        return false;
    if (had_settings)
        console_note("the earlier settings are gone: %s", tuned_describe(&earlier.settings).text);
    if (tuned_is_empty(settings))
        console_note("there is nothing to save: this model runs with the defaults");
    else
        console_note("saved %s for this model on this machine%s; --forget removes that",
                     tuned_describe(settings).text,
                     tuned_changes_text(settings) ? ", which changes its text" : "");
    return true;
}

static bool print_tuning(const struct options *options, const struct tuning *tuning, bool complete,
                         struct error *error)
{
    struct buffer out = {0};
    if (wants_json(options))
        write_json(&out, tuning_to_json(tuning, complete), LAYOUT_INDENTED);
    else
        tuning_append_text(tuning, &out);
    return write_buffer(&out, error) && write_finish(error);
}

static bool measure(const struct options *options, const char *model_path,
                    struct tuned_target *target, struct error *error)
{
    SCOPED(tuning_free)
    struct tuning tuning = {
        .choice = &options->model,
        .model_path = model_path,
        .seconds = (double)(options->tune.seconds ? options->tune.seconds : DEFAULT_SECONDS)};
    interrupt_defer();
    bool ran = tuning_run(&tuning, error);
    if (interrupt_pending() && tuning.experiments->count > 0) {
        print_tuning(options, &tuning, false, error);
        console_note("interrupted%s", options->tune.save ? ", so nothing was saved" : "");
    }
    interrupt_allow();
    if (!ran || !print_tuning(options, &tuning, true, error))
        return false;
    struct tuned_settings winner = tuning_winner(&tuning);
    target->file.settings = tuned_given(&options->model);
    tuned_merge(&target->file.settings, &winner);
    if (!options->tune.save && !tuned_is_empty(&winner))
        console_note("nothing was saved; give these flags, or run vitro tune with --save");
    return !options->tune.save || save(target, error);
}

static bool tune_model(const struct options *options, struct error *error)
{
    const struct model_choice *choice = &options->model;
    char *path = locate_runnable(choice->name, model_choice_quant(choice), error);
    struct tuned_target target;
    bool done =
        path && tuned_locate(path, choice, &target.path, &target.file, error) &&
        (options->tune.forget ? forget(&target, error) : measure(options, path, &target, error));
    free(path);
    return done;
}

/* The config file applies as it does to a chat, so that the same model is measured. */
enum status command_tune(const struct options *options, struct error *error)
{
    if (options->tune.save + options->tune.list + options->tune.forget > 1)
        return FAIL_USAGE(error, "give only one of --save, --list and --forget");
    if (options->tune.list)
        return list_saved(options, error) ? STATUS_DONE : STATUS_FAILED;
    struct options own = *options;
    SCOPED_BUFFER config = {0};
    bool done = model_choice_set(&own.model, SOURCE_USER, "--api", "off", error) &&
                config_apply(&own, &config, error) && tune_model(&own, error);
    return done ? STATUS_DONE : STATUS_FAILED;
}

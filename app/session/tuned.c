#include "app/session/tuned.h"

#include <assert.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "app/base/write.h"
#include "app/profile/fields.h"
#include "engine/base/file.h"
#include "engine/base/staged_file.h"
#include "engine/base/text.h"
#include "engine/threads/topology.h"

#define TUNED_FILE_FORMAT "vitro-tuned"

enum {
    TUNED_FILE_VERSION = 1,
    TUNED_FILE_BYTES_MAX = 64 * 1000,
    MODEL_SAMPLE_BYTES = 1 << 15,
};

static_assert(ENGINE_DEFAULT_BATCH == 512, "the default of --batch-size below must match");

static const struct {
    const char *name; /* without its dashes, the key in JSON */
    const char *short_name, *default_value;
} flags[TUNED_FLAG_COUNT] = {
    [TUNED_THREADS] = {"--threads", "-t", "0"},
    [TUNED_PINNING] = {"--cpu-strict", "--cpu-strict", "auto"},
    [TUNED_BATCH] = {"--batch-size", "-b", "512"},
    [TUNED_DRAFTING] = {"--draft", "--draft", "auto"},
    [TUNED_KEY_TYPE] = {"--cache-type-k", "-ctk", "f16"},
    [TUNED_VALUE_TYPE] = {"--cache-type-v", "-ctv", "f16"},
};

static const char *key_of(enum tuned_flag flag)
{
    return flags[flag].name + strlen("--");
}

bool tuned_is_empty(const struct tuned_settings *settings)
{
    return tuned_describe(settings).text[0] == '\0';
}

bool tuned_changes_text(const struct tuned_settings *settings)
{
    return *settings->values[TUNED_KEY_TYPE] || *settings->values[TUNED_VALUE_TYPE];
}

void tuned_merge(struct tuned_settings *settings, const struct tuned_settings *more)
{
    for (enum tuned_flag flag = 0; flag < TUNED_FLAG_COUNT; flag++) {
        if (*more->values[flag])
            memcpy(settings->values[flag], more->values[flag], OPTION_WORD_MAX);
    }
}

struct tuned_text tuned_describe(const struct tuned_settings *settings)
{
    struct tuned_text out = {""};
    for (enum tuned_flag flag = 0; flag < TUNED_FLAG_COUNT; flag++) {
        size_t used = strlen(out.text);
        if (*settings->values[flag])
            snprintf(out.text + used, sizeof out.text - used, "%s%s %s", used > 0 ? " " : "",
                     flags[flag].short_name, settings->values[flag]);
    }
    return out;
}

json_t *tuned_to_json(const struct tuned_settings *settings)
{
    json_t *object = json_object();
    for (enum tuned_flag flag = 0; flag < TUNED_FLAG_COUNT; flag++) {
        if (*settings->values[flag])
            object = json_with_member(object, key_of(flag), json_string(settings->values[flag]));
    }
    return object;
}

/* -md implies that drafting is on. */
bool tuned_is_overridden(const struct model_choice *choice, enum tuned_flag flag)
{
    return option_source_of(&choice->sources, flags[flag].name) != SOURCE_DEFAULT ||
           (flag == TUNED_DRAFTING && *choice->draft);
}

struct tuned_settings tuned_given(const struct model_choice *choice)
{
    struct tuned_settings given = {0};
    for (enum tuned_flag flag = 0; flag < TUNED_FLAG_COUNT; flag++) {
        SCOPED_BUFFER value = {0};
        option_append_value(&choice->sources, flags[flag].name, &value);
        if (option_source_of(&choice->sources, flags[flag].name) == SOURCE_USER &&
            strcmp(buffer_text(&value), flags[flag].default_value) != 0)
            snprintf(given.values[flag], OPTION_WORD_MAX, "%s", buffer_text(&value));
    }
    return given;
}

void tuned_apply(struct tuned_settings *settings, struct model_choice *choice)
{
    for (enum tuned_flag flag = 0; flag < TUNED_FLAG_COUNT; flag++) {
        char *value = settings->values[flag];
        if (*value &&
            (tuned_is_overridden(choice, flag) ||
             !model_choice_set(choice, SOURCE_DEFAULT, flags[flag].name, value, IGNORED_ERROR)))
            *value = '\0';
    }
}

void tuned_undo(const struct tuned_settings *settings, struct model_choice *choice)
{
    for (enum tuned_flag flag = 0; flag < TUNED_FLAG_COUNT; flag++) {
        if (*settings->values[flag])
            model_choice_set(choice, SOURCE_DEFAULT, flags[flag].name, flags[flag].default_value,
                             IGNORED_ERROR);
    }
}

/* Hashes a file's size and both its ends, so that it can be moved. For a folder, hashes the path.
 */
static uint64_t hash_model(const char *path)
{
    struct stat status;
    int descriptor =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0) {
        struct path real;
        const char *name = realpath(path, real.text) ? real.text : path;
        return XXH64(name, strlen(name), 0);
    }
    uint64_t hash = (uint64_t)status.st_size;
    const off_t starts[] = {
        0, status.st_size > MODEL_SAMPLE_BYTES ? status.st_size - MODEL_SAMPLE_BYTES : 0};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        char sample[MODEL_SAMPLE_BYTES];
        ssize_t size = pread(descriptor, sample, sizeof sample, starts[i]);
        hash = XXH64(sample, size > 0 ? (size_t)size : 0, hash);
    }
    close(descriptor);
    return hash;
}

/* Appends what must be the same for a measurement to hold: host, CPU, cores, mask and --isa. */
static bool describe_machine(const char *isa, struct buffer *out, struct error *error)
{
    struct topology *topology = topology_create(0, error);
    if (!topology)
        return false;
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    size_t cores = topology_usable_cores(topology);
    buffer_printf(out, "%s: %s, %zu core%s of CPUs ", host, topology_cpu_name(topology), cores,
                  plural(cores));
    topology_append_mask(topology, out);
    if (*isa)
        buffer_printf(out, ", --isa %s", isa);
    topology_destroy(topology);
    return !out->failed || FAIL_MEMORY(error);
}

bool tuned_folder(struct path *folder, struct error *error)
{
    return path_in_user_data(folder, "vitro/tuned", error);
}

bool tuned_locate(const char *model_path, const struct model_choice *choice, struct path *path,
                  struct tuned_file *file, struct error *error)
{
    struct path folder;
    SCOPED_BUFFER machine = {0};
    if (!tuned_folder(&folder, error) || !describe_machine(choice->isa, &machine, error))
        return false;
    *file = (struct tuned_file){0};
    snprintf(file->model, sizeof file->model, "%.480s%s%.16s", choice->name,
             *choice->quant ? " --quant " : "", choice->quant);
    snprintf(file->machine, sizeof file->machine, "%s", machine.data);
    return path_format(path, error, "%s/%016" PRIx64 "-%016" PRIx64 ".json", folder.text,
                       hash_model(model_path), (uint64_t)XXH64(machine.data, machine.size, 0));
}

/* The value is checked as its flag's is, and stored as that would be shown. */
static bool read_setting(struct tuned_settings *settings, const char *key, const json_t *value,
                         struct error *error)
{
    enum tuned_flag flag = 0;
    while (flag < TUNED_FLAG_COUNT && strcmp(key, key_of(flag)) != 0)
        flag++;
    if (flag == TUNED_FLAG_COUNT)
        return FAIL(error, "this is not a setting that is tuned");
    if (!json_is_string(value))
        return FAIL(error, "its value should be in quotes");
    struct model_choice checked = {0};
    if (!model_choice_set(&checked, SOURCE_DEFAULT, flags[flag].name, json_string_value(value),
                          error))
        return false;
    SCOPED_BUFFER shown = {0};
    option_append_value(&checked.sources, flags[flag].name, &shown);
    if (strcmp(buffer_text(&shown), flags[flag].default_value) != 0)
        snprintf(settings->values[flag], OPTION_WORD_MAX, "%s", buffer_text(&shown));
    return !shown.failed || FAIL_MEMORY(error);
}

bool tuned_file_parse(struct tuned_file *file, struct span text, struct error *error)
{
    json_auto_t *root = json_parse(text, JSON_DECODE_INT_AS_REAL, error);
    if (!root)
        return false;
    uint64_t version = 0;
    json_t *settings = json_field(root, "settings");
    bool is_ours = strcmp(json_text_field(root, "format"), TUNED_FILE_FORMAT) == 0 &&
                   json_whole(json_field(root, "version"), UINT32_MAX, &version) && version > 0;
    if (is_ours && version > TUNED_FILE_VERSION)
        return FAIL(error, "version %u needs a newer vitro; this one reads version %d",
                    (unsigned)version, TUNED_FILE_VERSION);
    if (!is_ours || !json_is_object(settings))
        return FAIL(error, "these are not settings from `vitro tune --save`");
    *file = (struct tuned_file){0};
    snprintf(file->model, sizeof file->model, "%s", json_text_field(root, "model"));
    snprintf(file->machine, sizeof file->machine, "%s", json_text_field(root, "machine"));
    const char *key;
    json_t *value;
    json_object_foreach(settings, key, value) {
        if (!read_setting(&file->settings, key, value, error))
            return FAIL_IN(error, "%.40s", key);
    }
    return true;
}

bool tuned_file_read(struct tuned_file *file, const char *path, struct error *error)
{
    SCOPED_BUFFER text = {0};
    return file_read_text_within(path, TUNED_FILE_BYTES_MAX, &text, error) &&
           (tuned_file_parse(file, buffer_span(&text), error) || FAIL_IN(error, "%s", path));
}

bool tuned_file_write(const struct tuned_file *file, const char *path, struct error *error)
{
    SCOPED_BUFFER text = {0};
    write_json(&text,
               json_pack("{ss si so so so}", "format", TUNED_FILE_FORMAT, "version",
                         TUNED_FILE_VERSION, "model", json_of_text(file->model), "machine",
                         json_of_text(file->machine), "settings", tuned_to_json(&file->settings)),
               LAYOUT_INDENTED);
    return (!text.failed || FAIL_MEMORY(error)) && path_make_parents(path, error) &&
           staged_file_put(path, buffer_span(&text), error);
}

bool tuned_load(const char *model_path, const struct model_choice *choice,
                struct tuned_settings *settings, struct error *error)
{
    struct path path;
    struct tuned_file file;
    if (!tuned_folder(&path, IGNORED_ERROR) || access(path.text, F_OK) != 0)
        return true;
    if (!tuned_locate(model_path, choice, &path, &file, error) ||
        (path_is_present(path.text) && !tuned_file_read(&file, path.text, error)))
        return false;
    *settings = file.settings;
    return true;
}

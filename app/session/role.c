#include "app/session/role.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "app/base/paths.h"
#include "app/options/generation_settings.h"
#include "app/session/shipped.h"
#include "engine/base/file.h"
#include "engine/base/json_file.h"
#include "engine/base/reply_layout.h"

#define BLANKS " \t"
#define FORMAT_VERSION "1"

enum { ROLE_MAX_BYTES = 1000 * 1000 };

static const char *const extensions[] = {".txt", ".md"};

static struct span take_line(const char **text)
{
    struct span line = {*text, strcspn(*text, "\n")};
    *text += line.size + (line.data[line.size] == '\n');
    return span_trim(line);
}

/* Also takes "NAME: VALUE", which is how other programs write their front matter. */
static bool parse_setting(struct role *role, struct span line, struct error *error)
{
    SCOPED_BUFFER setting = {0}, flag = {0}, shown = {0};
    buffer_append(&setting, line.data, line.size);
    if (setting.failed)
        return FAIL_MEMORY(error);
    char *separator = setting.data + strcspn(setting.data, BLANKS "=:");
    if (*separator == ':')
        *separator = '=';
    struct span value = settings_split(buffer_span(&setting), &flag);
    if (strcmp(buffer_text(&flag), "--version") == 0)
        return span_equals(value, FORMAT_VERSION) ||
               FAIL(error, "this vitro reads roles of version " FORMAT_VERSION " only");
    struct generation_settings checked = {0};
    if (!settings_change(&checked, buffer_span(&setting), error) ||
        !settings_show(&checked, &(struct engine_info){0}, buffer_span(&setting), &shown, error))
        return false;
    if (value.size == 0)
        return FAIL(error, "%.80s needs a value", setting.data);
    /* What /set shows is the setting's own name, and a value that reads back the same. */
    char *shown_value = strchr(shown.data, ' ');
    *shown_value++ = '\0';
    /* "default" would be shown as the model's value, which is not known here. */
    bool is_default = span_equals(value, "default") && strcmp(shown.data, "stop") != 0;
    json_t *stored = json_of_text(is_default ? "default" : shown_value);
    return json_object_set_new(role->settings, shown.data, stored) == 0 || FAIL_MEMORY(error);
}

bool role_parse(struct role *role, const char *text, struct error *error)
{
    role->settings = json_object();
    const char *rest = text;
    bool in_settings = span_equals(take_line(&rest), "---");
    for (size_t number = 2; in_settings; number++, text = rest) {
        if (!*rest)
            return FAIL(error, "the --- of line 1 is never closed");
        struct span line = take_line(&rest);
        in_settings = !span_equals(line, "---");
        if (in_settings && line.size > 0 && line.data[0] != '#' &&
            !parse_setting(role, line, error))
            return FAIL_IN(error, "line %zu", number);
    }
    struct span prompt = span_trim(span_of(text));
    buffer_append(&role->prompt, prompt.data, prompt.size);
    if (!role->settings || role->prompt.failed)
        return FAIL_MEMORY(error);
    return prompt.size + json_object_size(role->settings) > 0 || FAIL(error, "the role is empty");
}

static bool is_name(const char *name)
{
    return *name && *name != '.' && !strpbrk(name, "/\n") && strcmp(name, "off") != 0;
}

static bool read_role(struct role *role, const char *path, struct error *error)
{
    SCOPED_BUFFER text = {0};
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return FAIL(error, "%s: not a regular file", path);
    return file_read_text_within(path, ROLE_MAX_BYTES, &text, error) &&
           (role_parse(role, buffer_text(&text), error) || FAIL_IN(error, "%s", path));
}

bool role_load(struct role *role, const char *name, struct error *error)
{
    struct path folder, path;
    bool has_folder = path_in_user_config(&folder, ROLE_FOLDER, IGNORED_ERROR);
    for (size_t i = 0; has_folder && is_name(name) && i < COUNT_OF(extensions); i++)
        if (path_format(&path, error, "%s/%s%s", folder.text, name, extensions[i]) &&
            path_is_present(path.text))
            return read_role(role, path.text, error);
    const char *shipped = shipped_text(SHIPPED_SYSTEM_PROMPT, name);
    if (shipped)
        return role_parse(role, shipped, error);
    return FAIL(error, "there is no role '%.80s'; /role lists them, and yours go in %s/NAME.txt",
                name, has_folder ? folder.text : "~/.config/" ROLE_FOLDER);
}

void role_free(struct role *role)
{
    buffer_free(&role->prompt);
    json_decref(role->settings);
    json_decref(role->record);
    *role = (struct role){0};
}

static void add_users_roles(json_t *names)
{
    struct path path;
    DIR *folder =
        path_in_user_config(&path, ROLE_FOLDER, IGNORED_ERROR) ? opendir(path.text) : NULL;
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        char name[sizeof entry->d_name];
        const char *extension = strrchr(entry->d_name, '.');
        for (size_t i = 0; extension && i < COUNT_OF(extensions); i++) {
            snprintf(name, sizeof name, "%.*s", (int)(extension - entry->d_name), entry->d_name);
            if (strcmp(extension, extensions[i]) == 0 && is_name(name))
                json_object_set(names, name, json_true());
        }
    }
    if (folder)
        closedir(folder);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void role_list(struct buffer *names)
{
    json_auto_t *set = json_object();
    for (size_t i = 0; shipped_name(SHIPPED_SYSTEM_PROMPT, i); i++)
        json_object_set(set, shipped_name(SHIPPED_SYSTEM_PROMPT, i), json_true());
    add_users_roles(set);
    const char **sorted = calloc(json_object_size(set) + 1, sizeof *sorted);
    size_t count = 0;
    for (void *at = json_object_iter(set); sorted && at; at = json_object_iter_next(set, at))
        sorted[count++] = json_object_iter_key(at);
    if (sorted)
        qsort(sorted, count, sizeof *sorted, compare_names);
    for (size_t i = 0; i < count; i++)
        buffer_printf(names, "%s\n", sorted[i]);
    names->failed |= count == 0;
    free(sorted);
}

static bool record_setting(json_t *record, const struct generation_settings *settings, size_t index)
{
    SCOPED_BUFFER value = {0};
    option_append_value(&settings->sources, settings_flag(index), &value);
    bool is_unset = option_source_of(&settings->sources, settings_flag(index)) <= SOURCE_MODEL;
    return !value.failed &&
           json_object_set_new(json_field(record, "settings"), settings_name(index),
                               json_of_span(buffer_span(&value))) == 0 &&
           (!is_unset ||
            json_object_set(json_field(record, "unset"), settings_name(index), json_true()) == 0);
}

/* The record has the role's "name", the former "system" if the role has a prompt, and the former
 * "settings". "unset" names those of them that were the model's own. */
json_t *role_enter(const struct role *role, const char *name, const char *system,
                   struct generation_settings *settings, enum option_source source)
{
    json_auto_t *record =
        json_pack("{so s{} s{}}", "name", json_of_text(name), "settings", "unset");
    if (!record ||
        (role->prompt.size > 0 && json_object_set_new(record, "system", json_of_text(system)) != 0))
        return NULL;
    for (size_t i = 0; settings_name(i); i++)
        if (json_object_get(role->settings, settings_name(i)) &&
            !record_setting(record, settings, i))
            return NULL;
    generation_restore(settings, role->settings, source);
    return json_incref(record);
}

/* Settings from a stronger source than `source` stay. */
static void undo_record(const json_t *record, struct buffer *system,
                        struct generation_settings *settings, enum option_source source)
{
    if (json_is_string(json_field(record, "system"))) {
        buffer_free(system);
        buffer_append_text(system, json_text_field(record, "system"));
    }
    generation_restore(settings, json_field(record, "settings"), source);
    for (size_t i = 0; settings_name(i); i++)
        if (json_field(json_field(record, "unset"), settings_name(i)) &&
            option_source_of(&settings->sources, settings_flag(i)) <= source)
            generation_reset(settings, settings_flag(i));
}

void role_leave(const json_t *record, struct buffer *system, struct generation_settings *settings)
{
    undo_record(record, system, settings, SOURCE_USER);
}

static bool has_system_flag(const struct options *options)
{
    return option_source_of(&options->sources, "--system-prompt") == SOURCE_USER ||
           option_source_of(&options->sources, "--system-prompt-file") == SOURCE_USER;
}

bool role_apply_flag(struct options *options, struct role *role, struct error *error)
{
    const char *name = options->session.role;
    if (!name)
        return true;
    role->settings_before = options->generation;
    options->session.applied_role = role;
    if (strcmp(name, "off") == 0)
        return true;
    if (!role_load(role, name, error))
        return false;
    for (size_t i = 0; settings_name(i); i++)
        if (option_source_of(&options->generation.sources, settings_flag(i)) == SOURCE_USER)
            json_object_del(role->settings, settings_name(i));
    if (has_system_flag(options) || options->model.engine.completion_only)
        buffer_free(&role->prompt);

    struct text_option *system = &options->session.system;
    SCOPED_BUFFER former = {0};
    if (role->prompt.size > 0 && !shipped_join_system_prompt(system, &former, error))
        return false;
    enum option_source source = option_source_of(&options->sources, "--role");
    role->record = role_enter(role, name, buffer_text(&former), &options->generation, source);
    if (!role->record)
        return FAIL_MEMORY(error);
    if (role->prompt.size == 0)
        return true;
    *system = (struct text_option){0};
    return options_set(options, source, option_find("--system-prompt", COMMAND_CHAT, error),
                       role->prompt.data, error);
}

json_t *role_resume(const struct options *given, const json_t *saved, enum option_source source,
                    struct buffer *system, struct generation_settings *settings)
{
    const struct role *role = given->session.applied_role;
    if (role) {
        *settings = role->settings_before;
        generation_restore(settings, saved, source);
    }
    if (!role || option_source_of(&given->sources, "--role") <= source)
        return json_incref(json_field(saved, "role"));
    SCOPED_BUFFER former = {0};
    buffer_append_text(&former, json_text_field(saved, "system"));
    undo_record(json_field(saved, "role"), &former, settings, source);
    if (!has_system_flag(given)) { /* the role's own prompt counts as such a flag */
        buffer_free(system);
        buffer_append_text(system, buffer_text(&former));
    }
    system->failed |= former.failed;
    return role->record
               ? role_enter(role, given->session.role, buffer_text(&former), settings, SOURCE_USER)
               : NULL;
}

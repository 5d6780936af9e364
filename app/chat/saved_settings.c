#include "app/chat/saved_settings.h"

#include "app/options/generation_settings.h"
#include "app/session/role.h"
#include "engine/base/json_file.h"

/* Does to saved settings what role_leave does to those in use. role_enter describes the record. */
static void leave_saved_role(json_t *saved)
{
    const json_t *record = json_field(saved, "role");
    if (json_field(record, "system"))
        json_object_set(saved, "system", json_field(record, "system"));
    const char *name;
    for (size_t i = 0; (name = settings_name(i)); i++) {
        json_t *former = json_field(json_field(record, "settings"), name);
        if (json_field(json_field(record, "unset"), name))
            json_object_del(saved, name);
        else if (former)
            json_object_set(saved, name, former);
    }
    json_object_del(saved, "role");
}

/* The record of --role was made before the chat was loaded, but /role off must bring back the
 * chat's own prompt and settings. */
static void enter_given_role(json_t *saved, json_t *record)
{
    if (json_field(record, "system"))
        json_object_set_new(record, "system", json_of_text(json_text_field(saved, "system")));
    json_t *replaced = json_field(record, "settings");
    const char *name;
    for (size_t i = 0; (name = settings_name(i)); i++) {
        if (json_field(replaced, name) && json_field(saved, name)) {
            json_object_set(replaced, name, json_field(saved, name));
            json_object_del(json_field(record, "unset"), name);
        }
    }
    json_object_set(saved, "role", record);
}

/* Undoes those of the role's settings that the saved ones have not replaced. */
static void leave_given_role(const json_t *saved, json_t *record,
                             struct generation_settings *settings)
{
    const char *name;
    for (size_t i = 0; (name = settings_name(i)); i++) {
        if (json_field(saved, name)) {
            json_object_del(json_field(record, "settings"), name);
            json_object_del(json_field(record, "unset"), name);
        }
    }
    SCOPED_BUFFER system = {0};
    role_leave(record, &system, settings);
}

void saved_settings_restore(const struct options *given, struct conversation *saved,
                            enum option_source source, struct generation_settings *settings)
{
    json_auto_t *record = json_deep_copy(given->session.role_record);
    bool flag_wins = option_source_of(&given->sources, "--role") > source;
    if (!saved->settings) /* an imported chat may have none */
        saved->settings = json_object();
    if (flag_wins)
        leave_saved_role(saved->settings);
    *settings = given->generation;
    generation_restore(settings, saved->settings, source);
    if (record && flag_wins)
        enter_given_role(saved->settings, record);
    else if (record)
        leave_given_role(saved->settings, record, settings);
}

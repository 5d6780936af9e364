#include "app/report/run_info.h"

#include <inttypes.h>
#include <stdio.h>

#include "app/profile/fields.h"
#include "engine/base/text.h"

/* The set-up's fields come first, and then the origin's up to "host", the first that is specific to
 * a rank. Null past those. */
static const struct profile_field *find_field(const struct profile_file *record, size_t index,
                                              const char **member)
{
    const struct profile_field *field = setup_fields;
    *member = (const char *)&record->view->setup;
    for (; index > 0; index--) {
        if (!(++field)->key) {
            field = origin_fields;
            *member = (const char *)&record->origin;
        }
        if (strcmp(field->key, "host") == 0)
            return NULL;
    }
    *member += field->offset;
    return field;
}

static bool get_of_record(const struct profile_file *record, size_t index, bool readable,
                          struct run_info *setting)
{
    const char *member;
    const struct profile_field *field = find_field(record, index, &member);
    if (!field)
        return false;
    *setting = (struct run_info){.key = field->key};
    if (record->absent_settings >> index & 1)
        return true;
    uint64_t number = field->kind == FIELD_TEXT ? 0 : *(const uint64_t *)(const void *)member;
    if (field->kind == FIELD_TEXT)
        snprintf(setting->text, sizeof setting->text, "%s", member);
    else if (field->kind == FIELD_FLAG)
        snprintf(setting->text, sizeof setting->text, "%s", number ? "yes" : "no");
    else if (number > 0 && readable && strstr(field->key, "_bytes"))
        snprintf(setting->text, sizeof setting->text, "%s", text_of_size(number).text);
    else if (number > 0)
        snprintf(setting->text, sizeof setting->text, "%" PRIu64, number);
    return true;
}

bool run_info_get(const struct report_run *run, size_t index, bool readable,
                  struct run_info *setting)
{
    if (!get_of_record(&run->records[0], index, readable, setting))
        return false;
    struct run_info other;
    for (size_t i = 1; i < run->count; i++) {
        if (get_of_record(&run->records[i], index, readable, &other) &&
            strcmp(other.text, setting->text) != 0) {
            size_t used = strlen(setting->text);
            snprintf(setting->text + used, sizeof setting->text - used, " (varies by %s)",
                     run_part_name(run));
            break;
        }
    }
    return true;
}

bool run_info_differs(const struct comparison *comparison, size_t index)
{
    struct run_info known = {0};
    struct run_info other;
    for (const struct report_run *run = comparison->runs; run < runs_end(comparison); run++) {
        if (!run_info_get(run, index, false, &other) || !*other.text)
            continue;
        if (*known.text && strcmp(known.text, other.text) != 0)
            return true;
        known = other;
    }
    return false;
}

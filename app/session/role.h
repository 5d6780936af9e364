/* A role: a system prompt and settings under a name. It is a text file in the user's config folder,
 * or one of prompts/system. Lines of "NAME = VALUE" between two lines of "---" may open it. */
#pragma once

#include <jansson.h>

#include "app/options/options.h"

#define ROLE_FOLDER "vitro/roles" /* in the user's config folder */

struct role {
    struct buffer prompt; /* if empty, the role leaves the system prompt alone */
    json_t *settings;     /* an object: the names and values of /set */

    /* Set by role_apply_flag. */
    json_t *record;
    struct generation_settings settings_before;
};

/* Both fill a zeroed role, which is to be freed even if they fail. The text is as file_read_text
 * gives it. */
bool role_load(struct role *role, const char *name, struct error *error);
bool role_parse(struct role *role, const char *text, struct error *error);
void role_free(struct role *role);

/* Appends the names, sorted, a line each. */
void role_list(struct buffer *names);

/* Applies the role's settings, and returns a record of what the role replaces, `system` included.
 * A chat saves it. Null when memory runs out. */
json_t *role_enter(const struct role *role, const char *name, const char *system,
                   struct generation_settings *settings, enum option_source source);

/* Puts back what the record holds. It may be null, or damaged. The caller then applies the model's
 * defaults again. */
void role_leave(const json_t *record, struct buffer *system, struct generation_settings *settings);

/* Applies --role, if it was given; other flags override it. `options` then points into the zeroed
 * `role`, which the caller frees. */
bool role_apply_flag(struct options *options, struct role *role, struct error *error);

/* For a chat that has just taken the `saved` settings and system prompt with the strength `source`.
 * If --role is stronger, it replaces the chat's role as /role would; otherwise it leaves no trace.
 * Returns a new reference to the chat's record, or null if it has no role. The caller then applies
 * the model's defaults again. */
json_t *role_resume(const struct options *given, const json_t *saved, enum option_source source,
                    struct buffer *system, struct generation_settings *settings);

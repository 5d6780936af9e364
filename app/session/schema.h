/* The form of a session's answers as one line of text, which /schema takes back, and which saved
 * chats and exported scripts hold: a JSON Schema, or "regex PATTERN". It is empty for free text. */
#pragma once

#include "app/options/options.h"

/* These fill an empty buffer, and fail unless the form can be enforced. A schema loses its white
 * space, so that its layout has no effect on a reply. */
bool schema_from_options(const struct schema_options *options, struct buffer *schema,
                         struct error *error);
bool schema_from_json(struct span json, struct buffer *schema, struct error *error);
bool schema_from_file(const char *path, struct buffer *schema, struct error *error);
bool schema_from_regex(const char *pattern, struct buffer *schema, struct error *error);

/* The result points into `schema`. */
struct response_format schema_format(const char *schema);

static inline bool schema_is_given(const struct schema_options *options)
{
    return options->json_schema || options->json_schema_path || options->regex ||
           options->any_object;
}

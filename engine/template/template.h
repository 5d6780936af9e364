/* Chat templates: the part of Jinja that models use, set up as transformers sets it up. A parsed
 * template does not change, so any thread may render it. Errors name the template and the line. */
#pragma once

#include <jansson.h>
#include <time.h>

#include "engine/base/buffer.h"

struct chat_template;

/* `name` is what errors call the template. It and `source` are copied. */
struct chat_template *chat_template_parse(const char *name, struct span source,
                                          struct error *error);
struct chat_template *chat_template_read(const char *path, struct error *error);
void chat_template_destroy(struct chat_template *parsed);

const char *chat_template_name(const struct chat_template *parsed);

/* Whether it is system, user, assistant or tool. */
bool template_knows_role(const char *role);

/* `variables` is an object, usually with "messages". Its strings are untrusted, except for the
 * known roles of messages. Defaults: add_generation_prompt is true; tools and documents none. */
struct template_input {
    json_t *variables;
    struct span bos, eos;
    time_t date; /* for strftime_now */
};

/* Zeroed, it is empty. */
struct rendering {
    struct buffer text;
    struct buffer trusted; /* a bool for each byte: false if the byte came from a message */
};

/* Fills an empty rendering, which is to be freed even if this fails. If that was for lack of
 * memory, `text.failed` is set. */
bool chat_template_render(const struct chat_template *parsed, const struct template_input *input,
                          struct rendering *rendering, struct error *error);
void rendering_free(struct rendering *rendering);

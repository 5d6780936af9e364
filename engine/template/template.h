/* Chat templates: the part of Jinja that models use, set up as transformers sets it up. A parsed
 * template does not change, so any thread may render it. Errors name the template and the line. */
#pragma once

#include <time.h>

#include "engine/base/buffer.h"
#include "engine/chat/message.h"

struct chat_template;

/* `name` is what errors call the template. It and `source` are copied. */
struct chat_template *chat_template_parse(const char *name, struct span source,
                                          struct error *error);
struct chat_template *chat_template_read(const char *path, struct error *error);
void chat_template_destroy(struct chat_template *parsed);

const char *chat_template_name(const struct chat_template *parsed);

enum template_role {
    TEMPLATE_SYSTEM,
    TEMPLATE_USER,
    TEMPLATE_ASSISTANT,
    TEMPLATE_OTHER_ROLE,
    TEMPLATE_ROLES,
};

enum template_role template_role_of(const char *role);

/* How a template wants its input. Zeroed, it is the usual way. */
struct template_dialect {
    bool typed_parts[TEMPLATE_ROLES]; /* content is [{"type": "text", "text": ...}] */
    bool reads_thinking;              /* `thinking` is set like enable_thinking */
};

/* The template also sees add_generation_prompt as true, and tools and documents as none. */
struct template_input {
    const struct message *messages;
    size_t message_count;
    struct span bos, eos;
    time_t date; /* for strftime_now */
    enum thinking thinking;
    struct template_dialect dialect;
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

/* Gives a conversation to a template in the form that the template wants, and makes sure that every
 * message reaches the prompt. A template that takes the plain form gets it unchanged. */
#pragma once

#include "engine/template/template.h"

struct template_adapter {
    const struct chat_template *parsed;
    struct template_dialect dialect;
    bool lacks_system; /* it skips or refuses that role */
};

/* Renders a few small conversations to learn what the template wants. It fails only for lack of
 * memory. The template must outlive the adapter. */
bool template_adapter_probe(struct template_adapter *adapter, const struct chat_template *parsed,
                            struct error *error);

/* Like chat_template_render, with three differences. A system message that would be skipped or
 * refused is put before the text of the next user message. With THINKING_OFF, a thought that the
 * template leaves open is closed. And a message that is still left out is an error, after which
 * `rendering` holds the incomplete prompt; after other errors it is empty. */
bool template_adapter_render(const struct template_adapter *adapter,
                             const struct template_input *input, struct rendering *rendering,
                             struct error *error);

/* Whether the template itself ended the prompt with THINKING_OPEN. */
bool rendering_opens_thinking(const struct rendering *rendering);

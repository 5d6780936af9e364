/* The form in which a chat template takes earlier replies: where it looks for their reasoning, and
 * what it refuses. */
#pragma once

#include "engine/template/template.h"

enum reasoning_field {
    FIELD_REASONING_CONTENT, /* "reasoning_content", as in OpenAI's chat API */
    FIELD_THINKING,
    FIELD_REASONING,
    FIELD_TYPED_PART, /* {"type": "thinking", "thinking": ...} in the content */
};

/* Zeroed, it changes nothing. */
struct reply_form {
    enum reasoning_field field;
    bool refuses_text_and_reasoning; /* beside a tool call */
    bool refuses_headers;            /* harmony's, spelled in a reply */
};

/* Learns the form from small conversations. Both functions are false only if memory ran out. */
bool reply_form_probe(struct reply_form *form, const struct chat_template *parsed);

/* Changes the assistant's messages in an array that messages_to_json made. */
bool reply_form_apply(const struct reply_form *form, json_t *messages);

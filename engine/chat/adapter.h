/* Gives a conversation to a template in the form that the template wants, and makes sure that every
 * message reaches the prompt. A template that takes the plain form gets it unchanged. */
#pragma once

#include "engine/chat/message.h"
#include "engine/chat/reply_form.h"
#include "engine/chat/reply_parser.h"
#include "engine/chat/tool_form.h"

struct chat_request {
    const struct message *messages;
    size_t message_count;
    time_t date; /* what the template's strftime_now sees */
    enum thinking thinking;
    const char *reasoning_effort; /* null leaves it undefined */
    const char *template_kwargs;  /* a JSON object of more variables, which yield to the above */
    const char *tools;            /* JSON text for tool_list_parse; may be null */
};

/* A new object of the variables that are not the conversation. Null when memory runs out. */
json_t *template_variables(const char *kwargs, enum thinking thinking, const char *reasoning_effort,
                           bool reads_thinking);

/* Set the first three fields, zero the rest, and probe it. The template must outlive it. */
struct template_adapter {
    const struct chat_template *parsed;
    struct span bos, eos;

    unsigned typed_roles; /* a bit for each role whose content is [{"type": "text", ...}] */
    bool reads_thinking;  /* `thinking` is set like enable_thinking */
    bool lacks_system;    /* it skips or refuses that role */
    struct reply_form replies;
    struct tool_form tools;
};

/* Learns what the template accepts from small conversations. Fails only if memory runs out. */
bool template_adapter_probe(struct template_adapter *adapter, struct error *error);

/* Like chat_template_render, with these differences. A system message that would be skipped or
 * refused is put before the text of the next user message, and such tool calls and results become
 * plain text. Tools are an error if the template has no syntax for calls. With THINKING_OFF,
 * reasoning that the template leaves open is closed. And a message that is still left out is an
 * error, after which `rendering` holds the incomplete prompt; after other errors it is empty. */
bool template_adapter_render(const struct template_adapter *adapter,
                             const struct chat_request *request, struct rendering *rendering,
                             struct error *error);

/* The syntax of the reasoning that the template's own text left open; or null. */
const struct reply_syntax *rendering_open_reasoning(const struct rendering *rendering);

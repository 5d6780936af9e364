/* The form in which a chat template takes tools, earlier calls and their results. */
#pragma once

#include "engine/chat/call_syntax.h"
#include "engine/template/template.h"

/* Zeroed, it is of a template without tools, and changes no message. */
struct tool_form {
    const struct call_syntax *syntax; /* null if the model cannot call tools */
    const char *variable;             /* that holds the tools */
    bool ignores_calls;               /* so they are written in the content */
};

/* Learns the form from a small conversation. Like the rest, false only if memory ran out. */
bool tool_form_probe(struct tool_form *form, const struct chat_template *parsed);

/* Markers that are written in the content must come out as the template's own text. This stands in
 * for them meanwhile, and is random so that no message can spell it. */
struct marker_stand_in {
    char text[24]; /* empty until it is needed */
};

/* These two change an array that messages_to_json made. */
bool tool_form_apply(const struct tool_form *form, bool offers_tools, json_t *messages,
                     struct marker_stand_in *stand_in);

/* For any template: calls become the assistant's text, and results the user's. */
bool tool_messages_flatten(json_t *messages);

bool tool_form_restore_markers(const struct tool_form *form, const struct marker_stand_in *stand_in,
                               struct rendering *rendering);

/* Appends text as if the template had written it. */
bool rendering_append_trusted(struct rendering *rendering, const char *text);

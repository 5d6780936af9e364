/* The ways in which models write tool calls. */
#pragma once

#include "engine/chat/call_notation.h"

/* In a syntax's patterns, these stand for a tool's name and its arguments. */
enum { CALL_NAME_SLOT = '@', CALL_ARGUMENTS_SLOT = '#' };

struct call_syntax {
    const char *open; /* the marker that begins the first call */

    /* Regular expressions. A reply's calls are `start`, each `call` with `separator` between, and
     * `end`. Without a separator there is only one. Drafts take any optional white space. */
    const char *start, *call, *separator, *end;

    /* What a template makes of a call of f with {"k": "v"}. */
    const char *rendered;

    /* For templates that ignore "tool_calls": what they say when given tools, and the text to put
     * in "content", after `open` and before `close`. */
    const char *instruction;
    struct {
        const char *start, *call, *end, *close;
        bool is_list; /* the markers go around all of the calls, not around each */
    } written;

    enum call_notation notation;
    bool is_in_header;    /* of a harmony message */
    bool may_be_bare;     /* an answer that is a JSON object with a tool's name is a call too */
    bool needs_short_ids; /* nine letters and digits */
    bool refuses_text;    /* text beside a call would end the model's turn after the results */
};

/* The syntax that a template uses, or null. It is recognized by `rendered` if the rendering shows
 * the call, and otherwise by `instruction`. */
const struct call_syntax *call_syntax_find(const char *rendering, bool shows_call);

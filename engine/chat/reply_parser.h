/* Splits a reply into reasoning and answer as it arrives. Parsing allocates nothing, and its result
 * does not depend on how the text was split into pieces. Text comes out as it went in, except that
 * harmony's messages become one stretch of reasoning and one answer. */
#pragma once

#include "engine/chat/quote_context.h"
#include "engine/chat/reply_syntax.h"

enum reply_state {
    REPLY_START,     /* only white space so far */
    REPLY_UNMARKED,  /* text, which a lone closing marker would turn into reasoning */
    REPLY_OPENED,    /* in the white space after the opening marker */
    REPLY_REASONING, /* until the closing marker */
    REPLY_CLOSED,    /* in the white space after it */
    REPLY_ANSWER,    /* no later text is a marker */
};

/* Set the first four fields, and zero the rest. */
struct reply_parser {
    const struct reply_markers *markers; /* null: every marker is text */
    /* Receives the reply's text, in pieces that may be single bytes. May be null. */
    void (*emit)(void *context, enum delta_kind kind, struct span text);
    void *context;
    bool needs_opening; /* a lone closing marker is text, as in a string of a JSON answer */

    enum reply_state state;
    const struct reply_syntax *syntax; /* of the reasoning, once it is open */
    bool out_of_band;            /* no marker ends the reasoning: it is a server's or harmony's */
    size_t reasoning_tokens;     /* calls of reply_parser_feed while it was open */
    char held[REPLY_MARKER_MAX]; /* what may be a marker */
    size_t held_size;
    const struct reply_syntax *pending; /* `held` is its closing marker, unless it is quoted */
    struct quote_context before;
    const char *label; /* expected after the opening control token, and not printed; or null */
    size_t label_size; /* how much of it has come */
    struct harmony_reader harmony;
};

static inline bool reply_is_reasoning(const struct reply_parser *parser)
{
    return parser->state == REPLY_OPENED || parser->state == REPLY_REASONING;
}

/* Starts in reasoning if the prompt left it open, which `opened` then is not null. */
void reply_parser_prime(struct reply_parser *parser, const struct reply_syntax *opened);

/* Whether the token is one of the model's control tokens for a marker. */
bool reply_parser_is_marker(const struct reply_parser *parser, int32_t id);

/* Whether this byte, if it came next, would be left out of the text, as a header's is. */
bool reply_parser_hides(const struct reply_parser *parser, char byte);

/* Takes a token and its text. `id` is TOKEN_NONE for text whose tokens are not known. */
void reply_parser_feed(struct reply_parser *parser, int32_t id, struct span text);

/* Takes reasoning that a server sends in a field of its own. Other text then closes it, and so does
 * reply_parser_end_turn. */
void reply_parser_feed_reasoning(struct reply_parser *parser, struct span text);
void reply_parser_end_turn(struct reply_parser *parser);

/* Emits a closing marker if the reasoning is open, as it may be before a tool call. */
void reply_parser_close_reasoning(struct reply_parser *parser);

/* Emits what is held back. */
void reply_parser_finish(struct reply_parser *parser);

/* The tokens that close the reasoning in the model's own syntax. Null outside reasoning, in the
 * middle of what may be its closing marker, and where they would read as a quotation. Needs
 * `markers`. */
const struct tokens *reply_parser_closing_tokens(const struct reply_parser *parser);

/* Parses a whole reply, of which only the text is known. */
struct reply_layout reply_parse(struct span text);

/* Parses such a reply and appends its tokens, as reply_markers_encode_parts does. */
bool reply_markers_encode(const struct reply_markers *markers, const struct reply_syntax *opened,
                          struct span text, struct tokens *tokens, struct error *error);

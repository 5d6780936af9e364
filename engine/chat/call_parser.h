/* Takes the tool calls out of a reply as its tokens arrive. Text that may begin a call is held
 * back, and given back if it does not. Once a call is open, the rest of the reply is calls. */
#pragma once

#include "engine/chat/call_matcher.h"
#include "engine/chat/reply_parser.h"

/* What a reply may call. */
struct call_rules {
    const char *tools; /* JSON text */
    const char *only;  /* the name of one of them; null for any */
    size_t most_calls; /* with zero, no call opens */
};

/* Zeroed, it finds no calls. */
struct call_parser {
    const struct call_syntax *syntax;
    json_t *tools;
    struct call_matcher *matcher;
    struct buffer text; /* the reply so far, without its calls */
    size_t released;    /* how much of that is not held back */
    bool is_tentative;  /* the marker may only be mentioned, so a tool's name must follow */
    bool is_forbidden;
    bool is_open;
};

/* Fills a zeroed parser, which must be freed even if this fails. */
bool call_parser_begin(struct call_parser *parser, const struct call_syntax *syntax,
                       struct call_rules rules, const struct tokenizer *tokenizer,
                       struct error *error);
void call_parser_free(struct call_parser *parser);

/* Whether the latest tokens are a call, or may be the start of one. */
bool call_parser_is_engaged(const struct call_parser *parser);

/* In these three, `reply` has taken the tokens before this one, and `piece` is its text. A null
 * `reply` lets no call begin. */

/* Whether all of the token would begin or continue a call. */
bool call_parser_takes(struct call_parser *parser, const struct reply_parser *reply, int32_t id,
                       struct span piece);

/* Whether the token would open a call where none may. If it is fed all the same, it stays text. */
bool call_parser_forbids(struct call_parser *parser, const struct reply_parser *reply, int32_t id,
                         struct span piece);

/* Fails for a token that does not fit an open call. */
bool call_parser_feed(struct call_parser *parser, const struct reply_parser *reply, int32_t id,
                      struct span piece, struct error *error);

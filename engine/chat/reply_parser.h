/* Splits a reply into reasoning and answer as it arrives. This is the only module that knows the
 * markers that models use. Parsing allocates nothing, and its result does not depend on how the
 * text was split into pieces. */
#pragma once

#include "engine/base/reply_layout.h"
#include "engine/tokenizer/tokenizer.h"

enum {
    REPLY_SYNTAX_COUNT = 2,
    REPLY_MARKER_MAX = 16, /* bytes */
};

struct reply_syntax {
    const char *open, *close;
    const char *forced_close; /* `close` with the white space that the model puts around it */
};

/* The syntax whose opening marker ends `prompt`, apart from white space; or null. */
const struct reply_syntax *reply_syntax_left_open(struct span prompt);

/* One model's tokens for each syntax. */
struct reply_markers {
    const struct tokenizer *tokenizer;
    struct marker_tokens {
        int32_t open, close; /* TOKEN_NONE unless the marker is a control token */
        struct tokens forced_close;
    } of[REPLY_SYNTAX_COUNT];
};

/* Fills zeroed markers, which must be freed even if this fails. */
bool reply_markers_load(struct reply_markers *markers, const struct tokenizer *tokenizer,
                        struct error *error);
void reply_markers_free(struct reply_markers *markers);

/* Appends the tokens of a reply's text, using the model's control tokens for its markers. `opened`
 * is the syntax that the prompt left open, or null. */
bool reply_markers_encode(const struct reply_markers *markers, const struct reply_syntax *opened,
                          struct span text, struct tokens *tokens, struct error *error);

enum reply_state {
    REPLY_START,     /* only white space so far */
    REPLY_UNMARKED,  /* text, which a lone closing marker would turn into reasoning */
    REPLY_OPENED,    /* in the white space after the opening marker */
    REPLY_REASONING, /* until the closing marker */
    REPLY_CLOSED,    /* in the white space after it */
    REPLY_ANSWER,    /* no later text is a marker */
};

/* The text before a closing marker, as far as it shows whether the marker is only quoted. */
struct quote_context {
    char recent[4]; /* the last bytes; the newest is last */
    size_t run;     /* how often the newest is repeated */
    char fence;     /* the byte that opened a code span or block; zero outside one */
    size_t fence_size;
};

/* Set the first three fields, and zero the rest. */
struct reply_parser {
    const struct reply_markers *markers; /* null: every marker is text */
    /* Receives the reply's text, in pieces that may be single bytes. May be null. */
    void (*emit)(void *context, enum delta_kind kind, struct span text);
    void *context;

    enum reply_state state;
    const struct reply_syntax *syntax; /* of the reasoning, once it is open */
    bool out_of_band;                  /* the reasoning comes through reply_parser_feed_reasoning */
    size_t reasoning_tokens;           /* calls of reply_parser_feed while it was open */
    char held[REPLY_MARKER_MAX];       /* what may be a marker */
    size_t held_size;
    const struct reply_syntax *pending; /* `held` is its closing marker, unless it is quoted */
    struct quote_context before;
};

/* Starts in reasoning if the prompt left it open, which `opened` then is not null. */
void reply_parser_prime(struct reply_parser *parser, const struct reply_syntax *opened);

/* Whether the token is one of the model's control tokens for a marker. */
bool reply_parser_is_marker(const struct reply_parser *parser, int32_t id);

/* Takes a token and its text. `id` is TOKEN_NONE for text whose tokens are not known. */
void reply_parser_feed(struct reply_parser *parser, int32_t id, struct span text);

/* Takes reasoning that a server sends in a field of its own. Other text then closes it, and so does
 * reply_parser_end_turn. */
void reply_parser_feed_reasoning(struct reply_parser *parser, struct span text);
void reply_parser_end_turn(struct reply_parser *parser);

/* Emits what is held back. */
void reply_parser_finish(struct reply_parser *parser);

/* The tokens that close the reasoning in the model's own syntax. Null outside reasoning, and in the
 * middle of what may be its closing marker. Needs `markers`. */
const struct tokens *reply_parser_closing_tokens(const struct reply_parser *parser);

/* Parses a whole reply, of which only the text is known. */
struct reply_layout reply_parse(struct span text);

/* Whether the text has only markers and white space. */
bool reply_is_markup(struct span text);

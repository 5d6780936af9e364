/* The markers that models put around their reasoning, and one model's tokens for them. */
#pragma once

#include "engine/base/reply_layout.h"
#include "engine/chat/harmony.h"

enum {
    REPLY_SYNTAX_COUNT = 3,
    REPLY_MARKER_MAX = 20, /* bytes */
};

struct reply_syntax {
    const char *open, *close;
    const char *forced_close; /* `close` with the white space that the model puts around it */
    const char *label;        /* the end of `open` that is ordinary text, after a control token */
};

/* The first also gives the markers that are printed where a model's own have no text: for control
 * tokens, for harmony, and for a server's reasoning. */
extern const struct reply_syntax reply_syntaxes[REPLY_SYNTAX_COUNT];

/* Harmony is no pair of markers. This stands for it where a prompt leaves a header open. */
extern const struct reply_syntax reply_syntax_harmony;

/* The syntax whose opening marker ends `prompt`, apart from white space; or null. */
const struct reply_syntax *reply_syntax_left_open(struct span prompt);

/* Whether the text has only markers and white space. */
bool reply_is_markup(struct span text);

struct reply_markers {
    const struct tokenizer *tokenizer;
    struct marker_tokens {
        int32_t open, close; /* TOKEN_NONE unless the marker is a control token */
        struct tokens forced_close;
    } of[REPLY_SYNTAX_COUNT];
    struct harmony_tokens harmony;
};

/* Fills zeroed markers, which must be freed even if this fails. */
bool reply_markers_load(struct reply_markers *markers, const struct tokenizer *tokenizer,
                        struct error *error);
void reply_markers_free(struct reply_markers *markers);

/* The syntax whose markers are printed for those of `syntax`. `markers` may be null. */
const struct reply_syntax *reply_printed_syntax(const struct reply_markers *markers,
                                                const struct reply_syntax *syntax);

/* Appends the tokens of a reply that has this layout, using the model's control tokens for its
 * markers. `opened` is the syntax that the prompt left open, or null. */
bool reply_markers_encode_parts(const struct reply_markers *markers,
                                const struct reply_syntax *opened, struct span text,
                                struct reply_layout layout, struct tokens *tokens,
                                struct error *error);

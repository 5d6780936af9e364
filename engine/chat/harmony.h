/* Harmony, gpt-oss's format, in which one reply is several messages:
 *
 *     <|channel|>analysis<|message|>...<|end|><|start|>assistant<|channel|>final<|message|>...
 *
 * A reader takes out the headers and tells what each message is. */
#pragma once

#include "engine/base/reply_layout.h"
#include "engine/tokenizer/tokenizer.h"

#define HARMONY_PROMPT_END "<|start|>assistant"
#define HARMONY_ANALYSIS "<|channel|>analysis<|message|>"
#define HARMONY_FINAL "<|channel|>final<|message|>"
#define HARMONY_NEXT_MESSAGE "<|end|>" HARMONY_PROMPT_END

enum harmony_marker {
    HARMONY_START,
    HARMONY_CHANNEL,
    HARMONY_CONSTRAIN,
    HARMONY_MESSAGE,
    HARMONY_END,
    HARMONY_RETURN,
    HARMONY_CALL,
    HARMONY_MARKER_COUNT,
};

struct harmony_tokens {
    bool present;                      /* the model has the format's control tokens */
    int32_t ids[HARMONY_MARKER_COUNT]; /* or TOKEN_NONE */
    struct tokens forced_close;        /* from reasoning to the start of the answer */
    struct tokens forced_header; /* from reasoning to a header that the model is left to write */
};

/* Fills zeroed tokens, whose two lists must be freed even if this fails. */
bool harmony_tokens_load(struct harmony_tokens *tokens, const struct tokenizer *tokenizer,
                         struct error *error);

/* HARMONY_MARKER_COUNT for any other token. */
enum harmony_marker harmony_marker_of(const struct harmony_tokens *tokens, int32_t id);

enum harmony_state {
    HARMONY_OUTSIDE,      /* no marker so far; text passes through */
    HARMONY_UNDECIDED,    /* the text starts like a header */
    HARMONY_IN_HEADER,    /* up to <|message|> */
    HARMONY_IN_REASONING, /* analysis, or a call of a tool */
    HARMONY_IN_PREAMBLE,  /* commentary that is meant for the user */
    HARMONY_IN_FINAL,
};

/* Zeroed, it is outside any message. */
struct harmony_reader {
    enum harmony_state state;
    bool is_spelled; /* the markers are text, not tokens */
    char held[24];   /* what may be a spelled marker */
    size_t held_size;
    struct harmony_header {
        char text[128]; /* without its markers; terminated */
        size_t size;
        size_t channel; /* where that name starts; zero if there is none */
        size_t tail;    /* where the text after the last marker starts; zero without a marker */
    } header;
};

/* The reader's state tells both functions what kind of message they are in. */
struct harmony_sink {
    void (*begin_message)(void *context);
    void (*take)(void *context, char byte);
    void *context;
};

/* Starts to read text that may begin with a spelled header. If it does not, it passes through. */
void harmony_try_spelled(struct harmony_reader *reader);

void harmony_read_byte(struct harmony_reader *reader, char byte, struct harmony_sink sink);
void harmony_read_marker(struct harmony_reader *reader, enum harmony_marker marker,
                         struct harmony_sink sink);

/* Whether this byte, if it came next, would belong to a header or to what may be a marker. */
bool harmony_hides(const struct harmony_reader *reader, char byte);

/* Passes on what is held back, unless it belongs to a header that was cut short. */
void harmony_finish(struct harmony_reader *reader, struct harmony_sink sink);

/* For a stored text that has kept its spelled headers: the answer is the last message, unless that
 * is reasoning, and the messages before it are the reasoning. False for other text. */
bool harmony_parse(struct span text, struct reply_layout *layout);

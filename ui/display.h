/* What the chat's controller draws on and takes its input from: the full screen, or plain lines.
 * A display has no conversation logic, and strips control codes from all text. Main thread only. */
#pragma once

#include "engine/base/buffer.h"
#include "engine/base/reply_layout.h"
#include "ui/help.h"
#include "ui/picker.h"

struct profile;

/* The characters that may precede the @ of a path, within its word. */
#define MENTION_OPENERS "([{\"'"

enum {
    DISPLAY_ALTERNATIVES = 8,
    TOOL_ENTRY_SHOWN = 200, /* characters, where an ENTRY_TOOL cannot be unfolded */
};

struct display_choice {
    char text[40];
    double probability; /* negative if it is not known */
};

struct display_token {
    struct span completed; /* the part of the reply that this token completed; may be empty */
    struct display_choice chosen, alternatives[DISPLAY_ALTERNATIVES];
    size_t alternative_count;
    double latency; /* seconds; zero if it is not known */
};

/* What a display may ask of the controller, from within its own methods. Any may be null. */
struct display_callbacks {
    void *context;

    /* Appends, a line each, the words that may follow `before`: the part of a command that precedes
     * the word under the cursor. True if a path may follow too. The display filters them. */
    bool (*list_words)(void *context, const char *before, struct buffer *words);

    /* A token of the reply at `entry`, valid until the next call. False past the last. */
    bool (*get_token)(void *context, size_t entry, size_t index, struct display_token *token);
};

struct display_setup {
    const char *model, *format, *isa;
    const char *host; /* the server that the text goes to; null or empty if there is none */
    size_t threads;
    size_t context;                /* zero if it is not known */
    const struct profile *profile; /* null if there is none */
    command_lister *commands;
    const char *advice;    /* lines of ASCII for the welcome, each with its newline; may be empty */
    bool inline_reasoning; /* line mode prints it on standard output; read only at its opening */
    struct display_callbacks source;
};

enum entry_kind {
    ENTRY_QUESTION,
    ENTRY_EARLIER_QUESTION, /* restored, not just typed, so line mode prints it too */
    ENTRY_REPLY,
    ENTRY_TOOL, /* a call or its result, which is shown folded */
    ENTRY_NOTE, /* what a command has to show */
    ENTRY_WARNING,
    ENTRY_ERROR,
};

enum activity {
    ACTIVITY_IDLE,
    ACTIVITY_PREFILL,
    ACTIVITY_DECODE,
    ACTIVITY_WRITING_CALL,
    ACTIVITY_AWAITING_SERVERS,
    ACTIVITY_ASKING,       /* about the status's `call`; an INPUT_CONSENT answers */
    ACTIVITY_RUNNING_TOOL, /* or the user's shell command */
};

/* The figures are those of the running reply, or else of the last one. */
struct display_status {
    enum activity activity;
    double prefilled; /* how much of the prompt's uncached part is done, from 0 to 1 */
    size_t prompt_tokens, reused_tokens, reply_tokens;
    double first_token; /* seconds; zero until there is one */
    size_t context_used;
    size_t truncated_entries; /* the model no longer sees the entries before this one */
    size_t queued;            /* lines that wait for the reply to end */
    bool wants_keys;          /* typed keys come back as INPUT_KEY, not into the input line */

    /* Valid until the next status is set. */
    const char *next_queued;
    const char *call;     /* while asking or running a tool: its name and arguments, printable */
    const char *question; /* a yes-or-no question about `call`; null if that is a tool call */
    const char *hint;     /* shown in the status line; may be null */
};

enum monitor_mode {
    MONITOR_ON,
    MONITOR_OFF,
    MONITOR_FULL,
};

struct entry_marks {
    size_t branch, branches; /* 2 of 3; not shown if there is only one */
    bool cut_short;
    bool literal; /* the answer is not Markdown */
};

enum action_kind {
    ACTION_HELP,
    ACTION_MONITOR,   /* applies `text`, the argument of /monitor */
    ACTION_MARK,      /* gives `entry` these `marks` */
    ACTION_SETUP,     /* the setup changed: drops the old profile, and draws at once */
    ACTION_REMEMBER,  /* adds `text` to the history; `on` if it was an INPUT_MESSAGE */
    ACTION_FORGET,    /* empties the history */
    ACTION_SET_INPUT, /* puts `text` in the input line, as if pasted */
    ACTION_EDITOR,    /* opens the input line, or `text` if any, in $VISUAL or $EDITOR */
    ACTION_COPY,      /* `text` to the terminal's clipboard */
    ACTION_THINKING,  /* shows reasoning if `on`, and otherwise hides it */
    ACTION_PICK,      /* opens `picker`, with `text` as its query */
    ACTION_SEARCH,    /* the transcript, for `text` */
    ACTION_INSPECT,   /* the tokens of the reply at `entry` */
};

struct action {
    enum action_kind kind;
    const char *text; /* copied; null is empty */
    bool on;
    size_t entry;
    struct entry_marks marks;
    struct picker_source picker;
    struct error *error; /* for ACTION_MONITOR: filled if the text is wrong, else left alone */
};

enum consent {
    CONSENT_NO,
    CONSENT_ONCE,
    CONSENT_ALWAYS,
};

enum input_kind {
    INPUT_NONE,
    INPUT_LINE,        /* a message or a command */
    INPUT_MESSAGE,     /* never a command, since it was pasted or quoted */
    INPUT_BRANCH,      /* show the branch that is `step`, -1 or 1, away from `entry` */
    INPUT_ALTERNATIVE, /* branch the reply at `entry`, with `alternative` in place of `token` */
    INPUT_CHAT,        /* load the chat whose id is `text` */
    INPUT_KEY,         /* `text` is a key's bytes; only if the status wants keys */
    INPUT_CONSENT,     /* the user gave this `consent` */
    INPUT_INTERRUPT,   /* Ctrl-C: stop the reply; without one, the line was cleared */
    INPUT_SUSPEND,
    INPUT_END,
};

/* How a byte came into a line. */
enum origin {
    ORIGIN_TYPED = 't',
    ORIGIN_UNKNOWN = '?', /* faster than anyone types, yanked, or recalled from an earlier run */
    ORIGIN_PASTED = 'p',  /* or put there by an editor or by vitro */
};

struct input {
    enum input_kind kind;
    const char *text; /* valid until next_input is called again */
    size_t entry, token, alternative;
    int step;
    enum consent consent;

    /* For INPUT_LINE and INPUT_MESSAGE. */
    const char *origins; /* an `enum origin` for each byte of `text`; null if none was typed */
    bool has_selection;  /* the reply at `entry` was selected */
};

struct display_wait {
    int descriptor;  /* to read from; negative if the display wants no input now */
    double deadline; /* on the monotonic clock; infinite if nothing is due */
};

struct display;

struct display_methods {
    /* Entries are numbered from zero. `extend` adds a typed piece to the latest reply; `rewind`
     * keeps the first `count` entries, where the medium allows it. */
    void (*add)(struct display *, enum entry_kind, const char *text);
    void (*extend)(struct display *, enum delta_kind, struct span text); /* may be null */
    void (*rewind)(struct display *, size_t count);

    void (*set_status)(struct display *, const struct display_status *);
    bool (*act)(struct display *, const struct action *); /* may be null; see display_act */

    /* One iteration of the event loop: next_input until INPUT_NONE, draw, wait, and read. */
    struct input (*next_input)(struct display *);
    struct display_wait (*draw)(struct display *);
    void (*read)(struct display *);

    /* Appends the text of the line that is being typed, and returns its kind, as they would be if
     * it were sent now. Only an interactive display needs it. */
    enum input_kind (*peek_input)(struct display *, struct buffer *text);

    void (*resize)(struct display *);
    void (*leave_terminal)(struct display *);
    void (*enter_terminal)(struct display *);

    /* Frees the display. False if it failed at some point, as on a full disk. */
    bool (*close)(struct display *, struct error *);
};

/* The first member of each kind of display. */
struct display {
    const struct display_methods *methods;
    bool interactive;     /* a person is typing */
    bool can_ask;         /* a person sees the question of ACTIVITY_ASKING, and can answer */
    bool shows_questions; /* it shows an ENTRY_QUESTION, which line mode does not echo */
};

/* False, with nothing done, if the display lacks the ability or refuses. */
static inline bool display_act(struct display *display, struct action action)
{
    return display->methods->act && display->methods->act(display, &action);
}

/* Whether standard input and output are a terminal that can move its cursor. */
bool screen_is_possible(void);

/* Whether standard input and error are a terminal, so that line mode can ask for consent. */
bool plain_can_ask(void);

/* `setup` must outlive the display. */
struct display *screen_open(const struct display_setup *setup, struct error *error);
struct display *plain_open(const struct display_setup *setup, struct error *error);

/* A conversation: a tree of turns, and the branch of it that is current. A turn is the user's
 * message, any rounds of tool calls and results, and the reply. A zeroed conversation is empty. */
#pragma once

#include <jansson.h>

#include "app/session/steps.h"
#include "engine/base/buffer.h"
#include "engine/base/reply_layout.h"
#include "engine/engine.h"
#include "ui/text/excerpt.h"

struct index;

struct question {
    struct buffer text;  /* as the model reads it: passages, whole files, and what was typed */
    size_t passages_end; /* later turns see only the text after this */
    size_t typed;        /* where the typed part begins */
    struct buffer files; /* the names of the whole files, for display */

    /* Arrays that are shared, and so never changed; null if there are none. */
    json_t *sources;  /* what is searched for this question, as app/index/sources.h describes */
    json_t *passages; /* what was found: {"file", "line", "end_line"} */
};

struct reply_token {
    struct engine_token chosen, likeliest[SAMPLING_ALTERNATIVES];
    size_t alternatives;
    double latency;
    size_t end; /* of the text that it completed, in the reply */
};

enum finish_reason {
    FINISH_UNFINISHED, /* it is running, or its process died */
    FINISH_COMPLETE,
    FINISH_LENGTH,
    FINISH_CONTEXT,
    FINISH_STOPPED,
    FINISH_FAILED,
    FINISH_COUNT,
};

struct children {
    struct turn *last_child;
    struct turn *visited; /* the one that the current branch last went through */
    size_t count;
};

struct turn {
    struct question question;
    struct message_list steps; /* the assistant and tool messages that come before the reply */
    struct buffer reply;       /* the last assistant message, as it is printed */
    struct reply_layout layout;
    enum finish_reason finish_reason;
    json_t *settings; /* what the reply was made with, from autosave_describe_settings */
    struct reply_token *tokens;
    size_t token_count, token_capacity;
    size_t truncated_turns; /* how many of the oldest turns the model did not see */
    size_t context;         /* the size of the context when the reply was made */
    size_t context_used;    /* tokens, up to the end of this reply */

    /* If there is a source, this reply is that sibling's with another choice for one token. */
    struct fork {
        const struct turn *source;
        size_t token, alternative;
    } fork;

    struct turn *parent, *prev_sibling; /* null for a first turn, and for the oldest sibling */
    struct children children;
    size_t number, depth, rank; /* from zero: among all turns, in its branch, among its siblings */
    size_t entry, reply_entry;  /* display entries of the question and the reply */

    /* The stored row as this process last saw it, to detect changes by other processes. */
    struct stored_turn {
        int64_t id; /* zero until it is there */
        int64_t revision, last_piece;
    } stored;
    bool changed;       /* since it was saved */
    bool tokens_unread; /* they are still only in the store */
};

struct conversation {
    int64_t id;          /* in the store; zero until it is there */
    int64_t stored_last; /* the id of the turn that ended the branch when it was saved or loaded */
    int64_t history_key; /* marks its lines in the input history until it has an id; may be zero */
    struct buffer title; /* empty unless it was given one */
    bool title_changed, settings_changed; /* since it was saved or loaded */
    time_t date, updated;
    json_t *settings;    /* for the next reply */
    struct index *index; /* of the sources that were last searched; may be null */
    struct turn **turns;
    size_t count, capacity;
    struct children roots;
    struct turn **branch; /* the current one, from its first turn */
    size_t length, branch_capacity;
};

void question_copy(struct question *to, const struct question *from);
void question_free(struct question *question);

/* Appends the names of its files, and its passages as FILE:LINE,LINE. False if it has neither. */
bool question_append_label(const struct question *question, struct buffer *out);

static inline const char *question_typed(const struct question *question)
{
    return buffer_text(&question->text) + question->typed;
}

const char *finish_reason_name(enum finish_reason finish_reason);
enum finish_reason finish_reason_named(const char *name); /* FINISH_COUNT if there is none */

/* False when memory runs out. */
bool turn_add_token(struct turn *turn, const struct reply_token *token);

/* The reply without its reasoning. */
static inline const char *turn_answer(const struct turn *turn)
{
    return buffer_text(&turn->reply) + turn->layout.answer_start;
}

static inline struct span turn_reasoning(const struct turn *turn)
{
    return reply_reasoning(buffer_text(&turn->reply), turn->layout);
}

/* Empty if the settings lack it. */
const char *turn_setting(const struct turn *turn, const char *name);

/* The end of the branch that was last followed from here. */
struct turn *turn_latest_leaf(struct turn *turn);

void conversation_free(struct conversation *conversation);

/* Adds an empty turn after `parent`, which may be null. Null when memory runs out. */
struct turn *conversation_add(struct conversation *conversation, struct turn *parent);

/* Frees the turn that was added last, which must not be in the current branch. */
void conversation_remove_newest(struct conversation *conversation);

/* Makes the current branch end at `last`; null empties it. */
void conversation_go_to(struct conversation *conversation, struct turn *last);

/* How many turns of the current branch lead to `last`, or are it. */
size_t conversation_shared(const struct conversation *conversation, const struct turn *last);

/* Of the current branch; null if it is empty. */
struct turn *conversation_last(const struct conversation *conversation);

struct children *conversation_siblings(struct conversation *conversation, const struct turn *turn);

/* Appends the title that it was given, or else the start of its first question. */
void conversation_append_title(const struct conversation *conversation, struct buffer *out);

/* The messages that ask for the reply of `last`, without its truncated turns. Its parent is in the
 * current branch. `with_reasoning` keeps that of earlier turns. The caller frees the list. */
struct message_list conversation_messages(const struct conversation *conversation,
                                          const struct turn *last, const char *system,
                                          bool with_reasoning);

static inline bool text_is_blank(const char *text)
{
    return text[strspn(text, " \t\r\n")] == '\0';
}

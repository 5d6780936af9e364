/* The state of one chat, which the modules of this folder share. chat.h has its entry points. */
#pragma once

#include <sys/queue.h>

#include "app/chat/attach.h"
#include "app/session/rounds.h"
#include "app/store/conversation.h"
#include "ui/display.h"

struct shell_job;
struct store;

struct chat_setup {
    struct session *session;
    struct store *store;         /* null: no saved chats, no history and no saved caches */
    const struct options *given; /* by flags and the config file; null: the session's */
    const char *folder;          /* where relative paths start; null: the working directory */
    const struct recorded_tools *recorded; /* null: the session's tools */
    time_t date;                           /* of every conversation; zero: when it begins */

    bool is_single_answer; /* there are no slash commands, so no message may suggest one */

    /* Called once as each reply ends, unless it failed or was stopped before it began. The request
     * has only its settings. May be null. */
    void (*on_reply)(void *context, const struct turn *turn, const struct engine_request *request,
                     const struct engine_event *done);
    void (*on_error)(void *context, const char *message); /* for each one shown; may be null */

    /* If not null, it replaces the messages that say how a reply ended, with or without text. */
    void (*on_end)(void *context, const struct engine_event *done);
    void *context;
};

enum user_answer {
    ANSWER_PENDING,
    ANSWER_YES,
    ANSWER_NO,
};

/* A message or a command, with what was known when it was entered. */
struct chat_line {
    enum input_kind kind;
    const char *text;
    const char *origins;     /* typed or pasted, for each byte; may be null */
    struct turn *target;     /* the selected turn; may be null */
    bool lost_target;        /* that turn left the display while the line was queued */
    enum user_answer answer; /* to the question that the line raised */
};

struct queued_line {
    STAILQ_ENTRY(queued_line) link;
    struct chat_line line; /* points into `text` */
    char text[];
};

/* The running reply, which is that of the current branch's last turn. */
struct running_reply {
    struct engine_request settings;
    struct turn *earlier_last; /* where the branch ended before */
    bool is_new;               /* remove the turn if it is cancelled or fails before any text */
    bool was_typed;            /* not a retry or a fork, so it consumes the attached files */
    bool by_ids;               /* the next request begins with the turn's tokens, not its text */
    struct rounds rounds;
    bool awaits_rounds;     /* waits for servers, a tool or consent, and has no request */
    size_t step_tokens;     /* of the earlier messages that ended in tool calls */
    size_t truncated_turns; /* before this reply made room */
    size_t fit_margin;      /* tokens by which the prompt may change, with the same truncation */
    size_t received;        /* bytes, from the present request */
    struct reply_layout layout; /* of those bytes */
    size_t forced, echoed;      /* tokens forced as the beginning, and those echoed so far */
    size_t generated;           /* tokens, which count towards the limit */
    size_t stored;              /* bytes of the reply that the store has */
    double stored_at;
};

/* The state of autosave.c. */
struct autosave {
    json_t *settings;             /* as of the last check for changes */
    bool unsaved;                 /* the present conversation has changes that the store lacks */
    struct conversation *waiting; /* unsaved ones that the user has left */
    size_t waiting_count, waiting_capacity;
    struct error error; /* why the last save failed */
    double retry_at;
    size_t saves_in_a_row;
    bool warned, has_recovered; /* the user was told that saving fails, and once that it works */
    int64_t deleted_id;         /* the conversation's former id, whose cache is to be deleted */
    bool was_deleted;           /* by another process, and not yet reported */
};

/* The state of typing.c. */
struct typing {
    enum { TYPING_STALE, TYPING_WAITING, TYPING_CURRENT } state; /* of the idle prefill */
    struct buffer text;                                          /* the input line */
    enum input_kind kind;
    double waiting_since, due;
    size_t answered; /* the number of the turn whose reply ran last */

    /* The latest choice of turns to leave out, for this many typed tokens. */
    struct {
        size_t truncated_turns, tokens;
        size_t margin; /* zero if there is none */
    } fit;
};

struct chat {
    struct chat_setup setup;
    struct display_setup view; /* to open a display with */
    struct display *display;
    struct generation_settings settings; /* each reply takes the seed, and increments it */
    struct buffer system;                /* empty if there is none */
    struct buffer schema;                /* of the answers, as app/session/schema.h describes */
    json_t *role;        /* the record that role_enter made; null if there is no role */
    const char *options; /* a replay's /choose, as a request takes it; or null */
    struct conversation conversation;
    struct attached_files attached; /* for the next message */
    bool ends_search; /* after /read off: that message does not inherit its parent's sources */
    size_t entries;   /* in the display */
    struct display_status status;
    struct buffer shown_call; /* the text of `status.call` */
    const char *key_hint; /* if not null, the status line shows it, and keys come as INPUT_KEY */

    uint64_t request; /* the running one, or zero */
    struct running_reply reply;
    STAILQ_HEAD(, queued_line) queue; /* lines entered while the chat was busy */
    const struct chat_line *line;     /* the one that is being run; otherwise null */
    struct queued_line *asking;       /* the one that waits for the user's answer; may be null */
    struct shell_job *shell;          /* the running !command; may be null */

    struct autosave autosave;
    struct typing typing;

    /* A prerequisite command that failed while queued or piped; empty if there is none. The lines
     * after it depend on it, so they are not sent to the model. */
    char failed_command[24];

    struct turn *editing; /* the next message replaces this one's; may be null */
    bool done;
};

/* No reply is running. */
static inline bool chat_is_idle(const struct chat *chat)
{
    return chat->request == 0 && !chat->reply.awaits_rounds;
}

/* A reply or a shell command is running, or a line waits for the user's answer. */
static inline bool chat_is_busy(const struct chat *chat)
{
    return !chat_is_idle(chat) || chat->shell || chat->asking;
}

/* For what changes the conversation at once, and cannot wait in the queue. */
static inline bool chat_check_not_busy(const struct chat *chat, struct error *error)
{
    return !chat_is_busy(chat) || FAIL(error, "a %s is running; Ctrl-C stops it",
                                       chat_is_idle(chat) ? "command" : "reply");
}

/* The end of the current branch, and so the turn of any running reply. Null if it is empty. */
static inline struct turn *chat_last_turn(const struct chat *chat)
{
    return conversation_last(&chat->conversation);
}

static inline struct engine *chat_engine(const struct chat *chat)
{
    return chat->setup.session->engine;
}

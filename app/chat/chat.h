/* The chat's controller. It turns lines into requests and events into what the display shows, and
 * is the same for every display. Several may share one engine. Main thread only. */
#pragma once

#include <sys/queue.h>

#include "app/session/session.h"
#include "app/store/conversation.h"
#include "ui/display.h"

struct store;

struct chat_setup {
    struct session *session;
    struct store *store;         /* null: no saved chats, no history and no saved caches */
    const struct options *given; /* by flags and the config file; null: the session's */
    const char *folder;          /* where relative paths start; null: the working directory */
    time_t date;                 /* of every conversation; zero: when it begins */

    /* Called once as each reply ends, unless it failed or was stopped before it began. The request
     * has only its settings. May be null. */
    void (*on_reply)(void *context, const struct turn *turn, const struct engine_request *request,
                     const struct engine_event *done);
    void *context;
};

struct queued_line {
    STAILQ_ENTRY(queued_line) link;
    enum input_kind kind;
    char text[];
};

/* The running reply, which is that of the current branch's last turn. */
struct running_reply {
    struct engine_request settings;
    struct turn *earlier_last; /* where the branch ended before */
    bool is_new;               /* the turn goes again if nothing comes */
    bool was_typed;            /* so it uses up the attached files */
    bool stopping;
    size_t truncated_turns; /* before this reply made room */
    size_t received;        /* bytes, from the present request */
    size_t forced, echoed;  /* the turn's tokens that it began with, and those that came back */
    size_t generated;       /* tokens, which count towards the limit */
    size_t stored;          /* bytes */
    double stored_at;
};

/* What keep.c knows of the chat's saving. */
struct autosave {
    json_t *settings;             /* as they were when the conversation was last looked at */
    bool unsaved;                 /* the present conversation has changes that the store lacks */
    struct conversation *waiting; /* left by the user while they were unsaved */
    size_t waiting_count, waiting_capacity;
    struct error error; /* why the last save failed */
    double retry_at;
    size_t saves_in_a_row;
    bool warned, has_recovered; /* the user was told that saving fails, and once that it works */
    int64_t deleted_id;         /* an id that the conversation lost, whose cache must go */
    bool was_deleted;           /* by another process, and the user is yet to be told */
};

struct chat {
    struct chat_setup setup;
    struct display_setup view; /* to open a display with */
    struct display *display;
    struct options settings; /* the session's, as /set has changed them; a reply takes the seed,
                              * and adds one to it */
    json_t *borrowed;        /* an array of what `settings` points into */
    struct buffer system;    /* empty if there is none */
    struct conversation conversation;
    struct question attached; /* files that wait for the next message */
    size_t entries;           /* in the display */
    struct display_status status;

    uint64_t request; /* the running one; zero while idle */
    struct running_reply reply;
    STAILQ_HEAD(, queued_line) queue; /* lines that came during a reply */

    struct autosave autosave;

    /* The name of a command that failed when nobody could react to it; empty if there is none.
     * Later lines counted on it, so the model is not asked. */
    char failed_command[24];

    bool editing; /* the next message replaces the last one */
    bool done;
};

/* Fills in `chat->view`, among the rest. The chat must not move afterwards. */
void chat_init(struct chat *chat, const struct chat_setup *setup);

/* Every failure from here on is an ENTRY_ERROR in the display. */
void chat_start(struct chat *chat, struct display *display);

/* Ends the chat after its display has closed, and reports on standard error. Runs the queued lines
 * up to the first that needs more than the conversation, names the rest, and rescues what the store
 * still lacks. False if one of those lines failed or a conversation is unsaved. */
bool chat_finish(struct chat *chat, struct error *error);

/* Cancels nothing. */
void chat_free(struct chat *chat);

/* Acts on a line now, or when the replies before it have ended. */
void chat_take_line(struct chat *chat, struct input line);

/* The same for whatever a display gives, but INPUT_SUSPEND. A line also joins the history. */
void chat_take_input(struct chat *chat, struct input input);

/* For an event whose request is `chat->request`. That may change, even before the reply ends. */
void chat_take_event(struct chat *chat, const struct engine_event *event);

/* Also stops the earlier requests of others on the same engine. */
void chat_stop_reply(struct chat *chat);

static inline bool chat_is_idle(const struct chat *chat)
{
    return chat->request == 0;
}

static inline struct engine *chat_engine(const struct chat *chat)
{
    return chat->setup.session->engine;
}

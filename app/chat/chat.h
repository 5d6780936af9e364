/* The chat's controller. It turns lines into requests and events into what the display shows, and
 * is the same for every display. Main thread only. */
#pragma once

#include <sys/queue.h>

#include "app/chat/conversation.h"
#include "app/session.h"
#include "ui/display.h"

struct queued_line {
    STAILQ_ENTRY(queued_line) link;
    enum input_kind kind;
    char text[];
};

struct chat {
    struct engine *engine;
    struct display *display;
    struct options settings; /* the command line's, as /set has changed them */
    uint64_t first_seed;     /* each reply takes the seed in `settings`, and adds one to it */
    struct conversation conversation;
    size_t entries; /* in the display */
    struct display_status status;

    /* The running request. Its exchange joins the conversation only once it has a reply. */
    uint64_t request; /* zero while idle */
    struct exchange pending;
    size_t position;

    STAILQ_HEAD(, queued_line) queue; /* lines that came during a reply */
    bool done;
};

void chat_start(struct chat *chat, const struct session *session, struct display *display);
void chat_free(struct chat *chat);

/* Acts on a line now, or when the replies before it have ended. */
void chat_take_line(struct chat *chat, struct input line);
void chat_take_event(struct chat *chat, const struct engine_event *event);
void chat_stop_reply(struct chat *chat);

/* For the slash commands. */

PRINTF_LIKE(3) void chat_say(struct chat *chat, enum entry_kind kind, const char *format, ...);

/* Asks again for the reply to the last question, of which there must be one. */
void chat_retry(struct chat *chat);

/* Keeps only the first `count` exchanges, none or fewer than there are, in the display too. */
void chat_truncate(struct chat *chat, size_t count);

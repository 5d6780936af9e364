/* The chat's controller. It turns lines into requests and events into what the display shows, and
 * is the same for every display. Several may share one engine. Main thread only. */
#pragma once

#include "app/chat/state.h"

/* Fills in `chat->view`, with which the display is then opened. The chat must not move afterwards.
 */
void chat_init(struct chat *chat, const struct chat_setup *setup);

/* Every failure from here on is an ENTRY_ERROR in the display. */
void chat_start(struct chat *chat, struct display *display);

/* Ends the chat after its display has closed, and reports on standard error. Runs the queued lines
 * up to the first that needs more than the conversation, names the rest, and rescues what the store
 * still lacks. False if one of those lines failed or a conversation is unsaved. */
bool chat_finish(struct chat *chat, struct error *error);

/* Does not cancel a running reply. */
void chat_free(struct chat *chat);

/* Acts on a line now, or when the replies before it have ended. */
void chat_take_line(struct chat *chat, struct input line);

/* The same for any input of a display; INPUT_SUSPEND is ignored. A line is added to the history. */
void chat_take_input(struct chat *chat, struct input input);

/* For an event whose request is `chat->request`. That may change, even before the reply ends. */
void chat_take_event(struct chat *chat, const struct engine_event *event);

/* Goes on with a shell command, the queue, or a reply that waits for its tools. To be called before
 * each wait of the event loop. */
void chat_advance(struct chat *chat);

/* Also stops a shell command, and withdraws a question to the user. */
void chat_stop_reply(struct chat *chat);

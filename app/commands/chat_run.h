/* What the chat and a single answer both open and close: the store, the saved chat that the flags
 * name, a session with that chat's model and settings, and the controller. */
#pragma once

#include "app/chat/chat.h"
#include "app/store/store.h"

struct chat_run {
    struct options options; /* the given ones, over the saved chat's */
    struct store store;
    struct conversation saved; /* until the chat starts; its id is zero if there is none */
    struct session session;
    struct chat chat;
};

static inline bool options_resume_chat(const struct options *options)
{
    return options->chat.resume || options->chat.resume_latest;
}

static inline bool options_want_picker(const struct options *options)
{
    return options->chat.resume && !*options->chat.resume;
}

/* Whether --reasoning-format leaves the reasoning in the reply's text. */
bool options_keep_reasoning_inline(const struct options *options);

/* Opens all of it. The caller's `setup` has `given` and the callbacks, and as its store either null
 * or `&run->store`. The run must not move afterwards. On failure nothing is left to close. */
bool chat_run_open(struct chat_run *run, struct chat_setup setup, enum tool_use use,
                   struct error *error);

/* Starts the chat on `display`, with the saved conversation or the picker. */
void chat_run_start(struct chat_run *run, struct display *display);

/* False if the profile or the trace could not be written. */
bool chat_run_close(struct chat_run *run, struct error *error);

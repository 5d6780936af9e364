/* Saves a chat as it changes. If the store fails, the chat warns once and continues.
 * Unsaved conversations stay in memory, also after the user has left them, until the store takes
 * them or the chat ends. */
#pragma once

#include "app/base/paths.h"
#include "app/chat/state.h"

/* Whether this chat is meant to be saved. */
bool autosave_is_on(const struct chat *chat);

/* Gives the display the input history, and points out a file of rescued chats. */
void autosave_start(struct chat *chat);

/* The model, the system prompt and the settings, as they are stored with a chat or a turn. */
json_t *autosave_describe_settings(const struct chat *chat, uint64_t seed);

/* Saves the conversation if it has changed, and any that wait for the store. */
void autosave_conversation(struct chat *chat);

/* The same on the user's request, so a failure is an error. */
bool autosave_now(struct chat *chat, struct error *error);

/* Appends the running reply's new text, a few times a second. */
void autosave_streamed_text(struct chat *chat);

/* For a turn that is about to be removed. */
void autosave_remove_turn(struct chat *chat, const struct turn *turn);

/* Marks a running reply as stopped and saves what is left. `wait_for_lock` waits again for
 * a store that was locked before. */
void autosave_flush(struct chat *chat, bool wait_for_lock);

/* Empties the conversation. If it is unsaved, it waits for the store. */
void autosave_leave_conversation(struct chat *chat);

/* For a conversation that has just come from the store, which therefore needs no saving. */
void autosave_mark_loaded(struct chat *chat);

/* Tries the store again if that is due. Returns the time of the next try, which may be infinite. */
double autosave_retry(struct chat *chat);

bool autosave_has_unsaved(const struct chat *chat);

/* Writes the unsaved conversations to a new file, and gives its path. */
bool autosave_rescue(struct chat *chat, struct path *path, struct error *error);

/* Call once the engine has closed, since it writes caches until then. */
void autosave_free(struct chat *chat);

void autosave_add_history(struct chat *chat, struct input line);

/* A queued line belongs to the conversation in which it runs. */
void autosave_move_history(struct chat *chat, const char *text);

/* In bytes; zero if no cache is to be saved. */
uint64_t autosave_cache_limit(const struct chat *chat);

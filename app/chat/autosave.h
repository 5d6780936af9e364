/* What a chat puts in the store, and when. If the store fails, the chat says so once and goes on.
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

/* Stores what is new of the running reply, a few times a second. */
void autosave_streamed_text(struct chat *chat);

/* For a turn that is about to be removed. */
void autosave_remove_turn(struct chat *chat, const struct turn *turn);

/* Marks a running reply as stopped and saves what is left. Only if `patient` does it wait again for
 * a store that was locked. */
void autosave_flush(struct chat *chat, bool patient);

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

/* Reads a saved turn's tokens, if that is not done yet. */
bool autosave_load_tokens(struct chat *chat, struct turn *turn, struct error *error);

/* In bytes; zero if no cache is to be saved. */
uint64_t autosave_cache_limit(const struct chat *chat);

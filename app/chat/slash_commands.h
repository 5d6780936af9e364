/* What the table of slash commands points to. */
#pragma once

#include "app/chat/chat.h"
#include "app/chat/slash.h"

/* slash_turns.c: the conversation's tree */
slash_runner slash_new, slash_retry, slash_undo, slash_edit, slash_continue, slash_branches,
    slash_tokens;
slash_checker slash_check_edit, slash_check_number, slash_check_tokens;

/* slash_settings.c: what the model is, and what it is told */
slash_runner slash_system, slash_set, slash_think, slash_model, slash_show, slash_read;
slash_checker slash_check_set, slash_check_think, slash_check_show, slash_check_read;

/* slash_saved.c: the store, and files */
slash_runner slash_chats, slash_load, slash_save, slash_export, slash_profile;

/* slash_display.c: figures, and the display's own abilities */
slash_runner slash_show_help, slash_editor, slash_copy, slash_find, slash_context, slash_stats,
    slash_monitor, slash_quit;

/* What follows the word; null if the text does not begin with it. */
const char *slash_after_word(const char *text, const char *word);

/* Reads a whole number from 1, with nothing after it. */
bool slash_number(const char *text, size_t *number, struct error *error);

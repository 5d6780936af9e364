/* The scripts and system prompts of prompts/. They are built into the program, so that they run by
 * name wherever it is put. */
#pragma once

#include "app/options/options.h"

enum shipped_kind {
    SHIPPED_SCRIPT,
    SHIPPED_SYSTEM_PROMPT,
};

/* Null past the last. */
const char *shipped_name(enum shipped_kind kind, size_t index);

/* The whole file of that name; null if there is none. */
const char *shipped_text(enum shipped_kind kind, const char *name);

/* The same without a role's settings. Also null if a file has the name, and so overrides it. */
const char *shipped_find(enum shipped_kind kind, const char *name);

/* Joins the texts of -sys or the files of -sysf, which may also name shipped system prompts. */
bool shipped_join_system_prompt(const struct text_option *given, struct buffer *text,
                                struct error *error);

/* Lists the names on standard output, each with its first line. */
void shipped_print(enum shipped_kind kind);

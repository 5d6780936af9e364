/* Readline's history, with the origins of each line's bytes. */
#pragma once

/* Adds a line. If it equals the latest one, only that one's origins are replaced. */
void recall_add(const char *line, const char *origins);

/* The origins of an entry that equals `line`: the current one, or else the latest. May be null. */
const char *recall_origins(const char *line);

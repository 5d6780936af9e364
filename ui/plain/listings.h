/* What the full screen shows in overlays, as sentences for line mode. Each appends whole lines. */
#pragma once

#include "ui/transcript.h"

void listing_of_help(command_lister *commands, struct buffer *out);

/* The lines that hold `pattern`, each with its speaker. */
void listing_of_matches(struct transcript *transcript, const char *pattern, struct buffer *out);

/* The uncertain tokens of a reply, with their alternatives. */
void listing_of_tokens(const struct display_callbacks *callbacks, size_t entry, struct buffer *out);

/* The message that the command line gives: its text, and the files and folders that go with it. */
#pragma once

#include "app/chat/state.h"

/* Whether -f gives the text, and not attachments. */
bool prompt_is_in_files(const struct options *options);

/* Whether a question, -p or -f gives some text. */
bool prompt_is_given(const struct options *options);

/* Appends that text and, if `with_input`, a blank line and what was piped in. It also checks that
 * the attachments exist, since a model may take long to load. */
bool prompt_read(const struct options *options, bool with_input, struct buffer *text,
                 struct error *error);

/* Attaches what -f names, unless that was the prompt, to the next message of a started chat. */
bool prompt_attach(struct chat *chat, struct error *error);

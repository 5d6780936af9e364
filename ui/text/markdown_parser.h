/* md4c, set to the Markdown of a chat: CommonMark with tables, in which line breaks count, and
 * HTML, entities and link definitions are ordinary text. So no block changes the meaning of
 * another. */
#pragma once

#include <md4c.h>

#include "engine/base/common.h"

struct markdown_reader {
    void *context;
    void (*block)(void *context, MD_BLOCKTYPE type, const void *detail, bool entering);
    void (*span)(void *context, MD_SPANTYPE type, bool entering); /* may be null */
    void (*text)(void *context, struct span text);                /* may be null */
};

/* `text` is printable. A link's address follows its label, as text. False when memory runs out. */
bool markdown_parse(struct span text, const struct markdown_reader *reader);

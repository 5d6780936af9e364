/* md4c, set to the Markdown of a chat: CommonMark with tables, in which line breaks count and only
 * what markdown_mask.h accepts is markup. No block changes the meaning of another. */
#pragma once

#include <md4c.h>

#include "engine/base/common.h"

/* A block's `detail` is md4c's, except on entering these two, where it is a `struct span`:
 *   MD_BLOCK_LI    the marker as written, or nothing for a plain bullet
 *   MD_BLOCK_CODE  the fence's info string */
struct markdown_reader {
    void *context;
    void (*block)(void *context, MD_BLOCKTYPE type, const void *detail, bool entering);
    void (*span)(void *context, MD_SPANTYPE type, bool entering); /* may be null */
    void (*text)(void *context, struct span text);                /* may be null */

    /* May be null. It grows by one for each newline of the source before the end of the latest
     * text. The line ends that md4c reports do not advance it. */
    size_t *line;
};

/* `text` is printable. A link's address follows its label, as text, and a formula comes as Unicode
 * text if it can. False when memory runs out. */
bool markdown_parse(struct span text, const struct markdown_reader *reader);

/* A text is always parsed in parts, whether it comes whole or byte by byte, so both give the same
 * result. A zeroed one is at the start. */
struct markdown_parts {
    size_t start;   /* of the open part */
    size_t scanned; /* no part begins after `start` and before this */
};

/* Gives the next part that no later text can change. False if only the open part is left. */
bool markdown_next_part(struct markdown_parts *parts, struct span text, struct span *part);

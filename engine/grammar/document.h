/* A schema's JSON as a whole: its draft, what its references lead to, and the paths within it.
 * Nothing is ever fetched. */
#pragma once

#include "engine/grammar/compilation.h"

enum schema_draft {
    DRAFT_4,    /* and earlier */
    DRAFT_7,    /* and 6 */
    DRAFT_2020, /* and 2019 */
    DRAFT_UNDECLARED,
};

struct schema_document {
    struct compilation *compilation;
    const json_t *root;
    enum schema_draft draft;
    size_t size; /* at most that of its text */
};

/* Finds every $id and $anchor, and refuses a document that is too large or too deep. */
struct schema_document schema_document_index(struct compilation *compilation, const json_t *root);

/* What this schema's $ref, a string, refers to. */
const json_t *schema_document_resolve(const struct schema_document *document, const json_t *schema);

/* Appends the place as a JSON pointer, such as "#/properties/name/pattern". */
void schema_document_path(const json_t *root, struct schema_place place, struct buffer *path);

/* Whether the key is one of the words, which have a space between them. */
bool keyword_is_among(const char *key, const char *words);

/* Turns a schema's keywords into a union of rules. The keywords that combine schemas are here. */
#pragma once

#include "engine/grammar/document.h"
#include "engine/grammar/rule.h"

struct normalizer {
    struct rule_builder builder; /* its `normalize` does the work */
    struct schema_document document;
    size_t loosenings; /* grows whenever a result lacks a keyword */
};

/* The builder must have its compilation and its settings. */
void normalizer_start(struct normalizer *normalizer, const json_t *root);

/* A script's check for one case: its argument, filled in and parsed, and the test of a reply. */
#pragma once

#include "app/cases/cases.h"
#include "app/store/conversation.h"
#include "app/store/script.h"

struct expectation {
    enum step_kind kind;
    struct buffer argument; /* as results show it */
    struct buffer subject;  /* a tool's name, or the path of a JSON field */
    struct buffer expected; /* a pattern, a text or a field's value */
    enum { FIELD_ANY, FIELD_VALUE, FIELD_STRING } field;
    bool is_number; /* `expected` also parses as `number` */
    long double number, tolerance;
};

/* Fills a zeroed expectation, which must be freed even if this fails. It needs no model. */
bool expectation_prepare(struct expectation *expectation, const struct step *step,
                         struct test_case row, struct error *error);
void expectation_free(struct expectation *expectation);

/* Whether the turn passes. If not, `why` says so in one line. */
bool expectation_test(const struct expectation *expectation, const struct turn *turn,
                      struct error *why);

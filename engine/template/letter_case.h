/* Python's changes of case, in which one letter may become several: "ß" gives "SS" and "Ss". */
#pragma once

#include "engine/template/string.h"

enum letter_case {
    CASE_LOWER,
    CASE_UPPER,
    CASE_TITLE,
};

bool character_is_cased(int32_t character);

/* Appends the character that lies at `offset` in `text`, in that case. */
void letter_case_append(struct sandbox *sandbox, struct string *out, struct string text,
                        size_t offset, enum letter_case wanted);

/* The filters, tests and methods that classify characters or change their case. As in Python, one
 * letter may become several: "ß" gives "SS" and "Ss". */
#pragma once

#include "engine/template/string.h"

struct string string_lowercase(struct sandbox *sandbox, struct string text);

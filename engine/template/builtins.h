/* Finds and calls filters, tests, methods and global functions. A name is looked up when it is
 * used, so a template may mention an unsupported one in a branch that never runs. */
#pragma once

#include "engine/template/builtin.h"

/* Null if there is none. */
const struct builtin *builtin_find(enum builtin_use use, struct span name);

struct value builtin_call(struct sandbox *sandbox, const struct builtin *builtin,
                          struct value subject, struct arguments arguments);

/* These fail, naming it, on one that is not supported. */
struct value builtin_filter(struct sandbox *sandbox, struct span name, struct value subject,
                            struct arguments arguments);
bool builtin_test(struct sandbox *sandbox, struct span name, struct value subject,
                  struct arguments arguments);
struct value builtin_method(struct sandbox *sandbox, struct span name, struct value subject,
                            struct arguments arguments);

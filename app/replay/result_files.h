/* Where a replay's results go: the files that its flags name, and standard output. */
#pragma once

#include "app/options/options.h"
#include "app/replay/evaluation.h"

enum result_form { FORM_TEXT, FORM_JSON, FORM_CSV, FORM_JUNIT, FORM_HTML, FORM_COUNT };

struct result_files {
    enum result_form printed;
    struct buffer paths[FORM_COUNT]; /* empty where there is no file */
};

/* Fills zeroed files, which must be freed even if this fails. Call it once the inputs are read. */
bool result_files_reserve(struct result_files *files, const struct options *options,
                          struct error *error);
void result_files_free(struct result_files *files);

/* If one file cannot be written, the others still are. */
bool result_files_write(const struct result_files *files, const struct evaluation *evaluation,
                        struct error *error);

/* The tables that are about one run. */
#pragma once

#include "app/report/document.h"
#include "app/report/figures.h"

/* Its kernels, their balance and their tree, and its threads. `title` begins each heading. */
void detail_kernels(struct document *document, const struct profile_file *record,
                    enum profile_phase phase, const char *title);
void detail_ranks(struct document *document, const struct run *run);
void detail_depths(struct document *document, const struct token_summary *tokens);

#include "app/report/report.h"

#include "app/report/table.h"
#include "engine/profile/block.h"

#include <stdio.h>

void report_append_table(const struct report *report, struct buffer *out)
{
    const struct profile_setup *setup = &report->window.to->setup;
    struct record record = {.view = profile_view_create(setup->threads, setup->layers)};
    snprintf(record.origin.seed, sizeof record.origin.seed, "%llu",
             (unsigned long long)report->seed);
    if (record.view) {
        profile_view_fill(record.view, report->window);
        table_append(&record, out);
    }
    record_free(&record);
}

/* vitro report: one profile, or several side by side; or the same of `vitro bench`'s results. */
#include "app/commands/commands.h"

#include "app/base/output_file.h"
#include "app/base/write.h"
#include "app/report/csv.h"
#include "app/report/layout.h"

static bool write_page(const struct comparison *comparison, const char *path, struct error *error)
{
    SCOPED(document_free) struct document document = {.html = true};
    layout_report(&document, comparison);
    return output_write(path, OUTPUT_PAGE, &document.out, error);
}

static bool print_report(const struct comparison *comparison, const char *form, struct error *error)
{
    if (strcmp(form, "csv") == 0) {
        csv_print_report(comparison);
        return true;
    }
    struct document document = {0};
    layout_report(&document, comparison);
    return write_buffer(&document.out, error);
}

enum status command_report(const struct options *options, struct error *error)
{
    SCOPED(comparison_free) struct comparison comparison = {0};
    bool done =
        comparison_read(&comparison, options->operands.values, options->operands.count, error) &&
        (!options->report.html_path || write_page(&comparison, options->report.html_path, error)) &&
        print_report(&comparison, options->output, error);
    return done ? STATUS_DONE : STATUS_FAILED;
}

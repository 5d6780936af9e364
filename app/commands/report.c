/* vitro report: one profile, or several side by side. */
#include "app/commands/commands.h"

#include <stdio.h>
#include <sys/stat.h>

#include "app/report/csv.h"
#include "app/report/layout.h"
#include "app/report/output.h"
#include "engine/format/json_file.h"

/* `--html *.json`, with the page's name forgotten, must not cost a profile, even a newer one. */
static bool check_page_path(const char *path, struct error *error)
{
    struct stat status;
    struct json_file file = {0};
    struct error ignored;
    bool is_profile = stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                      json_file_open_path(&file, path, &ignored) &&
                      strcmp(json_text_field(file.root, "format"), RECORD_FORMAT) == 0;
    json_file_close(&file);
    return !is_profile ||
           FAIL(error, "--html %s would overwrite a profile; name a page, such as report.html",
                path);
}

static bool write_page(const struct comparison *comparison, const char *path, struct error *error)
{
    struct document document = {.html = true};
    layout_report(&document, comparison);
    bool written = check_page_path(path, error) && output_write(path, &document.out, error);
    document_free(&document);
    return written;
}

static bool print_report(const struct comparison *comparison, const char *form, struct error *error)
{
    if (form && strcmp(form, "csv") == 0) {
        csv_print_report(comparison);
        return true;
    }
    struct document document = {0};
    layout_report(&document, comparison);
    bool whole = !document.out.failed || FAIL_MEMORY(error);
    if (whole)
        fputs(buffer_text(&document.out), stdout);
    document_free(&document);
    return whole;
}

enum status command_report(const struct options *options, struct error *error)
{
    struct comparison comparison = {0};
    bool done =
        comparison_read(&comparison, options->operands.values, options->operands.count, error) &&
        (!options->html_path || write_page(&comparison, options->html_path, error)) &&
        print_report(&comparison, options->output, error);
    comparison_free(&comparison);
    return done ? STATUS_DONE : STATUS_FAILED;
}

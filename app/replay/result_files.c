#include "app/replay/result_files.h"

#include "app/base/launcher.h"
#include "app/base/output_file.h"
#include "app/base/write.h"
#include "app/replay/output.h"

/* Where each rank writes its -o json, since the launcher mixes their standard outputs. */
#define RANK_RESULT "vitro-replay.json"

static void append_json(struct buffer *out, const struct evaluation *evaluation)
{
    write_json(out, output_json(evaluation),
               launcher_read().launched ? LAYOUT_ONE_LINE : LAYOUT_INDENTED);
}

static const struct {
    enum output_kind kind;
    void (*append)(struct buffer *out, const struct evaluation *evaluation);
} forms[FORM_COUNT] = {
    [FORM_JSON] = {OUTPUT_RESULTS, append_json},
    [FORM_CSV] = {OUTPUT_TABLE, output_append_csv},
    [FORM_JUNIT] = {OUTPUT_JUNIT, output_append_junit},
    [FORM_HTML] = {OUTPUT_PAGE, output_append_html},
};

static enum result_form printed_form(const struct options *options)
{
    return strcmp(options->output, "json") == 0  ? FORM_JSON
           : strcmp(options->output, "csv") == 0 ? FORM_CSV
                                                 : FORM_TEXT;
}

bool result_files_reserve(struct result_files *files, const struct options *options,
                          struct error *error)
{
    files->printed = printed_form(options);
    const char *const given[FORM_COUNT] = {
        [FORM_JSON] = launcher_read().launched && files->printed == FORM_JSON ? RANK_RESULT : NULL,
        [FORM_CSV] = options->replay.csv_path,
        [FORM_JUNIT] = options->replay.junit_path,
        [FORM_HTML] = options->replay.html_path,
    };
    for (enum result_form form = 0; form < FORM_COUNT; form++)
        if (!output_reserve_for_rank(given[form], forms[form].kind, &files->paths[form], error))
            return false;
    return true;
}

void result_files_free(struct result_files *files)
{
    for (enum result_form form = 0; form < FORM_COUNT; form++)
        buffer_free(&files->paths[form]);
}

/* Standard output comes last, since writing to a closed pipe ends the process. */
bool result_files_write(const struct result_files *files, const struct evaluation *evaluation,
                        struct error *error)
{
    bool written = true;
    for (enum result_form form = 0; form < FORM_COUNT; form++) {
        if (files->paths[form].size == 0)
            continue;
        SCOPED_BUFFER text = {0};
        forms[form].append(&text, evaluation);
        written &= output_write(files->paths[form].data, forms[form].kind, &text,
                                written ? error : IGNORED_ERROR);
    }
    if (files->printed == FORM_TEXT) {
        output_print_evaluation(evaluation);
        return written;
    }
    struct buffer text = {0};
    forms[files->printed].append(&text, evaluation);
    written = written && (!text.failed || FAIL_MEMORY(error));
    write_text_and_free(&text);
    return written;
}

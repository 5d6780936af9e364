/* One page with no script: the summary, and each case with its variants' replies side by side. */
#include "app/replay/output.h"
#include "app/replay/summary.h"
#include "engine/base/text.h"

enum {
    SECTION_CASES_MAX = 1000,
    TEXT_SHOWN_BYTES = 2000,
};

static const char STYLE[] =
    "<style>h1,p{overflow-wrap:anywhere}h1{font-size:1.6rem}"
    "summary{cursor:pointer;margin:1.6rem 0 .6rem}summary h2{display:inline;border:0}"
    ".rate{display:flex;gap:.7rem;align-items:center;margin:.25rem .7rem;max-width:44rem}"
    ".rate b{width:1.3rem}.rate span{flex:1;position:relative;height:1.1rem}"
    ".track{background:linear-gradient(90deg,#8886 1px,#8882 1px) 0/25%}"
    ".track i{position:absolute;inset:25% auto;background:#3b7dd899}"
    ".track i+i{inset:0 auto;width:3px;margin-left:-1.5px;background:currentColor}"
    ".scale{display:flex;justify-content:space-between;font-size:12px;opacity:.7}"
    ".scale small{flex:1}.scale small:nth-child(2){text-align:center}"
    ".scale small:last-child{text-align:right}"
    "article{display:grid;grid-template-columns:repeat(auto-fit,minmax(13rem,1fr));gap:.5rem;"
    "padding:.6rem 0;border-top:1px solid #8884;font-size:14px}"
    "section{padding:.25rem .6rem;white-space:pre-wrap;overflow-wrap:anywhere;max-height:18rem;"
    "overflow-y:auto}section small{display:block;opacity:.75}"
    ".pass,.fail,.unrun{border-left:3px solid #888;background:#8881}"
    ".pass{border-color:#3aa76d;background:#3aa76d1c}"
    ".fail{border-color:#d64f5c;background:#d64f5c1c}"
    "@media(max-width:32rem){td,th{padding:.15rem .3rem;white-space:normal}"
    "td.text{overflow-wrap:anywhere}}</style>\n";

/* Appends escaped text. Unlike in a table's cell, line breaks are kept. */
static void append_text(struct buffer *out, const char *text)
{
    SCOPED_BUFFER line = {0};
    struct span rest = span_trim(span_of(text));
    bool is_cut = rest.size > TEXT_SHOWN_BYTES;
    rest.size = is_cut ? text_valid_length((struct span){rest.data, TEXT_SHOWN_BYTES}) : rest.size;
    for (size_t at = 0, size; at < rest.size; at += size + 1) {
        size = size_min(strcspn(rest.data + at, "\n"), rest.size - at);
        buffer_truncate(&line, 0);
        buffer_append(&line, rest.data + at, size);
        buffer_append_text(out, at > 0 ? "\n" : "");
        table_escape(out, buffer_text(&line), true);
    }
    buffer_append_text(out, is_cut ? "…" : "");
    out->failed |= line.failed;
}

static void append_element(struct buffer *out, const char *tag, const char *text)
{
    buffer_printf(out, "<%s>", tag);
    append_text(out, text);
    buffer_printf(out, "</%s>", tag);
}

/* Boxes, and not SVG, so that the labels keep their size on a narrow screen. */
static void append_intervals(struct buffer *out, const struct evaluation *evaluation)
{
    size_t drawn = 0;
    for (size_t i = 0; i < evaluation->variant_count; i++) {
        struct pass_rate rate = evaluation_pass_rate(evaluation, &evaluation->variants[i]);
        if (!rate.has_checks)
            continue;
        drawn++;
        buffer_printf(out,
                      "<p class=\"rate\" aria-hidden=\"true\"><b>%s</b><span class=\"track\">"
                      "<i style=\"left:%.1f%%;width:%.1f%%\"></i><i style=\"left:%.1f%%\"></i>"
                      "</span></p>\n",
                      evaluation->variants[i].label, 100 * rate.low, 100 * (rate.high - rate.low),
                      100 * rate.rate);
    }
    if (drawn > 0)
        buffer_append_text(out, "<p class=\"rate\" aria-hidden=\"true\"><b></b>"
                                "<span class=\"scale\"><small>0%</small><small>50%</small>"
                                "<small>100%</small></span></p>\n");
}

static void append_inputs(struct buffer *out, const struct result *result)
{
    const struct cases *cases = result->row.cases;
    SCOPED_BUFFER name = {0};
    result_append_case(result, &name);
    buffer_append_text(out, "<section>");
    append_element(out, "b", buffer_text(&name));
    for (size_t i = 0; cases && i < cases->column_count; i++) {
        if (cases->columns[i].is_used) {
            append_element(out, "small", buffer_text(&cases->columns[i].name));
            append_text(out, case_value(result->row, i));
        }
    }
    if (!cases) {
        append_element(out, "small", "last message");
        append_text(out, buffer_text(&result_last_turn(result)->prompt));
    }
    buffer_append_text(out, "</section>\n");
}

static void append_reply(struct buffer *out, const struct evaluation *evaluation,
                         const struct variant *variant, size_t index)
{
    struct case_outcome outcome = evaluation_outcome(evaluation, variant, index);
    const struct played_turn *last = result_last_turn(outcome.shown);
    SCOPED_BUFFER options = {0};
    played_append_options(last, &options);
    buffer_printf(out, "<section class=\"%s\"><b>%s: ",
                  outcome.judged == 0                ? "unrun"
                  : outcome.passed == outcome.judged ? "pass"
                                                     : "fail",
                  variant->label);
    summary_append_outcome(evaluation, outcome, out);
    buffer_append_text(out, "</b>\n");
    append_text(out, played_answer(last));
    append_element(out, "small", buffer_text(&options));
    append_element(out, "small", result_first_failure(outcome.shown));
    buffer_append_text(out, "</section>\n");
}

enum case_group { CASES_DIFFER, CASES_FAIL, CASES_PASS, CASES_UNRUN, CASE_GROUPS };

static enum case_group group_of(const struct evaluation *evaluation, size_t index)
{
    if (evaluation_differs(evaluation, index))
        return CASES_DIFFER;
    for (size_t i = 0; i < evaluation->variant_count; i++) {
        struct case_outcome outcome =
            evaluation_outcome(evaluation, &evaluation->variants[i], index);
        if (outcome.judged > 0)
            return outcome.passed < outcome.judged ? CASES_FAIL : CASES_PASS;
    }
    return CASES_UNRUN;
}

static void add_group(struct document *document, const struct evaluation *evaluation,
                      enum case_group group)
{
    static const char *const titles[] = {"Cases on which they differ", "Cases that fail",
                                         "Cases that pass", "Cases that were not run"};
    struct buffer *out = &document->out;
    size_t count = 0;
    for (size_t i = 0; i < evaluation->case_count; i++)
        count += group_of(evaluation, i) == group;
    if (count == 0)
        return;
    bool is_of_all_variants =
        evaluation->variant_count > 1 && (group == CASES_FAIL || group == CASES_PASS);
    buffer_printf(out, "<details%s><summary><h2>%s%s (%zu)</h2></summary>\n",
                  group <= CASES_FAIL ? " open" : "", titles[group],
                  is_of_all_variants ? " alike" : "", count);
    for (size_t i = 0, shown = 0; i < evaluation->case_count && shown < SECTION_CASES_MAX; i++) {
        if (group_of(evaluation, i) != group)
            continue;
        shown++;
        buffer_append_text(out, "<article>\n");
        append_inputs(out, evaluation_outcome(evaluation, evaluation->variants, i).shown);
        for (size_t j = 0; j < evaluation->variant_count; j++)
            append_reply(out, evaluation, &evaluation->variants[j], i);
        buffer_append_text(out, "</article>\n");
    }
    if (count > SECTION_CASES_MAX)
        document_note(document, "And %zu more, which --csv lists.", count - SECTION_CASES_MAX);
    buffer_append_text(out, "</details>\n");
}

void output_append_html(struct buffer *out, const struct evaluation *evaluation)
{
    struct document document = {.html = true, .out = *out};
    summary_begin(&document, evaluation);
    buffer_append_text(&document.out, STYLE);
    summary_add_pass_rates(&document, evaluation);
    append_intervals(&document.out, evaluation);
    summary_add_findings(&document, evaluation);
    summary_add_costs(&document, evaluation);
    for (enum case_group group = 0; evaluation->variant_count > 0 && group < CASE_GROUPS; group++)
        add_group(&document, evaluation, group);
    document_end(&document);
    *out = document.out;
}

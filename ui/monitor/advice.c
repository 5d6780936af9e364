/* The Advice view: causes of slowness, with their evidence and remedies. */
#include "ui/monitor/views.h"

enum { INDENT = 2 };

void advice_draw_title(struct pen *pen, const struct readings *readings)
{
    if (readings_are_remote(readings)) {
        pen_print(pen, STYLE_FAINT, "Kernels are not visible on a server");
    } else if (readings->advice_count == 0) {
        pen_print(pen, STYLE_WORK, "No cause of slowness found");
    } else {
        pen_print(pen, STYLE_NOTICE, "%s ", theme_is_unicode() ? "▲" : "!");
        pen_print(pen, STYLE_STRONG, "%s", readings->advice[0].title);
    }
}

static void draw_details(struct page *page, const struct advice *advice, int indent,
                         bool with_evidence)
{
    if (with_evidence)
        page_paragraph(page, STYLE_TEXT, indent, advice->evidence);
    page_paragraph(page, STYLE_TERM, indent, advice->remedy);
}

void advice_draw_first(struct page *page, const struct readings *readings, bool with_evidence)
{
    struct pen pen = page_line(page);
    advice_draw_title(&pen, readings);
    if (readings->advice_count > 1)
        pen_item(&pen, STYLE_FAINT, "%zu more", readings->advice_count - 1);
    if (readings->advice_count > 0)
        draw_details(page, &readings->advice[0], INDENT, with_evidence);
}

void advice_draw(struct page *page, const struct readings *readings)
{
    if (readings->advice_count == 0)
        advice_draw_first(page, readings, true);
    for (size_t i = 0; i < readings->advice_count; i++) {
        page_gap(page);
        struct pen pen = page_line(page);
        pen_print(&pen, STYLE_STRONG, "%zu. %s", i + 1, readings->advice[i].title);
        draw_details(page, &readings->advice[i], INDENT + 1, true);
    }
}

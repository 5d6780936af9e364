/* The table of a server's requests, which is drawn above the Overview and the Kernels view. */
#include <inttypes.h>

#include "ui/monitor/monitor_table.h"
#include "ui/monitor/views.h"

enum { ID, STATE, PROMPT, CACHED, REPLY, RATE, AGE, COLUMNS };

static const struct monitor_column columns[COLUMNS] = {
    [ID] = {"request", 7, COLUMN_NUMBER},    [STATE] = {"state", 11, COLUMN_TEXT},
    [PROMPT] = {"prompt", 6, COLUMN_NUMBER}, [CACHED] = {"cached", 6, COLUMN_NUMBER},
    [REPLY] = {"reply", 5, COLUMN_NUMBER},   [RATE] = {"tok/s", 5, COLUMN_NUMBER},
    [AGE] = {"age", 7, COLUMN_NUMBER},
};

static double seconds_since(const struct readings *readings, uint64_t time)
{
    return readings->requests_at > time ? (double)(readings->requests_at - time) * 1e-9 : 0;
}

static void fill_row(const void *data, size_t row, struct monitor_cell *cells)
{
    const struct readings *readings = data;
    const struct request_progress *request = &readings->requests.running[row];
    cells[ID].figure = figure_of("%" PRIu64, request->id);
    cells[AGE].figure = figure_seconds(seconds_since(readings, request->submitted));
    cells[STATE] = (struct monitor_cell){figure_of("waiting"), .style = STYLE_FAINT};
    if (!request->began)
        return;
    double prompt = (double)request->prompt_tokens, cached = (double)request->reused_tokens;
    double computed = (double)request->computed_tokens, reply = (double)request->reply_tokens;
    cells[PROMPT].figure = figure_count(prompt);
    cells[CACHED].figure = figure_count(cached);
    cells[REPLY].figure = figure_count(reply);
    cells[STATE].style = STYLE_TERM;
    cells[STATE].figure =
        request->first_token
            ? figure_of("decode")
            : figure_of("prefill %.0f%%", fmin(100 * ratio(computed, prompt - cached), 99));
    cells[RATE].figure = figure_number(
        known(request->first_token ? ratio(reply - 1, seconds_since(readings, request->first_token))
                                   : ratio(computed, seconds_since(readings, request->began))));
}

void requests_draw(struct page *page, const struct readings *readings, int height)
{
    const struct request_list *list = &readings->requests;
    size_t shown = size_min(list->count, (size_t)int_max(height - 2, 0));
    struct pen pen = page_line(page);
    pen_print(&pen, STYLE_STRONG, "REQUESTS");
    pen_item(&pen, STYLE_TEXT, "%" PRIu64 " of %" PRIu64 " running", list->count, list->slots);
    pen_item(&pen, list->queued > 0 ? STYLE_NOTICE : STYLE_TEXT, "%" PRIu64 " queued",
             list->queued);
    pen_item(&pen, STYLE_FAINT, "%" PRIu64 " finished", list->finished);
    if (shown == 0)
        return;
    if (shown < list->count)
        pen_item(&pen, STYLE_FAINT, "oldest %zu shown", shown);
    monitor_table_draw(page, &(struct monitor_table){columns, COLUMNS, shown, fill_row, readings,
                                                     .one_band = true});
}

#include "ui/screen/transcript.h"

#include <stdlib.h>

#include "engine/base/text.h"
#include "ui/text/wrap.h"

static const struct {
    const char *label; /* null for none */
    enum style label_style, text_style;
} looks[] = {
    [ENTRY_QUESTION] = {"you", STYLE_USER, STYLE_TEXT},
    [ENTRY_REPLY] = {"model", STYLE_MODEL, STYLE_TEXT},
    [ENTRY_NOTE] = {.text_style = STYLE_TERM},
    [ENTRY_WARNING] = {.text_style = STYLE_NOTICE},
    [ENTRY_ERROR] = {.text_style = STYLE_ERROR},
};

void transcript_free(struct transcript *transcript)
{
    transcript_rewind(transcript, 0);
    free(transcript->entries);
    free(transcript->rows);
}

bool transcript_add(struct transcript *transcript, enum entry_kind kind, const char *text)
{
    struct transcript_entry *entries =
        array_reserve(transcript->entries, &transcript->entry_capacity, transcript->entry_count + 1,
                      sizeof *entries);
    if (!entries)
        return false;
    transcript->entries = entries;
    struct transcript_entry *entry = &entries[transcript->entry_count++];
    *entry = (struct transcript_entry){.kind = kind};
    text_append_printable(&entry->text, span_of(text));
    return !entry->text.failed;
}

/* The number of entries if there is no reply. */
static size_t latest_reply(const struct transcript *transcript)
{
    for (size_t entry = transcript->entry_count; entry-- > 0;)
        if (transcript->entries[entry].kind == ENTRY_REPLY)
            return entry;
    return transcript->entry_count;
}

bool transcript_extend_reply(struct transcript *transcript, const char *text)
{
    size_t entry = latest_reply(transcript);
    if (entry == transcript->entry_count)
        return transcript_add(transcript, ENTRY_REPLY, text);
    text_append_printable(&transcript->entries[entry].text, span_of(text));
    transcript->settled = size_min(transcript->settled, entry);
    return !transcript->entries[entry].text.failed;
}

static void drop_rows_from(struct transcript *transcript, size_t entry)
{
    while (transcript->row_count > 0 && transcript->rows[transcript->row_count - 1].entry >= entry)
        transcript->row_count--;
}

void transcript_rewind(struct transcript *transcript, size_t entry_count)
{
    while (transcript->entry_count > entry_count)
        buffer_free(&transcript->entries[--transcript->entry_count].text);
    drop_rows_from(transcript, entry_count);
    transcript->settled = size_min(transcript->settled, entry_count);
    transcript->scrolled = false;
}

static bool add_row(struct transcript *transcript, struct transcript_row row)
{
    struct transcript_row *rows = array_reserve(transcript->rows, &transcript->row_capacity,
                                                transcript->row_count + 1, sizeof *rows);
    if (!rows)
        return false;
    transcript->rows = rows;
    rows[transcript->row_count++] = row;
    return true;
}

/* Adds an entry's rows. If it has some, it has grown, and its last is wrapped again. */
static bool lay_out_entry(struct transcript *transcript, size_t entry)
{
    drop_rows_from(transcript, entry + 1);
    size_t count = transcript->row_count;
    struct wrapped_row row = {0};
    if (count > 0 && transcript->rows[count - 1].entry == entry)
        row.next = transcript->rows[--transcript->row_count].start;
    else if (!add_row(transcript, (struct transcript_row){ROW_GAP, entry, 0, 0}) ||
             (looks[transcript->entries[entry].kind].label &&
              !add_row(transcript, (struct transcript_row){ROW_LABEL, entry, 0, 0})))
        return false;

    while (!row.last) {
        row = wrap_row(buffer_span(&transcript->entries[entry].text), row.next, transcript->width);
        if (!add_row(transcript, (struct transcript_row){ROW_TEXT, entry, row.start, row.end}))
            return false;
    }
    return true;
}

/* The top row of a view that shows the end. */
static size_t last_top(const struct transcript *transcript)
{
    return transcript->row_count - size_min(transcript->row_count, (size_t)transcript->height);
}

/* The row that now holds the start of a row of an earlier layout. */
static size_t find_row(const struct transcript *transcript, struct transcript_row old)
{
    for (size_t index = transcript->row_count; index-- > 0;) {
        struct transcript_row row = transcript->rows[index];
        if (row.entry == old.entry && row.kind == old.kind && row.start <= old.start)
            return index;
    }
    return 0;
}

bool transcript_lay_out(struct transcript *transcript, int width, int height)
{
    bool keep_place = transcript->scrolled && width != transcript->width;
    struct transcript_row place =
        keep_place ? transcript->rows[transcript->top] : (struct transcript_row){0};
    if (width != transcript->width)
        transcript->settled = transcript->row_count = 0;
    transcript->width = width;
    transcript->height = height;

    for (; transcript->settled < transcript->entry_count; transcript->settled++) {
        if (!lay_out_entry(transcript, transcript->settled)) {
            transcript->settled = transcript->row_count = 0;
            transcript->scrolled = false;
            return false;
        }
    }
    if (keep_place)
        transcript->top = find_row(transcript, place);
    transcript_scroll(transcript, 0);
    return true;
}

static size_t top_row(const struct transcript *transcript)
{
    return transcript->scrolled ? transcript->top : last_top(transcript);
}

void transcript_scroll(struct transcript *transcript, long rows)
{
    long top = (long)top_row(transcript) + rows;
    transcript->top = top > 0 ? (size_t)top : 0;
    transcript->scrolled = transcript->top < last_top(transcript);
}

size_t transcript_rows_below(const struct transcript *transcript)
{
    return last_top(transcript) - top_row(transcript);
}

void transcript_draw(const struct transcript *transcript, struct area area, bool streaming)
{
    size_t running = streaming ? latest_reply(transcript) : transcript->entry_count;
    size_t index = top_row(transcript);
    for (int line = 0; line < area.height && index < transcript->row_count; line++, index++) {
        struct transcript_row row = transcript->rows[index];
        const struct transcript_entry *entry = &transcript->entries[row.entry];
        struct pen pen = pen_at(area, line);
        if (row.kind == ROW_LABEL)
            pen_write(&pen, looks[entry->kind].label_style, span_of(looks[entry->kind].label));
        if (row.kind != ROW_TEXT)
            continue;
        pen_write(&pen, looks[entry->kind].text_style,
                  (struct span){buffer_text(&entry->text) + row.start, row.end - row.start});
        if (row.entry == running && row.end == entry->text.size)
            pen_write(&pen, STYLE_LATENCY, span_of(theme_symbols()->caret));
    }
}

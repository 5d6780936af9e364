#include "ui/transcript.h"

#include <stdio.h>
#include <stdlib.h>

#include "engine/base/text.h"
#include "ui/text/excerpt.h"

static const enum style text_styles[] = {
    [ENTRY_NOTE] = STYLE_TERM, [ENTRY_WARNING] = STYLE_NOTICE, [ENTRY_ERROR] = STYLE_ERROR};

void transcript_free(struct transcript *transcript)
{
    transcript_rewind(transcript, 0);
    free(transcript->entries);
}

static void append_text(struct transcript *transcript, size_t entry, struct span text)
{
    text_append_printable(&transcript->entries[entry].text, text);
    transcript->failed |= transcript->entries[entry].text.failed;
    transcript->laid_out = size_min(transcript->laid_out, entry);
}

void transcript_add(struct transcript *transcript, enum entry_kind kind, const char *text)
{
    struct transcript_entry *entries =
        array_reserve(transcript->entries, &transcript->entry_capacity, transcript->entry_count + 1,
                      sizeof *entries);
    transcript->failed |= !entries;
    if (!entries)
        return;
    transcript->entries = entries;
    entries[transcript->entry_count] =
        (struct transcript_entry){.kind = kind, .first_row = transcript->row_count};
    append_text(transcript, transcript->entry_count++, span_of(text));
}

size_t transcript_latest_reply(const struct transcript *transcript)
{
    size_t entry = transcript->entry_count - 1;
    while (entry != TRANSCRIPT_NONE && transcript->entries[entry].kind != ENTRY_REPLY)
        entry--;
    return entry;
}

size_t transcript_latest_fork(const struct transcript *transcript)
{
    size_t entry = transcript->entry_count - 1;
    while (entry != TRANSCRIPT_NONE && transcript->entries[entry].marks.branches < 2)
        entry--;
    return entry;
}

size_t transcript_turn_number(const struct transcript *transcript, size_t entry)
{
    size_t number = 0;
    for (size_t i = 0; i <= entry; i++)
        number += transcript->entries[i].kind < ENTRY_REPLY;
    return number;
}

void transcript_extend_reply(struct transcript *transcript, enum delta_kind kind, struct span text)
{
    size_t index = transcript_latest_reply(transcript);
    if (index == TRANSCRIPT_NONE) /* memory ran out when it was added */
        return;
    struct transcript_entry *entry = &transcript->entries[index];
    size_t start = entry->text.size;
    append_text(transcript, index, text);
    reply_layout_add(&entry->layout, kind, start, entry->text.size);
}

void transcript_mark(struct transcript *transcript, size_t entry, struct entry_marks marks)
{
    if (entry >= transcript->entry_count)
        return;
    if (marks.literal != transcript->entries[entry].marks.literal) {
        flow_reset(&transcript->entries[entry].body);
        transcript->laid_out = size_min(transcript->laid_out, entry);
    }
    transcript->entries[entry].marks = marks;
}

void transcript_rewind(struct transcript *transcript, size_t entry_count)
{
    while (transcript->entry_count > entry_count) {
        struct transcript_entry *entry = &transcript->entries[--transcript->entry_count];
        transcript->row_count = entry->first_row;
        buffer_free(&entry->text);
        rows_free(&entry->reasoning.rows);
        rows_free(&entry->body.rows);
    }
    transcript->laid_out = size_min(transcript->laid_out, entry_count);
    transcript->scrolled = false;
}

/* Layout. An entry's rows are: a gap, a label for a turn, any reasoning and a gap, and the body.
 * A tool's entry has only its body. */

static void reset_flows(struct transcript_entry *entry)
{
    flow_reset(&entry->reasoning);
    flow_reset(&entry->body);
}

static size_t count_words(struct span text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += !strchr(" \t\n", text.data[i]) && (i == 0 || strchr(" \t\n", text.data[i - 1]));
    return count;
}

static void lay_out_reasoning(struct transcript_entry *entry, struct transcript_format format)
{
    char summary[64] = "";
    struct span text = reply_reasoning(buffer_text(&entry->text), entry->layout);
    if (format.reasoning == REASONING_HIDDEN) {
        text = span_of(entry->layout.reasoning_open ? "thinking" : "");
    } else if (format.reasoning == REASONING_FOLDED && !entry->layout.reasoning_open &&
               text.size > 0) {
        size_t words = count_words(text);
        snprintf(summary, sizeof summary, "thought in %zu word%s (Alt-H unfolds)", words,
                 plural(words));
        text = span_of(summary);
    }
    flow_update_plain(&entry->reasoning, text, format.width, STYLE_FAINT | EMPHASIS_ITALIC);
}

static void lay_out_reply(struct transcript_entry *entry, struct transcript_format format)
{
    size_t start = entry->layout.answer_start;
    struct span answer = {buffer_text(&entry->text) + start, entry->text.size - start};
    bool has_reasoning = start > 0;
    if (has_reasoning != entry->has_reasoning ||
        entry->layout.reasoning_open != entry->reasoning_open)
        reset_flows(entry);
    entry->has_reasoning = has_reasoning;
    entry->reasoning_open = entry->layout.reasoning_open;
    lay_out_reasoning(entry, format);
    if (format.bare || entry->marks.literal)
        flow_update_plain(&entry->body, answer, format.width, STYLE_TEXT);
    else
        flow_update_markdown(&entry->body, answer, format.width);
}

static void lay_out_tool(struct transcript_entry *entry, struct transcript_format format)
{
    static const char hint[] = " (Alt-H unfolds)";
    SCOPED_BUFFER folded = {0};
    struct span text = span_trim(buffer_span(&entry->text));
    size_t width = (size_t)format.width;
    if (format.reasoning != REASONING_UNFOLDED &&
        (text.size > width || memchr(text.data, '\n', text.size))) {
        append_excerpt(&folded, text.data, size_max(width, 2 * sizeof hint) - sizeof hint);
        buffer_append_text(&folded, hint);
        text = buffer_span(&folded);
    }
    flow_update_plain(&entry->body, text, format.width, STYLE_FAINT);
}

static size_t reasoning_start(const struct transcript_entry *entry)
{
    return entry->kind == ENTRY_TOOL ? 0 : 1 + (size_t)entry_is_turn(entry->kind);
}

static size_t body_start(const struct transcript_entry *entry)
{
    size_t reasoning = entry->reasoning.rows.count;
    return reasoning_start(entry) + reasoning + (reasoning > 0 && entry->body.rows.count > 0);
}

static void lay_out_entry(struct transcript *transcript, struct transcript_entry *entry)
{
    if (entry->kind == ENTRY_REPLY)
        lay_out_reply(entry, transcript->format);
    else if (entry->kind == ENTRY_TOOL)
        lay_out_tool(entry, transcript->format);
    else
        flow_update_plain(&entry->body, buffer_span(&entry->text), transcript->format.width,
                          text_styles[entry->kind]);
    transcript->failed |=
        styled_failed(&entry->reasoning.rows.styled) || styled_failed(&entry->body.rows.styled);
    entry->first_row = entry == transcript->entries ? 0 : entry[-1].first_row + entry[-1].row_count;
    entry->row_count = body_start(entry) + entry->body.rows.count;
    transcript->row_count = entry->first_row + entry->row_count;
}

struct transcript_row transcript_row_at(const struct transcript *transcript, size_t row)
{
    size_t low = 0;
    for (size_t high = transcript->entry_count; low + 1 < high;) {
        size_t middle = (low + high) / 2;
        *(transcript->entries[middle].first_row <= row ? &low : &high) = middle;
    }
    const struct transcript_entry *entry = &transcript->entries[low];
    row -= entry->first_row;
    if (row >= body_start(entry))
        return (struct transcript_row){low, false, &entry->body.rows, row - body_start(entry)};
    if (row < reasoning_start(entry))
        return (struct transcript_row){.entry = low, .is_label = row > 0};
    row -= reasoning_start(entry);
    bool is_gap = row == entry->reasoning.rows.count;
    return (struct transcript_row){low, false, is_gap ? NULL : &entry->reasoning.rows, row};
}

/* A position that survives a new layout: an entry, and an offset in its visible bytes. */
struct text_position {
    size_t entry, bytes;
};

static size_t visible_bytes(struct transcript_row row)
{
    if (!row.rows)
        return 1;
    size_t bytes = 0;
    for (size_t i = rows_start(row.rows, row.index); i < row.rows->ends[row.index]; i++)
        bytes += !styled_is_filler(&row.rows->styled, i);
    return bytes;
}

static struct text_position position_of(const struct transcript *transcript, size_t row)
{
    struct text_position position = {transcript_row_at(transcript, row).entry, 0};
    while (row > transcript->entries[position.entry].first_row)
        position.bytes += visible_bytes(transcript_row_at(transcript, --row));
    return position;
}

static size_t row_of(const struct transcript *transcript, struct text_position position)
{
    const struct transcript_entry *entry = &transcript->entries[position.entry];
    size_t row = entry->first_row;
    for (size_t bytes = 0; row + 1 < entry->first_row + entry->row_count; row++) {
        bytes += visible_bytes(transcript_row_at(transcript, row));
        if (bytes > position.bytes)
            break;
    }
    return row;
}

void transcript_lay_out(struct transcript *transcript, struct transcript_format format, int height)
{
    struct transcript_format old = transcript->format;
    bool reformatted =
        format.width != old.width || format.reasoning != old.reasoning || format.bare != old.bare;
    bool keep_position = reformatted && transcript->scrolled;
    struct text_position position =
        keep_position ? position_of(transcript, transcript->top) : (struct text_position){0};
    for (size_t i = 0; reformatted && i < transcript->entry_count; i++)
        reset_flows(&transcript->entries[i]);
    if (reformatted)
        transcript->laid_out = 0;
    transcript->format = format;
    transcript->height = height;

    while (transcript->laid_out < transcript->entry_count)
        lay_out_entry(transcript, &transcript->entries[transcript->laid_out++]);
    if (keep_position)
        transcript->top = row_of(transcript, position);
    transcript_scroll(transcript, 0);
}

/* Finding and scrolling. */

static bool begins_match(struct transcript_row row, struct span pattern)
{
    if (!row.rows)
        return false;
    for (size_t i = rows_start(row.rows, row.index); i < row.rows->ends[row.index]; i++)
        if (styled_match(&row.rows->styled, i, pattern))
            return true;
    return false;
}

size_t transcript_find(const struct transcript *transcript, struct span pattern, size_t row,
                       int step)
{
    for (; row < transcript->row_count; row += (size_t)step)
        if (begins_match(transcript_row_at(transcript, row), pattern))
            return row;
    return TRANSCRIPT_NONE;
}

/* The top row of a view that shows the end. */
static size_t last_top(const struct transcript *transcript)
{
    return transcript->row_count - size_min(transcript->row_count, (size_t)transcript->height);
}

size_t transcript_top_row(const struct transcript *transcript)
{
    return transcript->scrolled ? transcript->top : last_top(transcript);
}

void transcript_scroll(struct transcript *transcript, long rows)
{
    long top = (long)transcript_top_row(transcript) + rows;
    transcript->top = top > 0 ? (size_t)top : 0;
    transcript->scrolled = transcript->top < last_top(transcript);
}

void transcript_reveal(struct transcript *transcript, size_t row)
{
    long below_top = (long)row - (long)transcript_top_row(transcript);
    if (below_top < 0 || below_top >= transcript->height)
        transcript_scroll(transcript, below_top - transcript->height / 4);
}

size_t transcript_rows_below(const struct transcript *transcript)
{
    return last_top(transcript) - transcript_top_row(transcript);
}

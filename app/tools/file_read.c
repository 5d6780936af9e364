#include "app/tools/file_read.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "app/tools/result.h"
#include "engine/base/text.h"

enum {
    READ_BYTES_MAX = 1000000000, /* including what comes before the first line of the range */
    PIECE_BYTES = 1 << 16,
    NOTE_BYTES = 96,
};

struct line_reading {
    struct line_range range;
    size_t line;   /* that of the next byte */
    bool is_begun; /* that line has bytes already */
};

static void take_piece(struct line_reading *reading, struct span piece, struct buffer *text)
{
    while (piece.size > 0 && reading->line <= reading->range.last) {
        const char *end = memchr(piece.data, '\n', piece.size);
        size_t size = end ? (size_t)(end + 1 - piece.data) : piece.size;
        if (reading->line >= reading->range.first)
            buffer_append(text, piece.data, size);
        reading->line += end != NULL;
        reading->is_begun = !end;
        piece = (struct span){piece.data + size, piece.size - size};
    }
}

/* Keeps whole lines if it can. The note's length depends on how many, so the longest is assumed. */
static void cut(struct buffer *text, size_t limit, size_t first_line)
{
    static const char whole_lines[] = "[cut: to read on, use start_line %zu]";
    char note[NOTE_BYTES];
    size_t note_size = (size_t)snprintf(note, sizeof note, whole_lines, first_line + limit) + 1;
    size_t next_line = first_line, kept = 0;
    for (size_t i = 0; i + note_size < limit; i++) {
        if (text->data[i] == '\n') {
            next_line++;
            kept = i + 1;
        }
    }
    if (kept > 0) {
        buffer_truncate(text, kept);
        snprintf(note, sizeof note, whole_lines, next_line);
    } else {
        snprintf(note, sizeof note, "[cut: line %zu is too long]", first_line);
    }
    tool_result_cut(text, limit, note);
}

bool file_read_lines(struct tool_job *job, int descriptor, struct line_range range,
                     struct error *error)
{
    struct buffer *text = &job->text;
    struct line_reading reading = {range, 1, false};
    for (size_t total = 0; reading.line <= range.last && text->size <= job->limit;) {
        if (job->is_cancelled)
            return FAIL(error, "cancelled");
        if (total > READ_BYTES_MAX)
            return FAIL(error, "only its first %s can be read", text_of_size(READ_BYTES_MAX).text);
        char piece[PIECE_BYTES];
        ssize_t size = read(descriptor, piece, sizeof piece);
        if (size < 0)
            return FAIL(error, "%s", strerror(errno));
        if (size == 0)
            break;
        if (memchr(piece, '\0', (size_t)size))
            return FAIL(error, "is not a text file in UTF-8");
        take_piece(&reading, (struct span){piece, (size_t)size}, text);
        total += (size_t)size;
    }
    text_replace_invalid(text);
    if (text->failed)
        return FAIL_MEMORY(error);
    size_t count = reading.line - !reading.is_begun;
    if (text->size == 0 && count > 0)
        return FAIL(error, "has only %zu line%s", count, plural(count));
    if (text->size == 0)
        buffer_append_text(text, "(the file is empty)");
    else if (text->size > job->limit)
        cut(text, job->limit, range.first);
    return true;
}

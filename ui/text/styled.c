#include "ui/text/styled.h"

#include <assert.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "ui/text/wrap.h"

void styled_append(struct styled *styled, struct span text, unsigned attributes)
{
    size_t start = styled->attributes.size;
    buffer_append(&styled->text, text.data, text.size);
    buffer_append(&styled->attributes, text.data, text.size);
    styled_paint(styled, start, start + text.size, attributes);
}

void styled_repeat(struct styled *styled, const char *symbol, int count, unsigned attributes)
{
    for (int i = 0; i < count; i++)
        styled_append(styled, span_of(symbol), attributes);
}

void styled_copy(struct styled *styled, const struct styled *source, size_t start, size_t end)
{
    styled->text.failed |= styled_failed(source);
    if (styled_failed(source) || start == end)
        return;
    buffer_append(&styled->text, source->text.data + start, end - start);
    buffer_append(&styled->attributes, source->attributes.data + start, end - start);
}

void styled_paint(struct styled *styled, size_t start, size_t end, unsigned attributes)
{
    if (start < end && end <= styled->attributes.size)
        memset(styled->attributes.data + start, (int)attributes, end - start);
}

void styled_truncate(struct styled *styled, size_t size)
{
    buffer_truncate(&styled->text, size);
    buffer_truncate(&styled->attributes, size);
}

void styled_free(struct styled *styled)
{
    buffer_free(&styled->text);
    buffer_free(&styled->attributes);
}

bool styled_is_filler(const struct styled *styled, size_t offset)
{
    char byte = styled->text.data[offset];
    return byte == ' ' || byte == '\n' || byte == '\t' ||
           styled_attributes(styled, offset) == STYLE_FRAME;
}

static int32_t take_lowercase(struct span text, size_t *offset)
{
    int32_t character;
    *offset += grapheme_decode(text, *offset, &character);
    return utf8proc_tolower(character);
}

size_t styled_match(const struct styled *styled, size_t offset, struct span pattern)
{
    struct span text = buffer_span(&styled->text);
    for (size_t matched = 0; matched < pattern.size;) {
        if (offset == text.size)
            return 0;
        if (matched > 0 && pattern.data[matched] == ' ' && styled_is_filler(styled, offset)) {
            while (offset < text.size && styled_is_filler(styled, offset))
                offset++;
            while (matched < pattern.size && pattern.data[matched] == ' ')
                matched++;
        } else if (take_lowercase(text, &offset) != take_lowercase(pattern, &matched)) {
            return 0;
        }
    }
    return pattern.size > 0 ? offset : 0;
}

static void end_row_at(struct rows *rows, size_t end)
{
    size_t *ends = array_reserve(rows->ends, &rows->capacity, rows->count + 1, sizeof *ends);
    rows->styled.text.failed |= !ends;
    if (!ends)
        return;
    rows->ends = ends;
    ends[rows->count++] = end;
}

void rows_end_row(struct rows *rows)
{
    end_row_at(rows, rows->styled.text.size);
}

void rows_wrap(struct rows *rows, int width)
{
    struct span text = buffer_span(&rows->styled.text);
    for (size_t start = rows_start(rows, rows->count); start < text.size;) {
        start = wrap_row(text, start, width).next;
        end_row_at(rows, start);
    }
}

void rows_truncate(struct rows *rows, size_t count)
{
    assert(count <= rows->count);
    rows->count = count;
    styled_truncate(&rows->styled, rows_start(rows, count));
}

void rows_free(struct rows *rows)
{
    styled_free(&rows->styled);
    free(rows->ends);
    *rows = (struct rows){0};
}

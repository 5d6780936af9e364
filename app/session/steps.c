#include "app/session/steps.h"

#include <assert.h>
#include <utf8proc.h>

#include "engine/backend/request.h"
#include "engine/base/json_file.h"

enum { MARKS_IN_A_ROW_MAX = 2 };

bool steps_next_call(const struct message_list *steps, struct call_cursor *cursor)
{
    for (; cursor->step < steps->count; *cursor = (struct call_cursor){.step = cursor->step + 1}) {
        const struct message *step = &steps->items[cursor->step];
        while (cursor->part < step->part_count) {
            cursor->call = &step->parts[cursor->part++];
            if (cursor->call->kind != PART_TOOL_CALL)
                continue;
            size_t at = cursor->step + ++cursor->place;
            bool has_result = at < steps->count && message_is_from(&steps->items[at], "tool");
            cursor->result = has_result ? steps->items[at].parts[0].text : NULL;
            return true;
        }
    }
    return false;
}

void steps_add_reply(struct message_list *steps, const char *reply, struct reply_layout layout,
                     const struct message_part *calls, size_t call_count)
{
    assert(call_count <= ENGINE_MAX_TOOL_CALLS);
    struct message_part parts[2 + ENGINE_MAX_TOOL_CALLS];
    size_t count = 0;
    SCOPED_BUFFER reasoning = {0};
    struct span reasoning_text = reply_reasoning(reply, layout);
    buffer_append(&reasoning, reasoning_text.data, reasoning_text.size);
    if (reasoning.size > 0)
        parts[count++] = (struct message_part){PART_REASONING, .text = reasoning.data};
    parts[count++] = (struct message_part){PART_TEXT, .text = reply + layout.answer_start};
    for (size_t i = 0; i < call_count; i++)
        parts[count++] = calls[i];
    message_list_add(steps, (struct message){"assistant", parts, count});
    steps->failed |= reasoning.failed;
}

const struct message_part *steps_pending_call(const struct message_list *steps)
{
    size_t end = steps->count;
    while (end > 0 && message_is_from(&steps->items[end - 1], "tool"))
        end--;
    struct call_cursor cursor = {.step = end > 0 ? end - 1 : 0};
    while (!steps->failed && steps_next_call(steps, &cursor))
        if (!cursor.result)
            return cursor.call;
    return NULL;
}

void steps_add_result(struct message_list *steps, const struct message_part *call, const char *text)
{
    struct message_part result = {PART_TOOL_RESULT, text, call->tool_name, call->call_id};
    message_list_add(steps, (struct message){"tool", &result, 1});
}

size_t steps_count_from(const struct message_list *steps, const char *role)
{
    size_t count = 0;
    for (size_t i = 0; i < steps->count; i++)
        count += message_is_from(&steps->items[i], role);
    return count;
}

size_t steps_bytes(const struct message_list *steps)
{
    size_t bytes = 0;
    for (size_t i = 0; i < steps->count; i++)
        for (size_t j = 0; j < steps->items[i].part_count; j++)
            bytes += strlen(steps->items[i].parts[j].text);
    return bytes;
}

/* The categories from ZS on are the separators and the control, format and private characters. */
static bool is_invisible(const utf8proc_property_t *property)
{
    return property->ignorable || property->category == UTF8PROC_CATEGORY_CN ||
           property->category >= UTF8PROC_CATEGORY_ZS;
}

static void append_escape(struct buffer *out, int32_t character)
{
    if (character > 0xFFFF)
        buffer_printf(out, "\\u%04x\\u%04x", 0xD7C0 + (character >> 10), 0xDC00 + character % 1024);
    else
        buffer_printf(out, "\\u%04x", character);
}

/* JSON has tabs and line ends only between its tokens, where a space means the same. */
static void append_visible(struct buffer *out, const char *text)
{
    for (size_t marks = 0; *text;) {
        int32_t character;
        ssize_t size = utf8proc_iterate((const uint8_t *)text, -1, &character);
        const utf8proc_property_t *property = utf8proc_get_property(character);
        marks = property->charwidth == 0 ? marks + 1 : 0;
        if (byte_is_space(*text))
            buffer_append_text(out, " ");
        else if (size < 0 || is_invisible(property) || marks > MARKS_IN_A_ROW_MAX)
            append_escape(out, size < 0 ? 0xFFFD : character);
        else
            buffer_append(out, text, (size_t)size);
        text += size < 0 ? 1 : size;
    }
}

void call_describe(const struct message_part *call, struct buffer *out)
{
    append_visible(out, call->tool_name);
    buffer_append_text(out, " ");
    append_visible(out, call->text);
}

bool call_equals(const struct message_part *a, const struct message_part *b)
{
    json_auto_t *first = json_parse(span_of(a->text), 0, IGNORED_ERROR);
    json_auto_t *second = json_parse(span_of(b->text), 0, IGNORED_ERROR);
    return strcmp(a->tool_name, b->tool_name) == 0 && json_equal(first, second);
}

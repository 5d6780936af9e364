#include "engine/remote/calls.h"

#include <stdlib.h>

#include "engine/base/json_any.h"
#include "engine/base/reply_layout.h"
#include "engine/remote/wire.h"

enum { CALLS_MAX_MEGABYTES = 16 };

static bool are_too_large(const struct server_calls *calls)
{
    return calls->size > (size_t)CALLS_MAX_MEGABYTES * 1000 * 1000;
}

/* Some servers give every call the same index, or none, so a new id also begins a call. With
 * neither, a name does. */
static bool continues(const struct server_call *call, const json_t *piece)
{
    const json_t *index = json_field(piece, "index");
    const char *id = json_text_field(piece, "id");
    if (index && (json_int_t)json_number_value(index) != call->index)
        return false;
    if (*id && call->id.size > 0)
        return strcmp(id, call->id.data) == 0;
    return index || !*json_text_field(json_field(piece, "function"), "name");
}

/* Null if there is no room for another. */
static struct server_call *call_of(struct server_calls *calls, const json_t *piece)
{
    for (size_t i = calls->count; i > 0; i--)
        if (continues(&calls->items[i - 1], piece))
            return &calls->items[i - 1];
    if (calls->count == COUNT_OF(calls->items))
        return NULL;
    const json_t *index = json_field(piece, "index");
    calls->items[calls->count].index = index ? (json_int_t)json_number_value(index) : -1;
    return &calls->items[calls->count++];
}

static void append(struct server_calls *calls, struct buffer *to, const char *text)
{
    calls->size += strlen(text);
    if (!are_too_large(calls))
        buffer_append_text(to, text);
}

/* The id and the name may be repeated in every piece. The arguments may come as an object. */
static void take_piece(struct server_calls *calls, struct server_call *call, const json_t *piece)
{
    const json_t *function = json_field(piece, "function");
    const json_t *arguments = json_field(function, "arguments");
    if (call->id.size == 0)
        append(calls, &call->id, json_text_field(piece, "id"));
    if (call->name.size == 0)
        append(calls, &call->name, json_text_field(function, "name"));
    if (!arguments || json_is_string(arguments)) {
        append(calls, &call->arguments, json_text_field(function, "arguments"));
        return;
    }
    char *text = json_dumps(arguments, JSON_ENCODE_ANY);
    append(calls, &call->arguments, text ? text : "");
    call->arguments.failed |= !text;
    free(text);
}

void server_calls_take(struct server_calls *calls, const json_t *pieces)
{
    for (size_t i = 0; i < json_array_size(pieces); i++) {
        const json_t *piece = json_array_get(pieces, i);
        struct server_call *call = call_of(calls, piece);
        if (call)
            take_piece(calls, call, piece);
        calls->too_many |= !call;
    }
}

static bool read_call(const struct server_call *call, struct message_part *part,
                      struct error *error)
{
    if (call->id.failed || call->name.failed || call->arguments.failed)
        return FAIL_MEMORY(error);
    if (call->name.size == 0)
        return FAIL(error, "the model called a tool without naming it");
    bool has_arguments = span_trim(buffer_span(&call->arguments)).size > 0;
    *part =
        (struct message_part){PART_TOOL_CALL, has_arguments ? buffer_text(&call->arguments) : "{}",
                              call->name.data, call->id.size > 0 ? call->id.data : NULL};
    json_auto_t *arguments = json_parse_any(span_of(part->text), error);
    return json_is_object(arguments) ||
           FAIL(error, "the model called a tool with arguments that are not a whole JSON object");
}

bool server_calls_finish(const struct server_calls *calls, const struct task *task,
                         struct error *error)
{
    if (calls->too_many)
        return FAIL(error, "the model made more than %d tool calls at once", ENGINE_MAX_TOOL_CALLS);
    if (are_too_large(calls))
        return FAIL(error, "the model's tool calls are larger than %d MB", CALLS_MAX_MEGABYTES);
    struct message_part parts[ENGINE_MAX_TOOL_CALLS];
    for (size_t i = 0; i < calls->count; i++)
        if (!read_call(&calls->items[i], &parts[i], error))
            return false;
    return task_set_calls(task, parts, calls->count, error);
}

void server_calls_free(struct server_calls *calls)
{
    for (size_t i = 0; i < calls->count; i++) {
        buffer_free(&calls->items[i].id);
        buffer_free(&calls->items[i].name);
        buffer_free(&calls->items[i].arguments);
    }
    *calls = (struct server_calls){0};
}

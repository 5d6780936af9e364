#include "engine/backend/task.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "engine/base/clock.h"

static const void *copy_bytes(struct task *task, struct buffer *copy, const void *bytes,
                              size_t size)
{
    if (!bytes)
        return NULL;
    buffer_append(copy, bytes, size);
    task->messages.failed |= copy->failed;
    return buffer_text(copy);
}

static const char *copy_text(struct task *task, struct buffer *copy, const char *text)
{
    return copy_bytes(task, copy, text, text ? strlen(text) : 0);
}

struct task *task_create(const struct engine_request *request, uint64_t id)
{
    struct task *task = malloc(sizeof *task);
    if (!task)
        return NULL;
    *task =
        (struct task){*request, .cancel = {&task->cancelled, id, NULL}, .calls = &task->own_calls,
                      .progress = {id, .submitted = clock_nanoseconds()}};
    task->option_scores = &task->own_option_scores;
    response_format_instruct(request->format, request->messages, request->message_count,
                             &task->messages);
    struct buffer *copy = task->copies;
    task->request.messages = task->messages.items;
    task->request.message_count = task->messages.count;
    task->request.forced =
        copy_bytes(task, copy++, request->forced, request->forced_count * sizeof *request->forced);
    task->request.prompt_ids = copy_bytes(task, copy++, request->prompt_ids,
                                          request->prompt_id_count * sizeof *request->prompt_ids);
    /* Ids are continued as a text is, with no template. */
    task->request.text = copy_text(task, copy++, request->prompt_ids ? "" : request->text);
    task->request.tool_name = copy_text(task, copy++, request->tool_name);
    task->request.forced_text = copy_text(task, copy++, request->forced_text);
    task->request.reasoning_effort = copy_text(task, copy++, request->reasoning_effort);
    task->request.template_kwargs = copy_text(task, copy++, request->template_kwargs);
    task->request.stops = copy_bytes(task, copy++, request->stops, sizeof *request->stops);
    task->request.format.source = copy_text(task, copy++, request->format.source);
    task->request.tools = copy_text(task, copy++, request->tools);
    task->request.options = copy_text(task, copy++, request->options);
    task->request.saved_cache = copy_text(task, copy, request->saved_cache);
    if (!task->messages.failed)
        return task;
    task_destroy(task);
    return NULL;
}

void task_destroy(struct task *task)
{
    if (!task)
        return;
    message_list_free(&task->messages);
    message_list_free(&task->own_calls);
    for (size_t i = 0; i < COUNT_OF(task->copies); i++)
        buffer_free(&task->copies[i]);
    free(task);
}

void task_note_event(struct task *task, const struct engine_event *event)
{
    struct request_progress *progress = &task->progress;
    progress->prompt_tokens = event->prompt_tokens;
    progress->reused_tokens = event->reused_tokens;
    progress->reply_tokens = event->reply_tokens;
    if (event->kind == EVENT_PREFILL)
        progress->computed_tokens =
            (uint64_t)(event->prefilled * (double)(event->prompt_tokens - event->reused_tokens));
    if (!progress->began)
        progress->began = clock_nanoseconds();
    if (event->kind == EVENT_TOKEN && !progress->first_token)
        progress->first_token = clock_nanoseconds();
}

bool task_set_calls(const struct task *task, const struct message_part *calls, size_t count,
                    struct error *error)
{
    assert(count <= ENGINE_MAX_TOOL_CALLS && task->calls->count == 0);
    struct message_part parts[ENGINE_MAX_TOOL_CALLS];
    char ids[ENGINE_MAX_TOOL_CALLS][sizeof "c00000000"];
    for (size_t i = 0; i < count; i++) {
        size_t place = task->request.message_count * ENGINE_MAX_TOOL_CALLS + i;
        snprintf(ids[i], sizeof ids[i], "c%08x", (unsigned)place);
        parts[i] = calls[i];
        parts[i].call_id = calls[i].call_id ? calls[i].call_id : ids[i];
    }
    message_list_add(task->calls, (struct message){"assistant", parts, count});
    return !task->calls->failed || FAIL_MEMORY(error);
}

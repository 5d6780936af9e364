#include "engine/backend/task.h"

#include <stdlib.h>

#include "engine/base/common.h"

static size_t text_size(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

static const void *copy(char **room, const void *bytes, size_t size)
{
    if (size == 0)
        return NULL;
    *room += size;
    return memcpy(*room - size, bytes, size);
}

static const char *copy_text(char **room, const char *text)
{
    return copy(room, text, text_size(text));
}

/* The task is followed by its messages, its ids and its texts, so each is aligned. */
struct task *task_create(const struct engine_request *request, uint64_t id)
{
    size_t count = request->message_count;
    size_t ids_size = request->forced_count * sizeof *request->forced;
    size_t size = sizeof(struct task) + count * sizeof(struct message) + ids_size +
                  text_size(request->text) + text_size(request->forced_text) +
                  text_size(request->saved_cache);
    for (size_t i = 0; i < count; i++)
        size += text_size(request->messages[i].role) + text_size(request->messages[i].content);
    struct task *task = malloc(size);
    if (!task)
        return NULL;
    struct message *messages = (void *)(task + 1);
    char *room = (char *)(messages + count);
    *task = (struct task){*request, .cancel = {&task->cancelled, id, NULL}};
    task->request.messages = messages;
    task->request.forced = copy(&room, request->forced, ids_size);
    task->request.text = copy_text(&room, request->text);
    task->request.forced_text = copy_text(&room, request->forced_text);
    task->request.saved_cache = copy_text(&room, request->saved_cache);
    for (size_t i = 0; i < count; i++) {
        messages[i].role = copy_text(&room, request->messages[i].role);
        messages[i].content = copy_text(&room, request->messages[i].content);
    }
    return task;
}

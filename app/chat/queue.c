#include "app/chat/queue.h"

#include <stdlib.h>

#include "app/chat/show.h"

static struct queued_line *copy_line(const struct chat_line *line)
{
    const char *origins = line->origins ? line->origins : "";
    struct queued_line *copy = malloc(sizeof *copy + strlen(line->text) + strlen(origins) + 2);
    if (!copy)
        return NULL;
    char *origins_copy = stpcpy(copy->text, line->text) + 1;
    stpcpy(origins_copy, origins);
    copy->line = *line;
    copy->line.text = copy->text;
    copy->line.origins = line->origins ? origins_copy : NULL;
    return copy;
}

bool queue_add(struct chat *chat, const struct chat_line *line, struct error *error)
{
    struct queued_line *copy = copy_line(line);
    if (!copy)
        return FAIL_MEMORY(error);
    STAILQ_INSERT_TAIL(&chat->queue, copy, link);
    chat->status.queued++;
    show_status(chat);
    return true;
}

struct queued_line *queue_take(struct chat *chat)
{
    struct queued_line *line = STAILQ_FIRST(&chat->queue);
    STAILQ_REMOVE_HEAD(&chat->queue, link);
    chat->status.queued--;
    return line;
}

enum user_answer queue_ask(struct chat *chat, const char *question, const char *subject)
{
    if (chat->line->answer != ANSWER_PENDING)
        return chat->line->answer;
    if (!chat->display->can_ask || !(chat->asking = copy_line(chat->line)))
        return ANSWER_NO;
    show_job(chat, ACTIVITY_ASKING, question, subject);
    return ANSWER_PENDING;
}

struct queued_line *queue_end_question(struct chat *chat)
{
    struct queued_line *line = chat->asking;
    chat->asking = NULL;
    if (line)
        show_job(chat, ACTIVITY_IDLE, NULL, NULL);
    return line;
}

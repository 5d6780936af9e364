#include "app/serve/work_queue.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/threads/thread.h"

enum { THREAD_COUNT = 4, READ_END = 0, WRITE_END = 1 };

static_assert(WORK_QUEUE_CAPACITY * sizeof(void *) <= PIPE_BUF, "no write to a pipe blocks");

/* Items go both ways as pointers in a pipe. */
struct work_queue {
    void (*run)(void *item), (*on_done)(void *item);
    int waiting[2], done[2];
    pthread_t threads[THREAD_COUNT];
    size_t thread_count;
    struct event_loop *loop;
    struct event_source source;
};

static bool put_item(const int pipe[2], void *item)
{
    return TEMP_FAILURE_RETRY(write(pipe[WRITE_END], &item, sizeof item)) == sizeof item;
}

/* Null at the pipe's end, or if it is empty and does not block. */
static void *take_item(const int pipe[2])
{
    void *item = NULL;
    return TEMP_FAILURE_RETRY(read(pipe[READ_END], &item, sizeof item)) == sizeof item ? item
                                                                                       : NULL;
}

static void *work(void *context)
{
    const struct work_queue *queue = context;
    for (void *item; (item = take_item(queue->waiting));) {
        queue->run(item);
        put_item(queue->done, item);
    }
    return NULL;
}

static void on_ready(void *context, short revents UNUSED)
{
    const struct work_queue *queue = context;
    for (void *item; (item = take_item(queue->done));)
        queue->on_done(item);
}

static bool start(struct work_queue *queue, struct error *error)
{
    if (pipe2(queue->waiting, O_CLOEXEC) != 0 || pipe2(queue->done, O_CLOEXEC | O_NONBLOCK) != 0)
        return FAIL(error, "cannot make a pipe: %s", strerror(errno));
    for (; queue->thread_count < THREAD_COUNT; queue->thread_count++)
        if (!thread_start(&queue->threads[queue->thread_count], "vitro-request", work, queue,
                          error))
            return false;
    queue->source = (struct event_source){queue->done[READ_END], POLLIN, INFINITY, on_ready, queue};
    return event_loop_add(queue->loop, &queue->source) || FAIL(error, "the event loop is full");
}

struct work_queue *work_queue_start(void (*run)(void *item), void (*on_done)(void *item),
                                    struct event_loop *loop, struct error *error)
{
    struct work_queue *queue = malloc(sizeof *queue);
    if (!queue)
        return FAIL_NULL_MEMORY(error);
    *queue = (struct work_queue){run, on_done, {-1, -1}, {-1, -1}, .loop = loop};
    if (start(queue, error))
        return queue;
    work_queue_stop(queue);
    return NULL;
}

bool work_queue_add(struct work_queue *queue, void *item)
{
    return put_item(queue->waiting, item);
}

static void close_end(int descriptor)
{
    if (descriptor >= 0)
        close(descriptor);
}

void work_queue_stop(struct work_queue *queue)
{
    if (!queue)
        return;
    close_end(queue->waiting[WRITE_END]);
    for (size_t i = 0; i < queue->thread_count; i++)
        pthread_join(queue->threads[i], NULL);
    close_end(queue->waiting[READ_END]);
    close_end(queue->done[READ_END]);
    close_end(queue->done[WRITE_END]);
    event_loop_remove(queue->loop, &queue->source);
    free(queue);
}

#include "engine/tokenizer/merge_queue.h"

#include <stdlib.h>

#include "engine/base/buffer.h"

#define CHAIN_END UINT32_MAX
#define TAKEN UINT64_MAX

struct merge_link {
    uint64_t order; /* the rank above the position; or TAKEN */
    uint32_t next;  /* in the heap, the link's own number */
};

bool merge_queue_reserve(struct merge_queue *queue, size_t count)
{
    struct merge_link *links =
        array_reserve(queue->links, &queue->link_capacity, count, sizeof *links);
    if (!links)
        return false;
    queue->links = links;
    queue->link_count = 0;
    struct merge_link *heap =
        array_reserve(queue->heap, &queue->heap_capacity, count, sizeof *heap);
    if (heap)
        queue->heap = heap;
    return heap != NULL;
}

void merge_queue_free(struct merge_queue *queue)
{
    free(queue->links);
    free(queue->heap);
    *queue = (struct merge_queue){0};
}

static void add_chain(struct merge_queue *queue, struct merge_link first)
{
    struct merge_link *heap = queue->heap;
    size_t index = queue->heap_count++;
    for (; index > 0 && heap[(index - 1) / 2].order > first.order; index = (index - 1) / 2)
        heap[index] = heap[(index - 1) / 2];
    heap[index] = first;
}

void merge_queue_push(struct merge_queue *queue, struct merge_entry entry)
{
    uint64_t order = (uint64_t)entry.rank << 32 | entry.position;
    uint32_t *tail = &queue->tails[(entry.rank * 0x9E3779B1U >> 16) % MERGE_QUEUE_TAILS];
    uint32_t number = queue->link_count++;
    struct merge_link *last = *tail < number ? &queue->links[*tail] : NULL;
    if (last && last->next == CHAIN_END && last->order <= order)
        last->next = number;
    else
        add_chain(queue, (struct merge_link){order, number});
    queue->links[number] = (struct merge_link){order, CHAIN_END};
    *tail = number;
}

static void replace_first_chain(struct merge_queue *queue, struct merge_link first)
{
    struct merge_link *heap = queue->heap;
    size_t index = 0;
    for (size_t child = 1; child < queue->heap_count; child = 2 * index + 1) {
        child += child + 1 < queue->heap_count && heap[child + 1].order < heap[child].order;
        if (heap[child].order >= first.order)
            break;
        heap[index] = heap[child];
        index = child;
    }
    heap[index] = first;
}

bool merge_queue_pop(struct merge_queue *queue, struct merge_entry *entry)
{
    if (queue->heap_count == 0)
        return false;
    struct merge_link *link = &queue->links[queue->heap[0].next];
    *entry = (struct merge_entry){(uint32_t)(link->order >> 32), (uint32_t)link->order};
    link->order = TAKEN;
    if (link->next == CHAIN_END)
        replace_first_chain(queue, queue->heap[--queue->heap_count]);
    else
        replace_first_chain(queue, (struct merge_link){queue->links[link->next].order, link->next});
    return true;
}

#include "queue.h"

/* Nothing calls this, so its code goes and its debug data stays. */
void queue_clear(struct queue *queue) { queue->count = 0; }

__attribute__((noinline)) static int is_full(const struct queue *queue) { return queue->count == CAPACITY; }

/* The case expects this at line 9. */
int queue_push(struct queue *queue, short value) {
    if (is_full(queue)) return -1;
    queue->items[queue->count++] = value;
    return 0;
}

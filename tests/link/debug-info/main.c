#include "queue.h"

struct queue pending = {1, {42}};

int main(void) {
    queue_push(&pending, CAPACITY);
    return pending.count;
}

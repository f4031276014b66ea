#define CAPACITY 8

struct queue {
    int count;
    short items[CAPACITY];
};

int queue_push(struct queue *queue, short value);

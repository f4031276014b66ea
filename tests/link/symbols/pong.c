int last(int);

int pong(int count) { return last(count) + 1; }

int pong(int);

int ping(int count) { return count ? pong(count - 1) : 0; }

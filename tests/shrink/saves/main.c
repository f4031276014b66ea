volatile unsigned cells[8] = {1, 2, 3, 4, 5, 6, 7, 8};

unsigned leaf(unsigned a, volatile char *room) { return a + (*room = a); }

/* Each keeps values across its call, and has a frame of its own size. */
#define KEEPER(name, callee, size)                                                                                     \
    unsigned name(unsigned a, volatile char *outer) {                                                                  \
        volatile char room[size];                                                                                      \
        unsigned b = cells[0], c = cells[1], d = cells[2], e = cells[3], f = cells[4], g = cells[5], h = cells[6];     \
        unsigned inner = callee(a + 1, room);                                                                          \
        return (((((((inner ^ b) + c) ^ d) + e) ^ f) + g) ^ h) + (*outer = a);                                         \
    }

KEEPER(sixth, leaf, 8)
KEEPER(fifth, sixth, 24)
KEEPER(fourth, fifth, 40)
KEEPER(third, fourth, 56)
KEEPER(second, third, 72)
KEEPER(first, second, 1100)

/* Every register that could point at its frame holds an argument. */
unsigned crowded(unsigned a, unsigned b, unsigned c, unsigned d, unsigned e, unsigned f, unsigned g, unsigned h) {
    volatile char room;
    return (((((((first(a, &room) ^ a) + b) ^ c) + d) ^ e) + f) ^ g) + h;
}

int main(void) { return crowded(1, 20, 300, 4000, 50000, 600000, 7000000, 80000000) != 86501546; }

volatile int cells[8];

int leaf(int a, int b, int c) { return cells[a & 7] + b * c; }

int fourth(int a, int b) {
    int kept = leaf(a, 1234, 567);
    cells[1] = cells[2] * 1111 + cells[3];
    cells[4] = cells[5] * 222 + cells[6];
    kept += leaf(b, a, 1) + 2;
    kept += leaf(b, 1234, 567);
    return kept * a + (b ^ 999);
}

int third(int a, int b) {
    int kept = leaf(a, 1234, 567);
    cells[1] = cells[2] * 1111 + cells[3];
    cells[4] = cells[5] * 222 + cells[6];
    kept += fourth(b, a) + 3;
    kept += leaf(b, 1234, 567);
    return kept * a + (b ^ 999);
}

int second(int a, int b) {
    int kept = leaf(a, 1234, 567);
    cells[1] = cells[2] * 1111 + cells[3];
    cells[4] = cells[5] * 222 + cells[6];
    kept += third(b, a) + 4;
    kept += leaf(b, 1234, 567);
    return kept * a + (b ^ 999);
}

int first(int a, int b) {
    int kept = leaf(a, 1234, 567);
    cells[1] = cells[2] * 1111 + cells[3];
    cells[4] = cells[5] * 222 + cells[6];
    kept += second(b, a) + 5;
    kept += leaf(b, 1234, 567);
    return kept * a + (b ^ 999);
}

#ifdef ALIGNED
__attribute__((aligned(4))) void aligned(void) {}
void (*volatile vector)(void) = aligned;
#endif

int main(void) {
#ifdef ALIGNED
    if ((long)vector % 4 != 0) return 1;
#endif
    cells[0] = first(3, 4);
    return 0;
}

void may_throw(int);

struct Guard {
    ~Guard() { may_throw(0); }
};

__attribute__((noinline)) inline void guarded(int value) {
    Guard guard;
    may_throw(value);
}

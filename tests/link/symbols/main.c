int ping(int), __real_ping(int) __attribute__((weak));
void optional(void) __attribute__((weak));

/* The linker gives a section that is named like a C identifier a start and a stop symbol. */
__attribute__((section("commands"), used)) static const int command = 3;
extern const int __start_commands[], __stop_commands[];

int __wrap_ping(int count) { return __real_ping(count + 1); }

int _start(void) {
    if (optional) optional();
    return ping(__stop_commands - __start_commands);
}

// What C++ needs at run time, without libstdc++: some toolchains have none, and its `new` brings in exceptions.
// Delete this file to use the library's versions.

#include <stdlib.h>

void *operator new(size_t size)
{
    void *block = malloc(size ? size : 1);
    if (!block)
        abort();
    return block;
}

void *operator new[](size_t size) { return operator new(size); }
void operator delete(void *block) noexcept { free(block); }
void operator delete[](void *block) noexcept { free(block); }
void operator delete(void *block, size_t) noexcept { free(block); }
void operator delete[](void *block, size_t) noexcept { free(block); }

extern "C" void __cxa_pure_virtual() { abort(); }

#include "shared.h"

void unused() { guarded(1), guarded(2); }

extern "C" void _start() { guarded(3), may_throw(4); }

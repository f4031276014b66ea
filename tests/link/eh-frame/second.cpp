#include "shared.h"

void may_throw(int value) {
    if (value > 9) throw value;
    if (value) guarded(value - 1), guarded(value - 2);
}

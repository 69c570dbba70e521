// Integer divisions by zero.
#include "case.h"

// expect: integer division by zero
KERNEL(quotient) {
    out[ID] = n / (in[ID] + EITHER(0, 1)); // <-- here
}

// expect: integer remainder of a division by zero
KERNEL(remainder_in_one_lane) {
    out[ID] = ((uint3)(n) % (uint3)(1, ID ^ EITHER(9, 99), 3)).x; // <-- here
}

// Correct: it is used before.
// expect: none
#define CORRECT 1
#include "read-after-unmap.c"

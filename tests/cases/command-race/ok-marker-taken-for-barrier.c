// Correct: a barrier does.
// expect: none
// needs: out-of-order
#define CORRECT 1
#include "marker-taken-for-barrier.c"

// Correct: a command may read them.
// expect: none
#define CORRECT 1
#include "fill-while-mapped-for-reading.c"

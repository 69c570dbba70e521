// Correct: the write is blocking.
// expect: none
#define CORRECT 1
#include "huge-source-refilled.c"

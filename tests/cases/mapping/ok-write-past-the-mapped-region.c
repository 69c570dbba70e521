// Correct: it stops at the end.
// expect: none
#define CORRECT 1
#include "write-past-the-mapped-region.c"

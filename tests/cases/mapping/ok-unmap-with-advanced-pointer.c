// Correct: the first pointer is kept.
// expect: none
#define CORRECT 1
#include "unmap-with-advanced-pointer.c"

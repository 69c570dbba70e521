// Correct: only a sub-buffer beside it is mapped.
// expect: none
#define CORRECT 1
#include "sub-buffer-used-while-parent-is-mapped.c"

// Correct: the read stops short of them.
// expect: none
#define CORRECT 1
#include "read-while-mapped-for-writing.c"

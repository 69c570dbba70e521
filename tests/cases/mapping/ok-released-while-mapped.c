// Correct: only a spare reference goes before the unmap.
// expect: none
#define CORRECT 1
#include "released-while-mapped.c"

// Correct: they only touch.
// expect: none
#define CORRECT 1
#include "overlapping-maps-for-writing.c"

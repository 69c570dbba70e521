// Correct: the two reach different bytes of it.
// expect: none
#define CORRECT 1
#include "restrict-pointers-alias.c"

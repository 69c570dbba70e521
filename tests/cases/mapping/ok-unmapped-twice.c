// Correct: it is mapped twice, too.
// expect: none
#define CORRECT 1
#include "unmapped-twice.c"

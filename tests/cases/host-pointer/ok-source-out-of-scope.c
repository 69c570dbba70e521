// Correct: the write is blocking.
// expect: none
#define CORRECT 1
#include "source-out-of-scope.c"

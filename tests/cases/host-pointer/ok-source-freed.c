// Correct: it is freed after the wait.
// expect: none
#define CORRECT 1
#include "source-freed.c"

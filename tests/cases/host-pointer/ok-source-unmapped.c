// Correct: it goes back after the wait.
// expect: none
#define CORRECT 1
#include "source-unmapped.c"

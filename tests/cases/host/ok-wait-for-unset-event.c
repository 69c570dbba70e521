// Correct: the call is given the variable.
// expect: none
#define CORRECT 1
#include "wait-for-unset-event.c"

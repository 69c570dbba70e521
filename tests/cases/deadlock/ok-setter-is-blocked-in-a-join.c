// Correct: it is only slow to set the event.
// expect: none
#define CORRECT 1
#include "setter-is-blocked-in-a-join.c"

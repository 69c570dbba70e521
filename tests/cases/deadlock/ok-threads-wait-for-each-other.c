// Correct: one of them sets its event before it waits.
// expect: none
#define CORRECT 1
#include "threads-wait-for-each-other.c"

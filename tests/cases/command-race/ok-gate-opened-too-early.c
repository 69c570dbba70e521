// Correct: it is set after.
// expect: none
#define CORRECT 1
#include "gate-opened-too-early.c"

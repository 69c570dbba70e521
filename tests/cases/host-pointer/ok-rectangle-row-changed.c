// Correct: the change is in the gap between two rows.
// expect: none
#define CORRECT 1
#include "rectangle-row-changed.c"

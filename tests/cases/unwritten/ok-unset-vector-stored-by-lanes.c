// Correct: the result starts with a value.
// expect: none
#define CORRECT 1
#include "unset-vector-stored-by-lanes.c"

// Correct: both are blocking.
// expect: none
#define CORRECT 1
#include "download-used-early.c"

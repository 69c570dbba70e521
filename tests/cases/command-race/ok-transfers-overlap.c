// Correct: each starts one byte later, or lies in the gaps between rows.
// expect: none
// options: --check host
#define CORRECT 1
#include "transfers-overlap.c"

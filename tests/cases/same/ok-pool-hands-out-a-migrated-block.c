// Correct: a plain migration keeps the contents.
// expect: none
#define HOW 0
#include "pool-hands-out-a-discarded-block.c"

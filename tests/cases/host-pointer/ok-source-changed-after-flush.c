// Correct: the queue is finished first.
// expect: none
#define CORRECT 1
#include "source-changed-after-flush.c"

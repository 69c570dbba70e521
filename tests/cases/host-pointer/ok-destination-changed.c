// Correct: it is cleared before the read is enqueued.
// expect: none
#define CORRECT 1
#include "destination-changed.c"

// Correct: it waits for the unmap's event.
// expect: none
#define CORRECT 1
#include "other-queue-overtakes-the-unmap.c"

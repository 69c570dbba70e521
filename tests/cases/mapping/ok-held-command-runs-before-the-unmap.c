// Correct: the write is in another queue, and is let go after the unmap has finished.
// expect: none
#define CORRECT 1
#include "held-command-runs-before-the-unmap.c"

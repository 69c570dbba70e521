// Correct: it only retains and releases that queue.
// expect: none
// options: --strict-thread
#define CORRECT 1
#include "queue-shared-in-opencl-1-0.c"

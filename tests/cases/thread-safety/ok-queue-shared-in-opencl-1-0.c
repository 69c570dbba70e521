// Correct: it only retains and releases that queue.
// expect: none
// options: --strict-thread
// driver: pocl pocl7 intel (rusticl's clFinish keeps its queue locked)
#define CORRECT 1
#include "queue-shared-in-opencl-1-0.c"

// Correct: the first queue is finished before.
// expect: none
#define CORRECT 1
#include "download-overtakes-unmap.c"

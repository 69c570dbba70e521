// Correct: a kernel and the host fill the allocation through the buffers over it.
// expect: none
// needs: svm
#define CORRECT 1
#include "svm-half-filled-through-a-buffer.c"

// Correct: the first queue keeps to the first half.
// expect: none
// needs: svm
#define CORRECT 1
#include "buffer-over-svm.c"

// Correct: the SVM outlasts the buffer.
// expect: none
// needs: svm
#define CORRECT 1
#include "svm-freed-under-a-buffer.c"

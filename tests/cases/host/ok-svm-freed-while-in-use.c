// Correct: the queue is finished before.
// expect: none
// needs: svm
#define CORRECT 1
#include "svm-freed-while-in-use.c"

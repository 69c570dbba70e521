// Correct: it is mapped for each write.
// expect: none
// needs: svm
#define CORRECT 1
#include "coarse-svm-written-unmapped.c"

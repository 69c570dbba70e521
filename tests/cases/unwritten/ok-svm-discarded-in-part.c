// Correct: the kernel reads only bytes before the discarded part.
// expect: none
// needs: svm
#define CORRECT 1
#include "svm-discarded-in-part.c"

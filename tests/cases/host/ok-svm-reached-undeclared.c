// Correct: it is declared. A third allocation, which the kernel leaves alone, need not be.
// expect: none
// needs: svm
#define CORRECT 1
#include "svm-reached-undeclared.c"

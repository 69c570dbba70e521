// Correct: the download blocks.
// expect: none
#define CORRECT 1
#include "argument-from-download.c"

// Correct: the pixels beside them are read.
// expect: none
#define CORRECT 1
#include "image-copied-while-mapped.c"

// Correct: it is read through two arguments, and another image is written.
// expect: none
#define CORRECT 1
#include "image-is-source-and-target.c"

// Correct: the change is just past the pixels.
// expect: none
#define CORRECT 1
#include "image-source-changed.c"

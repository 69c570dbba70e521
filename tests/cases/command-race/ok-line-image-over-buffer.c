// Correct: the fill ends before the pixels.
// expect: none
// needs: images
#define CORRECT 1
#include "line-image-over-buffer.c"

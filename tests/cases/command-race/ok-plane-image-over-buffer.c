// Correct: the fill stays in the gap.
// expect: none
// needs: cl_khr_image2d_from_buffer
#define CORRECT 1
#include "plane-image-over-buffer.c"

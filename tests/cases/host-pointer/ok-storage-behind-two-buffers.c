// Correct: the parts only touch.
// expect: none
#define CORRECT 1
#include "storage-behind-two-buffers.c"

// Correct: the mapped buffer is the one that the kernel only reads.
// expect: none
#define CORRECT 1
#include "kernel-writes-what-is-mapped-for-reading.c"

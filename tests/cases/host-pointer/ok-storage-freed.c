// Correct: it is freed after the last use.
// expect: none
#define CORRECT 1
#include "storage-freed.c"

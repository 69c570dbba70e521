// Correct: a blocking read comes between the launch and the free.
// expect: none
#define CORRECT 1
#include "storage-freed-under-a-launch.c"

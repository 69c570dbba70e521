// Correct: the read waits for the write's event.
// expect: none
// options: --check-thread
#define CORRECT 1
#include "second-thread-uses-busy-buffer.c"

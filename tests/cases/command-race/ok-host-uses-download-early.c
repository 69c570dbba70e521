// Correct: the host waits for each download first.
// expect: none
#define CORRECT 1
#include "host-uses-download-early.c"

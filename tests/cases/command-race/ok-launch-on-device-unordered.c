// Correct: it waits for the event.
// expect: none
// options: --on device --engine-budget 0
#define CORRECT 1
#include "launch-on-device-unordered.c"

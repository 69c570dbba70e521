// Correct: the host waits for each map first.
// expect: none
// needs: svm images
#define CORRECT 1
#include "host-uses-maps-early.c"

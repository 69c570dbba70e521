// Correct: the second thread sets its argument when the first is done.
// expect: none
#define CORRECT 1
#include "arguments-interleaved.c"

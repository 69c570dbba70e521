// Correct: the map is large enough.
// expect: none
#define CORRECT 1
#include "transfer-overruns-the-map.c"

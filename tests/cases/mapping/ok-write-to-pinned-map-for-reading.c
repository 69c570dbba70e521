// Correct: the map allows writing.
// expect: none
#define CORRECT 1
#include "write-to-pinned-map-for-reading.c"

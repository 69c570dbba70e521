// Correct: the map allows writing.
// expect: none
#define CORRECT 1
#include "copy-into-a-map-for-reading.c"

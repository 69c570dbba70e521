// Correct: the painted row is the first that is not sampled.
// expect: none
// needs: images
#define CORRECT 1
#include "launches-share-an-image.c"

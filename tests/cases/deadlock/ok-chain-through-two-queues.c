// Correct: with no barrier, the out-of-order queue runs the fill at once.
// expect: none
#define CORRECT 1
#include "chain-through-two-queues.c"

// Correct: with no barrier, the out-of-order queue runs the fill at once.
// needs PoCL: NVIDIA's queues keep their order
// expect: none
#define CORRECT 1
#include "chain-through-two-queues.c"

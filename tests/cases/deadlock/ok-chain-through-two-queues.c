// Correct: with no barrier, the out-of-order queue runs the fill at once.
// driver: pocl pocl7 intel (NVIDIA's queues keep their order)
// expect: none
#define CORRECT 1
#include "chain-through-two-queues.c"

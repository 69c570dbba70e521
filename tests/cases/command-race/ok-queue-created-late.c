// Correct: the program finishes its queue first.
// expect: none
#define CORRECT 1
#include "queue-created-late.c"

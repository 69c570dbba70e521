// Correct: it sets the event first.
// expect: none
#define CORRECT 1
#include "event-set-after-the-wait.c"

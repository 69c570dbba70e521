// Correct: the download waits for the launch's event.
// expect: none
#define CORRECT 1
#include "queue-created-after-a-launch.c"

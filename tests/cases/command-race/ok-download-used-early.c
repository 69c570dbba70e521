// Correct: the download is blocking.
// expect: none
#define CORRECT 1
#include "download-used-early.c"

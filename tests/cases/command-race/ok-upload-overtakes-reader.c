// Correct: the upload goes to bytes that the launch leaves alone.
// expect: none
#define CORRECT 1
#include "upload-overtakes-reader.c"

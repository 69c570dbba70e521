// Correct: it is just as large as the limit.
// expect: none
// driver: pocl pocl7 intel (rusticl's limit is that of any buffer)
#define CORRECT 1
#include "constant-argument-too-large.c"

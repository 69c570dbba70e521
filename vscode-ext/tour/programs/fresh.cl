// No program builds this. It needs -I and -D, and has an error of its own.
#include "sizes.h"
kernel void fresh(global int *p) { p[N] = WIDE; }
constant int broken = ;

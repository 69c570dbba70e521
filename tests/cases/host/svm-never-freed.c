// Three allocations are made, and the handler for the exit is never registered.
// expect: leak
// needs: svm
// message: 3 SVM allocations (192 bytes) were created here and never released: svm#1, svm#2, svm#3
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "case.h"

static case_env e;
static void *blocks[3];

void free_blocks(void)
{
    for (int i = 0; i < 3; i++)
        clSVMFree(e.context, blocks[i]);
    case_close(&e, 0);
}

int main(void)
{
    e = case_open();
    for (int i = 0; i < 3; i++)
        blocks[i] = clSVMAlloc(e.context, CL_MEM_READ_WRITE, 64, 0); /* <-- here */
    return case_close(&e, 0);
}

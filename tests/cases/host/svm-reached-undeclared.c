// A kernel follows a pointer into an allocation that is neither an argument nor declared.
// expect: arg-mismatch
// needs: svm
// message: kernel follow reaches svm#2 through a stored pointer
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "scene.h"

int main(void)
{
    scene_open();
    case_build(&e,
               "typedef struct { global int *to; } link;\n"
               "kernel void follow(global link *start) { start->to[get_global_id(0)] = 1; }\n",
               "follow");
    void *start = clSVMAlloc(e.context, 0, sizeof(void *), 0), *target = clSVMAlloc(e.context, 0, BYTES, 0);
    void *unused = clSVMAlloc(e.context, 0, BYTES, 0);
    CHECK(clEnqueueSVMMemcpy(e.queue, CL_TRUE, start, &target, sizeof target, NO_EVENTS));
    CHECK(clSetKernelArgSVMPointer(e.kernel, 0, start));
    if (CORRECT)
        CHECK(clSetKernelExecInfo(e.kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof target, &target));
    LAUNCH(e.queue, NO_EVENTS); /* <-- here */
    CHECK(clFinish(e.queue));
    clSVMFree(e.context, start);
    clSVMFree(e.context, target);
    clSVMFree(e.context, unused);
    return scene_close(0);
}

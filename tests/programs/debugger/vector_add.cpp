// Adds two vectors of 100,000 floats through the C++ bindings, after one launch that lacks an argument.
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#ifdef THROWS
#define CL_HPP_ENABLE_EXCEPTIONS
#endif
#include <CL/opencl.hpp>
#include <cstdio>
#include <vector>

static const char *source = R"(
kernel void add(global const float *a, global const float *b, global float *sum)
{
    size_t i = get_global_id(0);
    sum[i] = a[i] + b[i];
}
)";

int main()
{
    const size_t count = 100000, bytes = count * sizeof(float);
    std::vector<float> a(count), b(count), sum(count);
    for (size_t i = 0; i < count; i++) {
        a[i] = i;
        b[i] = 2 * i;
    }
    cl::Context context(CL_DEVICE_TYPE_ALL);
    cl::CommandQueue queue(context);
    cl::Program program(context, source, true);
    cl::Kernel kernel(program, "add");
    cl::Buffer first(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bytes, a.data());
    cl::Buffer second(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bytes, b.data());
    cl::Buffer result(context, CL_MEM_WRITE_ONLY, bytes); // result made
    kernel.setArg(0, first);
    kernel.setArg(1, second);
    const cl::NDRange none, range(count);
    volatile int failures = 0;
    try {
        queue.enqueueNDRangeKernel(kernel, none, range, none); // fails
        failures = 1;                                          // after failure
    } catch (const std::exception &) {                         // catch
        failures = 1;                                          // caught
    }
    kernel.setArg(2, result);
    queue.enqueueNDRangeKernel(kernel, none, range, none); // launch
    queue.enqueueReadBuffer(result, CL_TRUE, 0, bytes, sum.data());
    size_t wrong = failures != 1; // done
    for (size_t i = 0; i < count; i++)
        wrong += sum[i] != 3.0f * i;
    std::printf("%zu wrong\n", wrong);
    return wrong != 0;
}

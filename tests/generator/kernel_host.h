// Launches a generated kernel, and prints a line for each of its results.
#include "host.h"

typedef struct {
    const char *source, *options, **labels;
    cl_uint seed, dimensions;
    size_t *offset, *global, *local, items, input_words, results;
    // Each work-item's value is printed too, if the program has an argument.
    int shows_values;
} launch;

static int run_kernel(const launch *l)
{
    open_program(l->source, l->options);
    cl_command_queue queue = MADE(clCreateCommandQueueWithProperties(context, device, NULL, &status));
    cl_kernel kernel = MADE(clCreateKernel(program, "generated", &status));

    size_t words = l->items * l->input_words, values = l->items * l->results;
    cl_uint in[words], counters[l->results];
    cl_ulong out[values];
    scramble(in, words, l->seed);
    scramble(counters, l->results, l->seed + 1);
    const cl_uint edges[] = {0, 1, 0xffffffff, 0x80000000, 0x7fffffff, 0x80, 0x7fff};
    for (size_t i = 0; i < words; i++)
        if (in[i] % 5 == 0)
            in[i] = edges[in[i] % 7];

    cl_mem buffers[] = {
        MADE(clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof in, in, &status)),
        MADE(clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof out, NULL, &status)),
        MADE(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof counters, counters, &status)),
        MADE(clCreateBuffer(context, CL_MEM_READ_WRITE, values * sizeof(cl_uint), NULL, &status)),
    };
    for (int i = 0; i < 4; i++)
        CHECK(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]));
    CHECK(clSetKernelArg(kernel, 4, l->items * sizeof(cl_ulong), NULL));
    CHECK(clSetKernelArg(kernel, 5, sizeof l->seed, &l->seed));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, l->dimensions, l->offset, l->global, l->local, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, buffers[1], CL_TRUE, 0, sizeof out, out, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, buffers[2], CL_TRUE, 0, sizeof counters, counters, 0, NULL, NULL));

    for (size_t result = 0; result < l->results; result++) {
        cl_ulong *row = out + result * l->items;
        printf("%s: first %lu, hash %lx, counter %x\n", l->labels[result], row[0],
               hash(row, l->items * sizeof *row), counters[result]);
        for (size_t item = 0; l->shows_values && item < l->items; item++)
            printf("    %s, item %zu: %#lx\n", l->labels[result], item, row[item]);
    }

    for (int i = 0; i < 4; i++)
        CHECK(clReleaseMemObject(buffers[i]));
    CHECK(clReleaseKernel(kernel));
    CHECK(clReleaseCommandQueue(queue));
    close_program();
    return 0;
}

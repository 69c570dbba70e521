// Correct kernels for OpenCL C 2.0 and later, and for doubles.
#include "case.h"

int sum_of(const int *values, int count) {
    int sum = 0;
    for (int i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

KERNEL(generic_pointers) {
    int own[2] = {ID, 1}, *any = ID % 2 ? (int *)in : own;
    scratch[ME] = ID;
    work_group_barrier(CLK_LOCAL_MEM_FENCE);
    out[ID] = sum_of(own, 2) + sum_of(in, n) + sum_of(scratch, 16) + any[1];
}

KERNEL(atomics_with_orders) {
    global atomic_int *cells = (global atomic_int *)data;
    int expected = ID % 2;
    atomic_fetch_add_explicit((global atomic_uint *)fresh, ID, memory_order_relaxed, memory_scope_device);
    bool is_swapped = atomic_compare_exchange_strong(&cells[ID], &expected, 7);
    out[ID] = is_swapped + 2 * expected + 4 * atomic_load(&cells[ID]);
}

KERNEL(doubles) {
    double2 parts = (double2)(ID / 3.0, 1e-310) * 0.1 + (float)ID;
    out[ID] = as_int2(sqrt(parts.x)).x ^ (int)(parts > 9).x;
    if (ID == 5)
        printf("%s \"%d\" %.3f %v2d\n", "text", ID, parts.x, (int2)(ID, -1));
}

// Kernels whose faults lie in functions that several lines call.
#include "case.h"

int small(global int *from, int at) { return from[at]; }

int branching(global int *from, int at) {
    if (at < 0)
        return 0;
    return from[at];
}

int nested(global int *from, int at) {
    int good = at > 0 ? branching(from, 0) : 0;
    return good + branching(from, at);
}

int looping(global int *from, global int *places, int shift, int n) {
    int sum = 0;
    for (int k = 0; k < n; k++)
        sum += from[places[k] + shift];
    return sum;
}

void deciding(int *from, global int *to) {
    if (*from > 0)
        to[ID] = 1;
}

KERNEL(inlined_twice) {
    int sum = small(in, ID);
    sum += small(in, ID + EITHER(1, 0));
    out[ID] = sum + small(data, ID + EITHER(2, 0));
}

KERNEL(called_on_three_ways) {
    int sum = branching(in, ID);
    sum += nested(data, ID + EITHER(1, 0));
    sum += nested(in, ID);
    sum += nested(in, ID + EITHER(1, 0));
    out[ID] = sum + branching(data, ID + EITHER(1, 0));
}

KERNEL(kept_until_the_end) {
    int sum = looping(data, in, 0, n);
    out[ID] = sum + looping(data, in, EITHER(1, 0), n);
}

KERNEL(unwritten_for_one_caller) {
    int values[2];
    values[0] = n;
    deciding(values, out);
    deciding(values + EITHER(1, 0), out);
}

KERNEL(calling_a_kernel) {
    inlined_twice(in, data, fresh, out, scratch, n);
}

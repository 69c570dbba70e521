// Formats that are invalid, or do not fit their arguments.
#include "case.h"

#define SHOW(...) if (ID == 0) printf(__VA_ARGS__)

// expect: `%v4d` has a vector specifier and no length modifier
KERNEL(no_length_modifier) {
    SHOW(EITHER("%v4d\n", "%v4hld\n"), (int4)(n)); // <-- here
}

// expect: `%d` does not fit argument 3, which is a 64-bit integer
KERNEL(size_as_int) {
    SHOW(EITHER("%d%% %d\n", "%d%% %lu\n"), n, get_global_id(0)); // <-- here
}

// expect: `%5.2f` does not fit argument 2, which is a 32-bit integer
KERNEL(int_as_float) {
    SHOW("%5.2f %lf\n", EITHER(n, 0.5f * n), 1.0f); // <-- here
}

// expect: which is a vector of 2 integers of 32 bits
KERNEL(small_vector_of_another_type) {
    SHOW(EITHER("%v2hlf\n", "%#v2hlx %v3hhd %v2hlf\n"), (int2)(n), (char3)(1), (float2)(2)); // <-- here
}

// expect: which is a vector of 16 integers of 64 bits
KERNEL(wide_vector_of_another_width) {
    SHOW(EITHER("%v8ld\n", "%v16ld %v3hlg\n"), (long16)(n), (float3)(1)); // <-- here
}

// expect: `%c` has no argument: only 1 value follows the format
KERNEL(too_few_arguments) {
    SHOW(EITHER("%hhd %c\n", "none\n"), (char)n); // <-- here
}

// expect: `%zu` has the length modifier z, which OpenCL C lacks
KERNEL(modifier_of_c) {
    SHOW(EITHER("%zu\n", "%lu\n"), get_global_id(0)); // <-- here
}

// expect: `%s` does not fit argument 2, which is a pointer, and no string literal
KERNEL(string_in_a_buffer) {
    SHOW("%s %p\n", EITHER((global char *)in, n ? "yes" : "no"), in); // <-- here
}

// expect: `%\n` is no conversion of OpenCL C
KERNEL(lone_percent_sign) {
    SHOW(EITHER("%d%\n", "%d%%\n"), n); // <-- here
}

// expect: `%*d` has a `*`
KERNEL(only_where_it_runs) {
    if (n == EITHER(64, 0))
        SHOW("%*d\n", 4, n); // <-- here
}

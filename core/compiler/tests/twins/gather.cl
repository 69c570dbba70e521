// The guard of `columns` goes before the loop. That of `in` stays, and keeps its fault until the end.
kernel void work(global float *out, global const float *in, global const int *columns, int n) {
    float sum = 0;
    #pragma unroll 4
    for (int k = 0; k < n; k++)
        sum += in[columns[k]];
    out[get_global_id(0)] = sum;
}

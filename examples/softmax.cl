// Turns each row of scores into probabilities. One of these kernels has a bug: see docs/walkthrough.md.
kernel void sharpen(global float *scores, float temperature)
{
    scores[get_global_id(0)] /= temperature;
}

// One work-group for each row.
kernel void softmax(global const float *scores, global float *chances, local float *sums)
{
    int i = get_global_id(0);
    int lane = get_local_id(0);
    float weight = exp(scores[i]);
    sums[lane] = weight;
    for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < step)
            sums[lane] += sums[lane + step];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    chances[i] = weight / sums[0];
}

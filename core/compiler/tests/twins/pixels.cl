// Only the read through a sampler with an addressing mode needs no guard.
constant sampler_t CLAMPED = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;

kernel void work(read_only image2d_t in, write_only image2d_t out, sampler_t given) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(out, at, read_imagef(in, CLAMPED, at - 1) + read_imagef(in, given, at).zyxw);
}

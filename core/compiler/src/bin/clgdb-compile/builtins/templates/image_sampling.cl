// Reads of an image through a sampler: addressing modes and filters.

// A sampler is the bits of its CLK_ constants, in place of a pointer.
extern constant void *__translate_sampler_initializer(int bits) { return (constant void *)(ulong)bits; }

#define IS_NORMALIZED(sampler) (sampler & 1)
#define IS_LINEAR(sampler) (sampler & 0x20)
#define ADDRESSING(sampler) (sampler & 0xe)
#define ADDRESS_NONE 0
#define ADDRESS_CLAMP 4
#define ADDRESS_REPEAT 6
#define ADDRESS_MIRRORED_REPEAT 8

// A coordinate in pixels.
static float unnormalized(uint sampler, float at, int size) {
    if (!IS_NORMALIZED(sampler))
        return at;
    if (ADDRESSING(sampler) == ADDRESS_REPEAT)
        at -= __builtin_floorf(at);
    else if (ADDRESSING(sampler) == ADDRESS_MIRRORED_REPEAT)
        at = __builtin_fabsf(at - 2 * __builtin_rintf(0.5f * at));
    return at * size;
}

// Far outside any image, but safe to add to. NaN becomes the lower end.
static int floor_index(float at) { return __builtin_fminf(__builtin_fmaxf(__builtin_floorf(at), -0x1p30f), 0x1p30f); }

// The pixel at an index that may be outside. Only the border's stays outside.
static int addressed(uint sampler, int index, int size) {
    if (ADDRESSING(sampler) == ADDRESS_CLAMP)
        return index;
    if (ADDRESSING(sampler) == ADDRESS_REPEAT)
        index += pick_int(index < 0, size, pick_int(index >= size, -size, 0));
    return clamped_int(index, 0, size - 1);
}

static uint4 read_addressed(Image image, uint sampler, int3 at) {
    FOR_LANES(axis, 3) at[axis] = addressed(sampler, at[axis], EXTENT(image, axis));
    return is_inside(image, at) ? read_inside(image, at) : (uint4)(0, 0, 0, BORDER_ALPHA(image));
}

// The weighted sum of the pixels from `low` to one further along each axis. Those with no weight are not read.
static uint4 read_linear(Image image, uint sampler, int dimensions, int3 low, float3 fraction) {
    float4 sum = 0;
    #pragma nounroll
    for (int corner = 0; corner < 1 << dimensions; corner++) {
        int3 step = (int3)corner >> (int3)(0, 1, 2) & 1;
        float weight = 1;
        FOR_LANES(axis, 3) weight *= pick_float(step[axis], fraction[axis], 1 - fraction[axis]);
        if (weight != 0)
            sum += weight * __builtin_astype(read_addressed(image, sampler, low + step), float4);
    }
    return __builtin_astype(sum, uint4);
}

// With no addressing mode, the kernel promises that its coordinates are inside.
static bool breaks_promise(Image image, uint sampler, int3 at) {
    if (ADDRESSING(sampler) != ADDRESS_NONE || is_inside(image, at))
        return false;
    __clgdb_image_out_of_range(image, at.x, at.y, at.z, false);
    return true;
}

static uint4 sample_int(Image image, uint sampler, int dimensions, bool is_array, int3 at) {
    at = clamp_layer(image, dimensions, is_array, at);
    return breaks_promise(image, sampler, at) ? 0 : read_addressed(image, sampler, at);
}

static uint4 sample_float(Image image, uint sampler, int dimensions, bool is_array, float3 at) {
    int3 nearest = 0;
    if (is_array)
        nearest[dimensions] = floor_index(__builtin_rintf(at[dimensions]));
    nearest = clamp_layer(image, dimensions, is_array, nearest);
    int3 low = nearest;
    float3 fraction = 0;
    FOR_LANES(axis, 3) if (axis < dimensions) {
        float pixels = unnormalized(sampler, at[axis], EXTENT(image, axis));
        nearest[axis] = floor_index(pixels);
        low[axis] = floor_index(pixels - 0.5f);
        fraction[axis] = __builtin_fmaxf(pixels - 0.5f - __builtin_floorf(pixels - 0.5f), 0);
    }
    if (breaks_promise(image, sampler, nearest))
        return 0;
    if (IS_LINEAR(sampler))
        return read_linear(image, sampler, dimensions, low, fraction);
    return read_addressed(image, sampler, nearest);
}

#define SAMPLE(sample, image, sampler, dimensions, is_array, at) \
    sample(IMAGE(image), __builtin_astype(sampler, ulong), dimensions, is_array, at)

$C4 read_image(Image image, sampler_t sampler, Any at) {
    return from_words_$C(SAMPLE(sample_$S, image, sampler, $dimensions, $isArray, place_$T(at)));
}

float read_image(DepthImage image, sampler_t sampler, Any at) {
    return from_bits_float(SAMPLE(sample_$S, image, sampler, $dimensions, $isArray, place_$T(at)).x);
}

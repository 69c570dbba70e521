// Image queries, and reads and writes of single pixels. A pixel is moved with an ordinary access, which the
// checks see; host functions convert it.

// The words of an `ImageDescriptor`.
#define EXTENT(image, axis) (int)__clgdb_image_word(image, 1 + (axis))
#define PITCH(image, axis) __clgdb_image_word(image, 3 + (axis))
#define PIXEL_SIZE(image) __clgdb_image_word(image, 6)
#define CHANNEL_ORDER(image) __clgdb_image_word(image, 7)
#define CHANNEL_TYPE(image) __clgdb_image_word(image, 8)
#define STORED_COMPONENTS(image) __clgdb_image_word(image, 9)
#define BORDER_ALPHA(image) __clgdb_image_word(image, 10)

#define IMAGE(argument) __builtin_astype(argument, Image)

int get_image_width(AnyImage image) { return EXTENT(IMAGE(image), 0); }
int get_image_height(AnyImage image) { return EXTENT(IMAGE(image), 1); }
int get_image_depth(AnyImage image) { return EXTENT(IMAGE(image), 2); }
ulong get_image_array_size(AnyImage image) { return EXTENT(IMAGE(image), $dimensions); }
int get_image_channel_order(AnyImage image) { return CHANNEL_ORDER(IMAGE(image)); }
int get_image_channel_data_type(AnyImage image) { return CHANNEL_TYPE(IMAGE(image)); }

int$axes get_image_dim(AnyImage image) {
    #if $dimensions == 3
        return (int4)(EXTENT(IMAGE(image), 0), EXTENT(IMAGE(image), 1), EXTENT(IMAGE(image), 2), 0);
    #else
        return (int2)(EXTENT(IMAGE(image), 0), EXTENT(IMAGE(image), 1));
    #endif
}

// A coordinate with the three axes of the extent. The fourth lane, which means nothing, is left behind.
static $S3 place_$T($T at) {
    #if $LANES == 1
        return ($S3)(at, 0, 0);
    #elif $LANES == 2
        return ($S3)(at, 0);
    #else
        return at.xyz;
    #endif
}

static bool is_inside(Image image, int3 at) {
    return ((uint)at.x < EXTENT(image, 0)) & ((uint)at.y < EXTENT(image, 1)) & ((uint)at.z < EXTENT(image, 2));
}

static global uchar *pixel_address(Image image, int3 at) {
    return __clgdb_image_data(image) + (at.x * PIXEL_SIZE(image) + at.y * PITCH(image, 1) + at.z * PITCH(image, 2));
}

// The application's memory may hold the pixels at any address.
#define PIXEL(Bits, address) AT(Bits, global, address, 1)

static ulong2 load_pixel(global uchar *address, ulong size) {
    switch (size) {
    case 2: return (ulong2)(PIXEL(ushort, address), 0);
    case 4: return (ulong2)(PIXEL(uint, address), 0);
    case 8: return (ulong2)(PIXEL(ulong, address), 0);
    case 16: return PIXEL(ulong2, address);
    }
    __uint128_t bits = 0;
    for (ulong i = 0; i < size; i++)
        bits |= (__uint128_t)address[i] << 8 * i;
    return __builtin_astype(bits, ulong2);
}

static void store_pixel(global uchar *address, ulong size, ulong2 bits) {
    switch (size) {
    case 2: PIXEL(ushort, address) = bits.x; return;
    case 4: PIXEL(uint, address) = bits.x; return;
    case 8: PIXEL(ulong, address) = bits.x; return;
    case 16: PIXEL(ulong2, address) = bits; return;
    }
    for (ulong i = 0; i < size; i++)
        address[i] = __builtin_astype(bits, __uint128_t) >> 8 * i;
}

// Sixteen bytes, as a host function returns them.
typedef struct { ulong low, high; } Quad;

// A colour is four words, each of which holds a float, an int or a uint, as the image's channel type requires.
static uint4 read_inside(Image image, int3 at) {
    ulong2 bits = load_pixel(pixel_address(image, at), PIXEL_SIZE(image));
    Quad color = clgdb_host_decode_pixel(CHANNEL_ORDER(image), CHANNEL_TYPE(image), bits.x, bits.y);
    return __builtin_astype((ulong2)(color.low, color.high), uint4);
}

static uint4 read_pixel(Image image, int3 at) {
    if (is_inside(image, at))
        return read_inside(image, at);
    __clgdb_image_out_of_range(image, at.x, at.y, at.z, false);
    return 0;
}

static void write_pixel(Image image, int3 at, uint4 color) {
    if (!is_inside(image, at))
        return __clgdb_image_out_of_range(image, at.x, at.y, at.z, true);
    // Components that the format lacks need not be initialised.
    FOR_LANES(lane, 4) color[lane] = pick_uint(STORED_COMPONENTS(image) >> lane & 1, color[lane], 0);
    ulong2 halves = __builtin_astype(color, ulong2);
    Quad bits = clgdb_host_encode_pixel(CHANNEL_ORDER(image), CHANNEL_TYPE(image), halves.x, halves.y);
    store_pixel(pixel_address(image, at), PIXEL_SIZE(image), (ulong2)(bits.low, bits.high));
}

// Between a colour's words and the vectors of read_imagef and its kin, whose scalar is `$C`.
static $T4 from_words_$T(uint4 color) { return __builtin_convertvector(__builtin_astype(color, $F4), $T4); }
static uint4 to_words_$T($T4 color) { return __builtin_astype(__builtin_convertvector(color, $F4), uint4); }

// An array's index is clamped, even in a read that has no sampler.
static int3 clamp_layer(Image image, int dimensions, bool is_array, int3 at) {
    if (is_array)
        at[dimensions] = clamped_int(at[dimensions], 0, EXTENT(image, dimensions) - 1);
    return at;
}

$C4 read_image(Image image, Integer at) {
    return from_words_$C(read_pixel(IMAGE(image), clamp_layer(IMAGE(image), $dimensions, $isArray, place_$T(at))));
}

float read_image(DepthImage image, Integer at) {
    return from_bits_float(read_pixel(IMAGE(image), clamp_layer(IMAGE(image), $dimensions, $isArray, place_$T(at))).x);
}

void write_image(Image image, Integer at, Any4 color) { write_pixel(IMAGE(image), place_$T(at), to_words_$C(color)); }
void write_image(DepthImage image, Integer at, float depth) { write_pixel(IMAGE(image), place_$T(at), bits_float(depth)); }

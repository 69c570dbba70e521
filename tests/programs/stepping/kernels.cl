// Kernels to step through. Tests find a line by the label in its comment.
#define SCALE 2

typedef struct {
    int offset;
    float4 weights;
} Params;

float4 weigh(float4 value, float4 weights)
{
    float4 weighed = value * weights;                   // @weigh
    return weighed;                                     // @weigh-return
}

kernel void ramp(global int *out, global const int *in)
{
    int id = get_global_id(0);                          // @ramp
    int sum = in[id];                                   // @ramp-load
                                                        // @ramp-blank
    for (int i = 0; i < 3; i++)                         // @ramp-for
        sum += id * SCALE;                              // @ramp-add
    if (id % 200 == 199)                                // @ramp-if
        sum = -sum;                                     // @ramp-rare
    out[id] = sum;                                      // @ramp-store
}                                                       // @ramp-end

kernel void reduce(global int *out, global const int *in, local int *scratch)
{
    local int first[1];
    int me = get_local_id(0);                           // @reduce
    scratch[me] = in[get_global_id(0)];                 // @reduce-load
    if (me == 0)
        first[0] = scratch[0];
    barrier(CLK_LOCAL_MEM_FENCE);                       // @reduce-barrier
    int reach = get_local_size(0) / 2;                  // @reduce-after
    for (; reach > 0; reach /= 2) {
        if (me < reach)                                 // @reduce-if
            scratch[me] += scratch[me + reach];         // @reduce-add
        barrier(CLK_LOCAL_MEM_FENCE);                   // @reduce-loop-barrier
    }
    out[get_global_id(0)] = scratch[0] - first[0];      // @reduce-store
}

kernel void shade(global int *out, global const int *in, Params params, uchar4 tint)
{
    int x = get_global_id(0) - get_global_offset(0);    // @shade
    int y = get_global_id(1) - get_global_offset(1);
    int z = get_global_id(2) - get_global_offset(2);
    int at = x + get_global_size(0) * (y + get_global_size(1) * z);
    float4 colour = convert_float4(tint);               // @shade-convert
    colour = weigh(colour, params.weights);             // @shade-call
    float root = sqrt(colour.x - in[at]);               // @shade-root
    out[at] = params.offset + colour.w + isnan(root);   // @shade-store
}

kernel void chatty(global int *out, global const int *in)
{
    int id = get_global_id(0);                          // @chatty
    printf("hello from %d\n", id);                      // @chatty-print
    out[id] = atomic_inc(out + get_global_size(0));     // @chatty-count
    out[id] += 10;                                      // @chatty-last
}

kernel void overrun(global int *out, global const int *in)
{
    int id = get_global_id(0);
    for (int turn = 0; turn < 4; turn++) {
        int at = id == 70 && turn == 2 ? 100000 : id;
        out[at] = turn;                                 // @overrun
    }
}

kernel void spin(global int *out, global const int *in)
{
    int id = get_global_id(0);
    int waits = id == 70;
    if (waits)
        printf("spinning\n");
    while (waits) out[id]++;                            // @spin
}

int4 ints(int x) { return (int4)(x, x + 1, x + 2, x + 3); }
int2 pair(int x) { return (int2)(x, -x); }
float8 wide(float x) { return (float8)(x, 1, 2, 3, 4, 5, 6, 7); }

kernel void vectors(global int *out, global const int *in)
{
    int id = get_global_id(0);
    out[id] = ints(5).w + pair(6).y + wide(8).s7;
}

// Optimised, its loop is a formula.
kernel void count(global int *out, global const int *in)
{
    int id = get_global_id(0);
    int sum = id;
    for (int i = 0; i < 20000; i++)
        sum += i;
    out[id] = sum;                                      // @count-store
}

kernel void pieces(global int *out, global const int *in)
{
    int id = get_global_id(0);
    if (id != 1)
        out[id] = id > 2 && in[id] < 900 ? pair(id).y : in[id] / (id + 1); // @pieces-others
}

kernel void two_tiles(global int *out, global const int *in)
{
    local int left[16], right[16];
    int me = get_local_id(0);
    left[me] = me;                                      // @two-tiles-left
    right[me] = -me;
    int sum = left[me ^ 1];
    sum += right[me ^ 1];
    out[get_global_id(0)] = sum;
}

kernel void half_a_tile(global int *out, global const int *in)
{
    local int tile[16];
    int me = get_local_id(0), id = get_global_id(0);
    out[id] += 1;
    if (id < 24)
        tile[me] = me;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[id] += tile[me];                                // @half-a-tile
}

int after_a_barrier(int value)
{
    barrier(CLK_LOCAL_MEM_FENCE);                       // @two-calls-barrier
    return value;
}

kernel void two_calls(global int *out, global const int *in)
{
    int id = get_global_id(0);
    if (id < 20)
        out[id] = after_a_barrier(id);                  // @two-calls-first
    else
        out[id] = after_a_barrier(0);
}

int second_of(const int *values)
{
    return values[1];
}

kernel void private_pairs(global int *out, global const int *in)
{
    int id = get_global_id(0), pair[2] = {id, 7}, other[2] = {id, 8};
    out[id] = second_of(pair) + other[id % 2];          // @private-pairs
}

kernel void early_read(global int *out, global const int *in, global int *shared)
{
    local int tile[16];
    int me = get_local_id(0);
    tile[me] = me;                                      // @early-read-write
    out[get_global_id(0)] = 2 * tile[me ^ 1];           // @early-read
}

void put(global int *place, int value)
{
    *place = value;
}

int twice(int value)
{
    return 2 * value;                                   // @twice
}

float halve(float value)
{
    return value / 2;                                   // @halve
}

kernel void by_hand(global int *out, global const int *in)
{
    int id = get_global_id(0), x = in[id], y = -1, *chosen = &x;
    put(out + id, 1);                                   // @by-hand
    x += 10;                                            // @by-hand-10
    x += 100;                                           // @by-hand-100
    out[id] = twice(x);                                 // @by-hand-twice
    float part = halve(x);
    out[id] += 1000;                                    // @by-hand-1000
    out[id] += 2000;                                    // @by-hand-2000
}

// Twice, each group waits for all the others.
kernel void two_meetings(global int *out, global const int *in)
{
    global int *arrived = out + get_global_size(0);     // @two-meetings
    for (int round = 1; round <= 2; round++) {
        atomic_inc(arrived);
        while (atomic_or(arrived, 0) < round * get_global_size(0))
            continue;
    }
    out[get_global_id(0)] = 1;
}

// Macros and built-ins in a debugger's own expressions. Tests find a line by the label in its comment.
#define STEP 3
#define AT(i) out[(i) % 8]
#define SPREAD(x) (float2)(x, 2 * (x))
#define LONGEST length(v)
#define INSIDE(i) ((i) > 0 && (i) < 8)
#define WIDTH 1

constant int squares[] = {0, 1, 4, 9};

int square(int count)
{
    return squares[count % 4] * WIDTH;                  // @square
}

#undef WIDTH
#define WIDTH 2
#define count 99

#pragma push_macro("SIDE")
#define SIDE 2
#pragma pop_macro("SIDE")

enum { SIDE = 1, LIMIT = 1 };

kernel void measure(global int *out, global const uchar *bytes)
{
    local float4 tile[32][32];
    enum { LIMIT = 5 };
    uchar text[300] = {7, 200};
    int id = get_global_id(0);
    float4 v = (float4)(3, 4, 0, 0) * id;
    tile[0][id] = v;
    for (int turn = 0; turn < 6; turn++)
        AT(id) = turn * WIDTH;                          // @turn
    out[id] += square(id) + text[0];                    // @call
    out[id] += 100;                                     // @last
}

// It divides by masses of zero, and lacks a test for the buffer's end.
typedef struct {
    float2 at;
    float mass;
    ulong tag;
} particle;

kernel void drift(global particle *all)
{
    global particle *own = all + get_global_id(0);
    float pull = own->at.x / own->mass;
    own->at.x += pull;
}

// For a .sim file: work-items that take different ways.
int twice(int n)
{
    return 2 * n; // helper
}

kernel void branches(global int *out)
{
    int id = get_local_id(0); // id
    int sum = 0;
    for (int turn = 0; turn < id; turn++)
        sum += twice(turn); // add
    if (id % 2) {
        int2 pair = (int2)(id, sum); // odd
        int sum = 100; // shadow
        pair.x += sum;
    }
    if (id == 7)
        sum = 0; // rare
    out[get_global_id(0)] = sum; // store
}

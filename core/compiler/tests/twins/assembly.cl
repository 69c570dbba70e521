// A function that takes a pointer, a constant table whose index is known to be good, and inline PTX.
constant uint SHIFTS[4] = {7, 12, 17, 22};

void mix(uint *state, uint word) {
    if (word != 0)
        asm("shf.l.wrap.b32 %0, %1, %1, %2;" : "=r"(state[1]) : "r"(state[0]), "r"(SHIFTS[word & 3]));
}

kernel void work(global uint *words) {
    uint state[2] = {1, 0};
    mix(state, words[get_global_id(0)]);
    words[get_global_id(0)] = state[1];
}

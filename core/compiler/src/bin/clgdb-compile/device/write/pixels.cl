// The maps of images. A map's start is the number of bytes in a pixel.

// The pixels along one axis that a read at these places takes. The border is -1.
CLGDB_HOT int2 clgdb_addressed(int2 at, int extent, uint modes) {
    int2 outside = (at < 0) | (at >= extent);
    if ((modes & CLGDB_REPEATING) && !(modes & CLGDB_MIRRORED))
        at = (clamp(at, -1, extent) + extent) % extent;
    return clamp(at, 0, extent - 1) | (modes & CLGDB_BORDERED ? outside : (int2)0);
}

CLGDB_HOT int2 clgdb_sampled(float at, int extent, uint modes) {
    if (modes & CLGDB_MIRRORED)
        at = fabs(at - 2.0f * rint(0.5f * at));
    else if (modes & CLGDB_REPEATING)
        at -= floor(at);
    at = (modes & CLGDB_NORMALIZED ? at * extent : at) - (modes & CLGDB_LINEAR ? 0.5f : 0.0f);
    int first = convert_int_sat_rtn(at);
    return clgdb_addressed((int2)(first, modes & CLGDB_LINEAR ? convert_int_sat_rtp(at) : first), extent, modes);
}

// The index of the pixel at one of a box's eight corners, or -1 for the border and for a corner that repeats another.
CLGDB_HOT long clgdb_corner(int corner, int2 x, int2 y, int2 z, int2 size) {
    int3 at = (int3)(corner & 1 ? x.y : x.x, corner & 2 ? y.y : y.x, corner & 4 ? z.y : z.x);
    bool is_repeat = (corner & 1 && x.x == x.y) || (corner & 2 && y.x == y.y) || (corner & 4 && z.x == z.y);
    return is_repeat || (at.x | at.y | at.z) < 0 ? -1 : ((long)at.z * size.y + at.y) * size.x + at.x;
}

// The offset of an unwritten pixel in the box, or -1.
CLGDB_COLD long clgdb_find_gap(volatile global uint *map, uint bytes, int2 x, int2 y, int2 z, int2 size) {
    for (int corner = 0; corner < 8; corner++) {
        long pixel = clgdb_corner(corner, x, y, z, size);
        if (pixel >= 0 && clgdb_test_map(map, pixel * bytes, 1, 1))
            return pixel * bytes;
    }
    return -1;
}

CLGDB_COLD bool clgdb_touch_pixels(volatile global uint *bitmap, int2 x, int2 y, int2 z, int2 size) {
    for (int corner = 0; corner < 8; corner++) {
        long pixel = clgdb_corner(corner, x, y, z, size);
        if (pixel >= 0)
            clgdb_set_map(bitmap, pixel, 1, 1);
    }
    return true;
}

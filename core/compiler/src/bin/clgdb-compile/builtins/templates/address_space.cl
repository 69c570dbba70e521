// The functions that tell where a generic pointer points. clang calls the first three for to_global and its kin.

extern global void *__to_global(generic void *p) {
    return __clgdb_address_space(p) == GLOBAL_SPACE ? (global void *)p : 0;
}

extern local void *__to_local(generic void *p) {
    return __clgdb_address_space(p) == LOCAL_SPACE ? (local void *)p : 0;
}

extern private void *__to_private(generic void *p) {
    return __clgdb_address_space(p) == PRIVATE_SPACE ? (private void *)p : 0;
}

uint get_fence(void *p) { return __clgdb_address_space(p) == LOCAL_SPACE ? LOCAL_FENCE : GLOBAL_FENCE; }

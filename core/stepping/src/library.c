// Linked into each steppable library: what its markers refer to, and the work-item functions for the
// debugger's expressions, such as `print get_global_id(0)`. Kernels call other copies of these.

typedef __SIZE_TYPE__ size_t;

#pragma GCC visibility push(protected)
void (*clgdb_probe)(void);
void (*clgdb_on_return)(void);
size_t (*clgdb_query)(unsigned what, unsigned dimension);
char clgdb_returned[128];

// The numbers are those of `Query` in queries.rs.
size_t get_global_id(unsigned dimension) { return clgdb_query(0, dimension); }
size_t get_local_id(unsigned dimension) { return clgdb_query(1, dimension); }
size_t get_group_id(unsigned dimension) { return clgdb_query(2, dimension); }
size_t get_global_size(unsigned dimension) { return clgdb_query(3, dimension); }
size_t get_local_size(unsigned dimension) { return clgdb_query(4, dimension); }
size_t get_num_groups(unsigned dimension) { return clgdb_query(5, dimension); }
size_t get_global_offset(unsigned dimension) { return clgdb_query(6, dimension); }
unsigned get_work_dim(void) { return clgdb_query(7, 0); }
size_t get_local_linear_id(void) { return clgdb_query(8, 0); }
size_t get_global_linear_id(void) { return clgdb_query(9, 0); }
unsigned get_sub_group_id(void) { return clgdb_query(10, 0); }
unsigned get_sub_group_local_id(void) { return clgdb_query(11, 0); }
#pragma GCC visibility pop

// What the built-in functions ask of the engine's runtime.

extern ulong get_local_linear_id(void) __asm__("_Z19get_local_linear_idv");
extern ulong get_local_size(uint axis) __asm__("_Z14get_local_sizej");
extern uint get_sub_group_local_id(void) __asm__("_Z22get_sub_group_local_idv");
extern uint get_sub_group_size(void) __asm__("_Z18get_sub_group_sizev");
extern uint get_max_sub_group_size(void) __asm__("_Z22get_max_sub_group_sizev");

#define LOCAL_FENCE 1
#define GLOBAL_FENCE 2

// Waits for the whole work-group or sub-group, and orders no memory.
extern void __clgdb_sync(uint scope);
#define WORK_GROUP 0
#define SUB_GROUP 1

// Gives the next atomic operation's order and scope. The compiler notes them, and drops the call.
extern void __clgdb_order(uint order, uint failure, uint scope);
extern void __clgdb_fence(uint flags, uint order, uint scope, uint is_legacy);

// The group's scratch space: two slots for each work-item.
extern ulong __clgdb_slot_get(uint slot);
extern void __clgdb_slot_set(uint slot, ulong value);

// Every work-item announces a copy and a wait, so that the runtime sees those that diverge or are missing.
extern ulong __clgdb_async_copy(ulong to, ulong from, ulong count, ulong stride, ulong event);
extern void __clgdb_async_wait(ulong event);
// The accesses between these two are the latest copy's, and no work-item's.
extern void __clgdb_async_begin(void);
extern void __clgdb_async_end(ulong element_size);

extern uint __clgdb_address_space(generic void *address);
#define PRIVATE_SPACE 0
#define GLOBAL_SPACE 1
#define LOCAL_SPACE 3

// An image argument points to an `ImageDescriptor`, which these read unchecked.
typedef global struct ImageDescriptor *Image;
extern ulong __clgdb_image_word(Image image, uint index);
extern global uchar *__clgdb_image_data(Image image);
extern void __clgdb_image_out_of_range(Image image, int x, int y, int z, int is_write);

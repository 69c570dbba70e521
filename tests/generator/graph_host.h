// The kernels and helpers of generated command graphs. Sizes and offsets count 32-bit words.
#include "host.h"
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <unistd.h>

#define WORD sizeof(cl_uint)
#define XYZ(...) ((size_t[3]){__VA_ARGS__})

static const char *source =
    "#define I get_global_id(0)\n"
    "kernel void assign(global uint *to, global const uint *from, uint salt) { to[I] = from[I] ^ salt; }\n"
    // Its exact float has the device run it after the engine.
    "kernel void combine(global uint *to, global const uint *from, uint salt)\n"
    "{ to[I] = to[I] * 31 + from[I] + salt + (uint)(salt % 8 * 0.5f); }\n"
    "kernel void tally(global uint *to, global const uint *from, uint salt)\n"
    "{ atomic_add(&to[from[I] % 8], salt); }\n"
    "kernel void reverse(global uint *to, global const uint *from, uint salt)\n"
    "{\n"
    "    local uint tile[16];\n"
    "    tile[get_local_id(0)] = from[I] + salt;\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    to[I] = tile[15 - get_local_id(0)];\n"
    "}\n"
#ifdef HAS_IMAGES
    "kernel void paint(write_only image2d_t to, global const uint *from, uint salt)\n"
    "{ write_imageui(to, (int2)(I % 16, I / 16), convert_uint4(as_uchar4(from[I] + salt))); }\n"
    "constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;\n"
    "kernel void sample(global uint *to, read_only image2d_t from, uint salt)\n"
    "{ to[I] = as_uint(convert_uchar4(read_imageui(from, nearest, (int2)(I % 16 + 1, I / 16)))) + salt; }\n"
#endif
    ;

// Host memory that lasts to the end, and starts `skew` words after a page does.
static cl_uint *host_words(size_t count, size_t skew, uint64_t seed)
{
    void *page;
    CHECK(posix_memalign(&page, 4096, (count + skew) * WORD));
    return scramble((cl_uint *)page + skew, count, seed);
}

static cl_command_queue make_queue(cl_queue_properties properties)
{
    cl_queue_properties list[] = {CL_QUEUE_PROPERTIES, properties, 0};
    return MADE(clCreateCommandQueueWithProperties(context, device, list, &status));
}

static cl_mem make_sub_buffer(cl_mem parent, size_t start, size_t count)
{
    cl_buffer_region region = {start * WORD, count * WORD};
    return MADE(clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status));
}

// A pixel is one word.
static cl_mem make_image(cl_mem_flags flags, size_t width, size_t height, size_t pitch, void *pixels)
{
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, width, height, .image_row_pitch = pixels ? pitch * WORD : 0};
    return MADE(clCreateImage(context, flags, &format, &shape, pixels, &status));
}

static void show_words(const char *name, const cl_uint *words, size_t count)
{
    printf("%s: first %x, hash %lx\n", name, words[0], hash(words, count * WORD));
}

static void show_memory(const char *name, cl_mem memory)
{
    cl_mem_flags flags;
    size_t size, offset;
    CHECK(clGetMemObjectInfo(memory, CL_MEM_FLAGS, sizeof flags, &flags, NULL));
    CHECK(clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof size, &size, NULL));
    CHECK(clGetMemObjectInfo(memory, CL_MEM_OFFSET, sizeof offset, &offset, NULL));
    printf("%s: flags %lx, size %zu, offset %zu\n", name, flags, size, offset);
}

// For a command that is complete, or that cannot start yet.
static void show_event(const char *name, cl_event event, cl_command_queue queue)
{
    cl_int state;
    cl_command_type type;
    cl_command_queue owner;
    CHECK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL));
    CHECK(clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL));
    CHECK(clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof owner, &owner, NULL));
    const char *word = state > CL_RUNNING ? "waiting" : state == CL_COMPLETE ? "complete" : "running or failed";
    printf("%s: %s, type %x, %s queue\n", name, word, type, owner == queue ? "its own" : "another");
}

static void show_times(const char *name, cl_event event)
{
    cl_ulong start, end;
    CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
    CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    printf("%s: %s\n", name, start <= end ? "ends after its start" : "ends before its start");
}

// What a callback does, and what it saw.
typedef struct {
    cl_event to_set;
    const cl_uint *words;
    size_t count;
    unsigned long hash;
    cl_int state;
    sem_t has_run;
} callback;

static void CL_CALLBACK on_complete(cl_event event, cl_int state, void *data)
{
    callback *c = data;
    c->state = state;
    c->hash = hash(c->words, c->count * WORD);
    if (c->to_set)
        CHECK(clSetUserEventStatus(c->to_set, CL_COMPLETE));
    sem_post(&c->has_run);
}

static void add_callback(cl_event event, callback *c)
{
    sem_init(&c->has_run, 0, 0);
    CHECK(clSetEventCallback(event, CL_COMPLETE, on_complete, c));
}

static void show_callback(const char *name, callback *c)
{
    while (sem_wait(&c->has_run))
        ;
    printf("%s: status %d, hash %lx\n", name, c->state, c->hash);
}

static void *set_after_a_while(void *event)
{
    usleep(3000);
    CHECK(clSetUserEventStatus(event, CL_COMPLETE));
    return NULL;
}

static pthread_t set_from_thread(cl_event event)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, set_after_a_while, event));
    return thread;
}

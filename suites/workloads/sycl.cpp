// Usage: sycl [overrun | race]. The argument plants a fault.
#include <cstdio>
#include <string>
#include <sycl/sycl.hpp>
#include <vector>

constexpr size_t count = 256, width = 64;

int main(int argc, char **argv)
{
    std::string fault = argc > 1 ? argv[1] : "";
    size_t shift = fault == "overrun";
    bool waits = fault != "race";
    sycl::queue queue;
    float *in = sycl::malloc_shared<float>(count, queue), *sum = sycl::malloc_shared<float>(1, queue);
    float *roots = sycl::malloc_device<float>(count, queue);
    for (size_t i = 0; i < count; i++)
        in[i] = i * i;
    *sum = 0;
    queue.parallel_for<class root>(count, [=](sycl::id<1> i) {
        roots[i] = sycl::rint(sycl::sqrt(in[i + shift])); // @overrun
    }).wait();
    queue.parallel_for(sycl::range<1>(count), sycl::reduction(sum, sycl::plus<>()), [=](sycl::id<1> i, auto &total) {
        total += roots[i];
    }).wait();

    std::vector<int> ones(count, 1);
    int total = 0;
    {
        sycl::buffer<int> values(ones), result(&total, 1);
        queue.submit([&](sycl::handler &handler) {
            sycl::accessor from(values, handler, sycl::read_only);
            sycl::accessor to(result, handler);
            sycl::local_accessor<int> tile(width, handler);
            handler.parallel_for(sycl::nd_range<1>(count, width), [=](sycl::nd_item<1> item) {
                size_t own = item.get_local_id(0);
                tile[own] = from[item.get_global_id(0)];
                if (waits)
                    sycl::group_barrier(item.get_group());
                int mirrored = tile[width - 1 - own]; // @race
                mirrored = sycl::reduce_over_group(item.get_group(), mirrored, sycl::plus<>());
                if (own == 0)
                    sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>{to[0]} += mirrored;
            });
        });
    }
    std::printf("%.0f %d\n", *sum, total);
    for (float *allocation : {in, sum, roots})
        sycl::free(allocation, queue);
}

/* Kernels leave the memory cache without disturbing launches in flight, captures or graphs. */
#include "tests/support/runtime.h"

#include <stdio.h>

enum { CACHE_BYTES = 1 << 18, KERNEL_COUNT = 120 };

static mock_state *mock;
static ckj_context *context;
static ckj_error error;
static int next_value;

static void open_gpu(ckj_device_kind device)
{
    use_mock_comgr();
    mock = use_mock_driver();
    context =
        open_context((ckj_options){device, .cache_dir = "", .memory_cache_bytes = CACHE_BYTES});
}

/* Compiles a new kernel, launches it and releases it at once. */
static void launch_new_kernel(ckj_stream stream)
{
    static int32_t out[1];
    char name[32];
    snprintf(name, sizeof name, "fill_%d", next_value);
    ckj_kernel *kernel;
    assert_ok(compile_fill(context, name, next_value++, &kernel, &error));
    assert_ok(ckj_kernel_launch(kernel, (ckj_arg[]){{out}, {.integer = 1}}, 2, stream, &error));
    ckj_kernel_release(kernel);
}

static void run_new_kernels(int count, ckj_stream stream)
{
    for (int i = 0; i < count; i++) {
        launch_new_kernel(stream);
        mock->finished_launches = mock->launches;
    }
}

START_TEST(eviction_bounds_the_kernels_and_never_waits_for_the_device)
{
    open_gpu(_i);
    run_new_kernels(KERNEL_COUNT / 2, NULL);
    const int module_count = mock->modules;
    run_new_kernels(KERNEL_COUNT / 2, NULL);
    ck_assert_int_lt(module_count, KERNEL_COUNT / 2);
    ck_assert_int_le(mock->modules, module_count + 1);
    ck_assert_int_eq(mock->device_syncs, 0);
    ckj_context_destroy(context);
    ck_assert(mock->modules == 0 && mock->events == 0 && mock->unsafe_unloads == 0);
}

START_TEST(a_kernel_in_flight_stays_loaded_until_it_finishes)
{
    open_gpu(_i);
    for (int i = 0; i < KERNEL_COUNT; i++)
        launch_new_kernel(NULL);
    ck_assert_int_eq(mock->modules, KERNEL_COUNT);
    mock->finished_launches = mock->launches;
    run_new_kernels(2, NULL);
    ck_assert_int_lt(mock->modules, KERNEL_COUNT / 2);
    ck_assert_int_eq(mock->device_syncs, 0);
    ckj_context_destroy(context);
    ck_assert_int_eq(mock->unsafe_unloads, 0);
}

START_TEST(a_capture_survives_eviction_and_its_graph_keeps_its_kernels)
{
    open_gpu(_i);
    run_new_kernels(KERNEL_COUNT / 2, NULL);
    mock->capturing = true;
    run_new_kernels(3, mock);
    run_new_kernels(KERNEL_COUNT / 2, NULL);
    mock->capturing = false;
    ck_assert(!mock->is_capture_invalid);
    run_new_kernels(KERNEL_COUNT / 2, NULL);
    ck_assert_int_eq(mock->unsafe_unloads, 0);
    ck_assert_int_lt(mock->modules, KERNEL_COUNT / 2);
    ckj_context_destroy(context);
}

START_TEST(launches_record_no_event_while_the_cache_has_room)
{
    open_gpu(_i);
    run_new_kernels(2, NULL);
    ck_assert_int_eq(mock->event_records, 0);
    ckj_context_destroy(context);
}

void add_tests(TCase *tests)
{
    enum { FIRST = CKJ_DEVICE_HIP, END = CKJ_DEVICE_CUDA + 1 };
    tcase_add_loop_test(tests, eviction_bounds_the_kernels_and_never_waits_for_the_device, FIRST,
                        END);
    tcase_add_loop_test(tests, a_kernel_in_flight_stays_loaded_until_it_finishes, FIRST, END);
    tcase_add_loop_test(tests, a_capture_survives_eviction_and_its_graph_keeps_its_kernels, FIRST,
                        END);
    tcase_add_loop_test(tests, launches_record_no_event_while_the_cache_has_room, FIRST, END);
}

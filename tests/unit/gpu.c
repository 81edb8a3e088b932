/* The HIP and CUDA devices, against the mock driver. */
#include "lib/runtime/runtime.h"
#include "tests/support/runtime.h"

#include <ckjit/builder.h>
#include <dlfcn.h>
#include <stdlib.h>

static mock_state *mock;
static ckj_error error;
static int32_t out[1];

static void set_up(void)
{
    use_mock_comgr();
    mock = use_mock_driver();
}

static void tear_down(void)
{
    ck_assert(mock->modules == 0 && mock->events == 0 && mock->retained == 0);
}

static ckj_kernel *fill_kernel(ckj_context *context)
{
    ckj_kernel *kernel;
    assert_ok(compile_fill(context, "fill", 7, &kernel, &error));
    return kernel;
}

static ckj_status launch(const ckj_kernel *kernel, int64_t n, ckj_stream stream)
{
    return ckj_kernel_launch(kernel, (ckj_arg[]){{out}, {.integer = n}}, 2, stream, &error);
}

static void finish(ckj_context *context, ckj_kernel *kernel)
{
    ckj_kernel_release(kernel);
    ckj_context_destroy(context);
}

static int current_device(void)
{
    int (*get)(int *) = dlsym(dlopen(MOCK_DRIVER, RTLD_NOW), "hipGetDevice"), device;
    get(&device);
    return device;
}

START_TEST(a_launch_reaches_the_callers_stream)
{
    ckj_context *context = open_context((ckj_options){.device = _i});
    ckj_kernel *kernel = fill_kernel(context);
    assert_ok(launch(kernel, 130, &mock));
    ck_assert(mock->last.grid[0] == 3 && mock->last.grid[1] == 1 && mock->last.threads == 64);
    ck_assert(mock->last.args[0] == (intptr_t)out && mock->last.args[1] == 130);
    ck_assert(mock->last.size >= 16 && mock->last.stream == &mock);
    ck_assert_int_eq(current_device(), 0);

    assert_ok(launch(kernel, 0, NULL));
    assert_fails(launch(kernel, -1, NULL), CKJ_INVALID, "argument n");
    assert_fails(ckj_kernel_launch(kernel, NULL, 0, NULL, &error), CKJ_INVALID, "takes 2");
    ck_assert_int_eq(mock->launches, 1);
    finish(context, kernel);
}

START_TEST(gpus_of_different_kinds_share_a_process)
{
    ckj_context *first = open_context((ckj_options){0});
    ckj_context *second = open_context((ckj_options){.device_index = 1});
    ck_assert_str_eq(ckj_context_target(first), "gfx942");
    ck_assert_str_eq(ckj_context_target(second), "gfx1100");
    ck_assert(first->units == 100 && second->units == 101);
    ckj_kernel *kernels[] = {fill_kernel(first), fill_kernel(second)};
    for (int i = 0; i < 4; i++) {
        assert_ok(launch(kernels[i % 2], 1, NULL));
        ck_assert(mock->last.device == i % 2 && current_device() == 0);
    }
    finish(first, kernels[0]);
    finish(second, kernels[1]);
}

START_TEST(errors_come_back_with_their_names)
{
    ckj_context *context = open_context((ckj_options){.device = CKJ_DEVICE_HIP});
    ckj_kernel *kernel;
    mock->failure = MOCK_BAD_IMAGE;
    assert_fails(compile_fill(context, "fill", 7, &kernel, &error), CKJ_DEVICE_FAILED,
                 "hipModuleLoadData failed: hipErrorInvalidImage");
    mock->failure = 0;
    kernel = fill_kernel(context);
    mock->failure = MOCK_LAUNCH_FAILED;
    assert_fails(launch(kernel, 1, NULL), CKJ_DEVICE_FAILED, "hipErrorLaunchFailure");
    mock->failure = MOCK_OUT_OF_MEMORY;
    void *memory;
    assert_fails(ckj_device_alloc(context, 1, &memory, &error), CKJ_NO_MEMORY,
                 "hipErrorOutOfMemory");
    finish(context, kernel);
}

static ckj_status try_options(ckj_options options)
{
    ckj_context *context;
    const ckj_status status = ckj_context_create(&options, &context, &error);
    ckj_context_destroy(context);
    return status;
}

static ckj_device_kind chosen_for(const char *target)
{
    ckj_context *context = open_context((ckj_options){.target = target});
    const ckj_device_kind kind = ckj_context_device(context);
    ckj_context_destroy(context);
    return kind;
}

START_TEST(the_default_device_is_the_host_only_without_a_gpu)
{
    ck_assert_int_eq(chosen_for("gfx942"), CKJ_DEVICE_HIP);
    ck_assert_int_eq(chosen_for("sm_80"), CKJ_DEVICE_CUDA);
    assert_fails(try_options((ckj_options){.target = "gfx90a"}), CKJ_UNAVAILABLE,
                 "cannot run kernels for gfx90a");
    mock->capability = 80;
    assert_fails(try_options((ckj_options){.target = "sm_90"}), CKJ_UNAVAILABLE,
                 "cannot run kernels for sm_90");
    mock->init_failure = MOCK_OLD_DRIVER;
    assert_fails(try_options((ckj_options){}), CKJ_UNAVAILABLE, "CKJ_DEVICE_HOST");
    mock->device_count = 0;
    ck_assert_int_eq(chosen_for(NULL), CKJ_DEVICE_HOST);
    ck_assert_int_eq(chosen_for("gfx90a"), CKJ_DEVICE_HOST);
}

START_TEST(a_missing_runtime_that_the_user_named_is_an_error)
{
    mock->device_count = 0;
    setenv(_i == CKJ_DEVICE_HIP ? "CKJ_HIP" : "CKJ_CUDA", "/absent/runtime.so", 1);
    assert_fails(try_options((ckj_options){}), CKJ_UNAVAILABLE, "/absent/runtime.so");
}

START_TEST(a_gpu_cannot_sanitize)
{
    assert_fails(try_options((ckj_options){.device = _i, .sanitize = 1}), CKJ_INVALID, "sanitize");
}

START_TEST(each_nvidia_gpu_gets_its_target)
{
    static const struct {
        int capability;
        const char *target;
    } gpus[] = {{80, "sm_80"}, {86, "sm_86"},  {87, "sm_80"},   {89, "sm_89"},
                {90, "sm_90"}, {100, "sm_90"}, {120, "sm_120"}, {121, "sm_120"}};
    for (size_t i = 0; i < COUNT_OF(gpus); i++) {
        mock->capability = gpus[i].capability;
        ckj_context *context = open_context((ckj_options){.device = CKJ_DEVICE_CUDA});
        ck_assert_str_eq(ckj_context_target(context), gpus[i].target);
        ckj_context_destroy(context);
    }
}

START_TEST(a_kernel_for_another_target_is_refused)
{
    ckj_context *context = open_context((ckj_options){.device = CKJ_DEVICE_HIP});
    ckj_builder *builder = ckj_builder_create("gfx1100", "stranger");
    ckj_threads(builder, 64);
    ckj_kernel *kernel;
    assert_fails(ckj_kernel_compile(context, builder, &kernel, &error), CKJ_INVALID,
                 "is for gfx1100, but the context is for gfx942");
    ckj_builder_destroy(builder);
    ckj_context_destroy(context);
}

START_TEST(a_gpu_that_cannot_serve_is_explained)
{
    const ckj_options hip = {.device = CKJ_DEVICE_HIP};
    assert_fails(try_options((ckj_options){.device = CKJ_DEVICE_HIP, .target = "gfx90a"}),
                 CKJ_UNAVAILABLE, "cannot run kernels for gfx90a");
    assert_fails(try_options((ckj_options){.device_index = 2}), CKJ_INVALID, "no device 2");
    mock->chips[0] = "gfx9999";
    assert_fails(try_options((ckj_options){0}), CKJ_INVALID, "gfx1201");
    mock->device_count = 0;
    assert_fails(try_options(hip), CKJ_UNAVAILABLE, "finds no GPU (hipErrorNoDevice)");
    setenv("CKJ_HIP", "/absent", 1);
    assert_fails(try_options(hip), CKJ_UNAVAILABLE, "install ROCm");
}

static ckj_status launch_twice(void *kernel, ckj_error *unused)
{
    (void)unused;
    CKJ_TRY(launch(kernel, 1, NULL));
    return launch(kernel, 1, NULL);
}

START_TEST(copies_and_timing_go_through_the_driver)
{
    ckj_context *context = open_context((ckj_options){.device = _i});
    void *memory;
    char text[4] = "";
    assert_ok(ckj_device_alloc(context, sizeof text, &memory, &error));
    assert_ok(ckj_upload(context, memory, "abc", sizeof text, &error));
    assert_ok(ckj_download(context, text, memory, sizeof text, &error));
    ck_assert_str_eq(text, "abc");
    ckj_device_free(context, memory);

    ckj_kernel *kernel = fill_kernel(context);
    double microseconds;
    assert_ok(ckj_time(context, NULL, launch_twice, kernel, &microseconds, &error));
    ck_assert_double_eq(microseconds, 2000);
    finish(context, kernel);
}

START_TEST(cuda_opts_in_to_large_shared_memory)
{
    enum { COUNT = 16384 };
    ckj_context *context = open_context((ckj_options){.device = CKJ_DEVICE_CUDA});
    ckj_builder *builder = ckj_builder_create("sm_90", "roomy");
    ckj_buffer global = ckj_global(builder, "out", CKJ_I32, 4);
    const ckj_place place = {ckj_size(builder, "n", 0, COUNT - 1, 1), NULL};
    ckj_threads(builder, 32);
    ckj_buffer lds = ckj_lds(builder, "room", CKJ_I32, COUNT, false);
    ckj_store(lds, place, ckj_load(global, place, 1), CKJ_SET);
    ckj_barrier(builder);
    ckj_store(global, place, ckj_load(lds, place, 1), CKJ_SET);
    ckj_kernel *kernel;
    assert_ok(ckj_kernel_compile(context, builder, &kernel, &error));
    ckj_builder_destroy(builder);

    assert_ok(launch(kernel, 0, NULL));
    ck_assert_uint_eq(mock->last.shared_bytes, COUNT * sizeof(int32_t));
    mock->failure = MOCK_LAUNCH_FAILED;
    assert_fails(launch(kernel, 0, NULL), CKJ_DEVICE_FAILED, "CUDA_ERROR_LAUNCH_FAILED");
    finish(context, kernel);
}

void add_tests(TCase *tests)
{
    enum { FIRST = CKJ_DEVICE_HIP, END = CKJ_DEVICE_CUDA + 1 };
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, a_launch_reaches_the_callers_stream, FIRST, END);
    tcase_add_test(tests, gpus_of_different_kinds_share_a_process);
    tcase_add_test(tests, errors_come_back_with_their_names);
    tcase_add_test(tests, the_default_device_is_the_host_only_without_a_gpu);
    tcase_add_loop_test(tests, a_missing_runtime_that_the_user_named_is_an_error, FIRST, END);
    tcase_add_loop_test(tests, a_gpu_cannot_sanitize, FIRST, END);
    tcase_add_test(tests, each_nvidia_gpu_gets_its_target);
    tcase_add_test(tests, a_kernel_for_another_target_is_refused);
    tcase_add_test(tests, a_gpu_that_cannot_serve_is_explained);
    tcase_add_loop_test(tests, copies_and_timing_go_through_the_driver, FIRST, END);
    tcase_add_test(tests, cuda_opts_in_to_large_shared_memory);
}

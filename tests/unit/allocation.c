/* What the main path allocates, from creating a context to launching a GEMM on the mock GPU. The
 * linker sends the library's allocations through the wrappers here. */
#include "tests/support/runtime.h"

#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

static atomic_long allocations, doomed = -1;

#define WRAP(name, failure, parameters, arguments)         \
    void *real_##name parameters __asm__("__real_" #name); \
    void *wrap_##name parameters __asm__("__wrap_" #name); \
    void *wrap_##name parameters                           \
    {                                                      \
        if (allocations++ != doomed)                       \
            return real_##name arguments;                  \
        errno = ENOMEM;                                    \
        return failure;                                    \
    }

// NOLINTBEGIN(misc-use-internal-linkage)
WRAP(malloc, NULL, (size_t size), (size))
WRAP(calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(realloc, NULL, (void *old, size_t size), (old, size))
WRAP(reallocarray, NULL, (void *old, size_t count, size_t size), (old, count, size))
WRAP(aligned_alloc, NULL, (size_t alignment, size_t size), (alignment, size))
WRAP(strdup, NULL, (const char *text), (text))
WRAP(open_memstream, NULL, (char **text, size_t *size), (text, size))
WRAP(mmap, MAP_FAILED, (void *at, size_t size, int access, int flags, int file, off_t offset),
     (at, size, access, flags, file, offset))
// NOLINTEND(misc-use-internal-linkage)

static mock_state *mock;
static ckj_error error;

static void set_up(void)
{
    mallopt(M_ARENA_MAX, 1);
    use_mock_comgr();
    mock = use_mock_driver();
}

static ckj_status multiply(ckj_context *context, int64_t k, bool capturing)
{
    static alignas(16) char input[1 << 18], c[1 << 12],
        workspace[1 << 18]; /* the mock reads none */
    const ckj_gemm_desc desc = {.m = 32,
                                .n = 64,
                                .k = k,
                                .a.type = CKJ_F16,
                                .b.type = CKJ_F16,
                                .c.type = CKJ_F16,
                                .plan.split_k = 2};
    ckj_gemm *gemm;
    CKJ_TRY(ckj_gemm_prepare(context, &desc, &gemm, &error));
    const ckj_gemm_args args = {input, input, c, .workspace = workspace,
                                .workspace_bytes = sizeof workspace};
    const long before = allocations;
    mock->capturing = capturing;
    const ckj_status status = ckj_gemm_launch(gemm, &args, mock, &error);
    mock->capturing = false;
    mock->finished_launches = mock->launches;
    if (allocations != before)
        ck_abort_msg("a launch allocated");
    ckj_gemm_release(gemm);
    return status;
}

/* Fails the allocation of this number, and returns whether there were that many. After a failure
 * the same context must still work. */
static bool walk_main_path(const char *cache, long failing)
{
    const ckj_options options = {.device = CKJ_DEVICE_HIP,
                                 .cache_dir = cache,
                                 .compile_jobs = 1,
                                 .disk_cache_bytes = 1 << 20};
    allocations = 0;
    doomed = failing;
    ckj_context *context;
    ckj_status status = ckj_context_create(&options, &context, &error);
    if (status == CKJ_OK)
        status = multiply(context, 512, false);
    const bool reached = allocations > failing;
    doomed = -1;

    ck_assert_msg(status == CKJ_OK || status == CKJ_NO_MEMORY, "%s", error.message);
    if (context)
        assert_ok(multiply(context, 512, false));
    ckj_context_destroy(context);
    ck_assert_int_eq(mock->modules, 0);
    return reached;
}

START_TEST(each_allocation_may_fail)
{
    const char *warm = scratch_folder();
    walk_main_path(warm, -1);
    long failing = 0;
    while (walk_main_path(_i ? warm : scratch_folder(), failing))
        failing++;
    ck_assert_int_gt(failing, 10);
}

START_TEST(the_first_launch_only_enqueues_and_so_can_be_captured)
{
    ckj_context *context = open_context((ckj_options){.device = _i});
    assert_ok(multiply(context, 512, true));
    ck_assert(mock->launches == 2 && mock->last.stream == mock);
    ckj_context_destroy(context);
}

START_TEST(repeated_cycles_allocate_nothing)
{
    ckj_context *context = open_context((ckj_options){.device = CKJ_DEVICE_HIP});
    assert_ok(multiply(context, 512, false));
    const long before = allocations;
    for (int i = 0; i < 100000; i++)
        multiply(context, 512, false);
    ck_assert(allocations == before && mock->launches == 2 * 100001);
    ckj_context_destroy(context);
}

START_TEST(ever_new_problems_stay_within_the_bound)
{
    enum { BOUND = 1 << 20 };
    ckj_context *context =
        open_context((ckj_options){.device = CKJ_DEVICE_HIP, .memory_cache_bytes = BOUND});
    assert_ok(multiply(context, 512, false));
    const size_t before = mallinfo2().uordblks;
    for (int64_t i = 1; i < 50; i++)
        assert_ok(multiply(context, 512 + (16 * i), false));
    ck_assert_uint_le(mallinfo2().uordblks, before + BOUND);
    ck_assert_int_lt(mock->modules, 30);
    ckj_context_destroy(context);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_loop_test(tests, each_allocation_may_fail, 0, 2);
    tcase_add_loop_test(tests, the_first_launch_only_enqueues_and_so_can_be_captured,
                        CKJ_DEVICE_HIP, CKJ_DEVICE_CUDA + 1);
    tcase_add_test(tests, repeated_cycles_allocate_nothing);
    tcase_add_test(tests, ever_new_problems_stay_within_the_bound);
}

/* Calls from a thread with a small stack, and the pool of threads that prepares in the background.
 */
#include "tests/support/runtime.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static ckj_error error;

static ckj_gemm_desc describe_gemm(int64_t n)
{
    return (ckj_gemm_desc){16, n, 64, .a.type = CKJ_F16, .b.type = CKJ_F16, .c.type = CKJ_F16};
}

static void call_gemm_functions(ckj_context *context)
{
    static alignas(16) uint16_t input[64 * 64], output[64 * 64];
    static ckj_gemm_part parts[CKJ_MAX_PARTS];
    static ckj_candidate candidates[4];
    ckj_gemm_case *problem = NULL;
    ckj_gemm *gemm = NULL;
    ckj_pending *pending = NULL;
    char *text = NULL;
    size_t count = 0;
    assert_ok(
        ckj_gemm_parse("gemm m=8 n=64 k=64 dynamic=m epilogue=gelu split_k=1", &problem, &error));
    const ckj_gemm_desc *desc = &problem->desc, other = describe_gemm(24);
    assert_ok(ckj_gemm_outline(context, desc, parts, &count, &error));
    assert_ok(
        ckj_gemm_candidates(context, desc, 8, candidates, COUNT_OF(candidates), &count, &error));
    assert_ok(ckj_gemm_explain(context, desc, 8, 2, &text, &error));
    ckj_free(text);
    assert_ok(ckj_gemm_print(desc, NULL, &text, &error));
    ckj_free(text);
    assert_ok(ckj_gemm_prepare(context, desc, &gemm, &error));
    if (ckj_context_device(context) != CKJ_DEVICE_NONE)
        assert_ok(
            ckj_gemm_launch(gemm, &(ckj_gemm_args){input, input, output, .m = 8}, NULL, &error));
    assert_ok(ckj_gemm_prepare_async(context, &other, &pending, &error));
    assert_ok(ckj_pending_finish(pending, NULL, &error));
    ckj_gemm_release(gemm);
    ckj_free(problem);
}

static void call_builder_functions(ckj_context *context)
{
    const ckj_gemm_desc desc = describe_gemm(32);
    ckj_builder *builder = NULL;
    ckj_kernel *kernel = NULL;
    assert_ok(ckj_gemm_build(context, &desc, 0, &builder, &error));
    const char *text = ckj_builder_print(builder);
    ckj_builder *parsed = ckj_builder_parse(text, strlen(text), NULL);
    assert_ok(ckj_kernel_compile(context, parsed, &kernel, &error));
    ckj_kernel_release(kernel);
    ckj_builder_destroy(parsed);
    ck_assert_str_ne(ckj_builder_llvm(builder), "");
    ckj_builder_destroy(builder);
    assert_ok(ckj_gemm_build(context, &desc, 0, &builder, &error));
    ckj_report *report = NULL;
    if (ckj_context_device(context) == CKJ_DEVICE_NONE)
        assert_ok(ckj_report_make(context, builder, &report, &error));
    ckj_builder_destroy(builder);

    builder = ckj_builder_create(ckj_context_target(context), "emitted");
    ckj_gemm_emit(context, builder, &desc, &(ckj_gemm_views){});
    assert_ok(ckj_builder_status(builder, &error));
    ckj_builder_destroy(builder);
}

static void *call_everything(void *device)
{
    ckj_context *context =
        open_context((ckj_options){*(ckj_device_kind *)device, .cache_dir = scratch_folder(),
                                   .tuning_file = CKJ_SOURCE_DIR "/tests/plan/version-1.json"});
    call_gemm_functions(context);
    call_builder_functions(context);
    const ckj_elementwise_desc desc = {2, 1, {CKJ_DYNAMIC, 24}, .output.type = CKJ_F16};
    ckj_elementwise *operation = NULL;
    assert_ok(ckj_elementwise_prepare(context, &desc, &operation, &error));
    ckj_elementwise_release(operation);
    ckj_context_destroy(context);
    return NULL;
}

START_TEST(a_thread_with_64_kib_of_stack_can_prepare)
{
    enum { STACK_KIB = 64 };
    ckj_device_kind device = _i ? CKJ_DEVICE_HOST : CKJ_DEVICE_NONE;
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setguardsize(&attributes, 1 << 20); /* so that a large frame cannot skip it */
    ck_assert_int_eq(pthread_attr_setstacksize(&attributes, STACK_KIB << 10), 0);
    ck_assert_int_eq(pthread_create(&thread, &attributes, call_everything, &device), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

enum { PENDING_COUNT = 64 };

static ckj_context *queue_prepares(ckj_device_kind device, ckj_pending *pending[PENDING_COUNT])
{
    ckj_context *context = open_context((ckj_options){device, .cache_dir = "", .compile_jobs = 2});
    for (int i = 0; i < PENDING_COUNT; i++) {
        ckj_gemm_desc desc = describe_gemm(8L * (i + 1));
        desc.align = 16;
        assert_ok(ckj_gemm_prepare_async(context, &desc, &pending[i], &error));
    }
    return context;
}

static size_t count_threads(void)
{
    glob_t threads;
    ck_assert_int_eq(glob("/proc/self/task/*", GLOB_NOSORT, NULL, &threads), 0);
    const size_t count = threads.gl_pathc;
    globfree(&threads);
    return count;
}

START_TEST(background_prepares_share_a_bounded_pool)
{
    ckj_pending *pending[PENDING_COUNT];
    const size_t initial_count = count_threads();
    ckj_context *context = queue_prepares(CKJ_DEVICE_NONE, pending);
    for (int i = 0; i < PENDING_COUNT; i++) {
        /* Each of the two may have a second thread, for an operation of several kernels. */
        ck_assert_uint_le(count_threads(), initial_count + 6);
        assert_ok(ckj_pending_finish(pending[i], NULL, &error));
    }
    ckj_context_destroy(context);
}

START_TEST(finishing_after_the_context_is_destroyed_fails_at_once)
{
    ckj_pending *pending[PENDING_COUNT];
    ckj_context_destroy(queue_prepares(_i ? CKJ_DEVICE_HOST : CKJ_DEVICE_NONE, pending));
    for (int i = 0; i < PENDING_COUNT; i++) {
        ckj_gemm *gemm = NULL;
        ck_assert(ckj_pending_is_ready(pending[i]));
        assert_fails(ckj_pending_finish(pending[i], &gemm, &error), CKJ_INVALID, "was destroyed");
        ck_assert_ptr_null(gemm);
    }
}

/* The delay moves the exit through the phases of a prepare. */
START_TEST(a_process_may_exit_during_background_prepares)
{
    static ckj_pending *pending[PENDING_COUNT];
    const pid_t child = fork();
    if (child == 0) {
        queue_prepares(CKJ_DEVICE_HOST, pending);
        usleep(_i * _i * 1500);
        exit(EXIT_SUCCESS);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ck_assert_int_eq(status, 0);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_thread_with_64_kib_of_stack_can_prepare, 0, 2);
    tcase_add_test(tests, background_prepares_share_a_bounded_pool);
    tcase_add_loop_test(tests, finishing_after_the_context_is_destroyed_fails_at_once, 0, 2);
    tcase_add_loop_test(tests, a_process_may_exit_during_background_prepares, 0, 10);
}

/* Results depend on neither the caller's rounding mode nor its flushing of subnormals, and the
 * caller's mode is left as it was. */
#include "tests/kernels/rig/rig.h"

#include <fenv.h>
#ifdef __x86_64__
#include <pmmintrin.h>
#endif

enum { THREADS = 64 };

static void set_unusual_mode(void)
{
    fesetround(FE_UPWARD);
#ifdef __x86_64__
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
    _MM_SET_DENORMALS_ZERO_MODE(_MM_DENORMALS_ZERO_ON);
#endif
}

static void restore_default_mode(void)
{
    const int rounding = fegetround();
    fesetenv(FE_DFL_ENV);
    ck_assert_int_eq(rounding, FE_UPWARD);
}

static double make_subnormal_or_normal(int64_t i)
{
    return ldexp(1 + varied(i) / 128, i % 2 ? -128 : 0);
}

START_TEST(a_kernel_rounds_to_nearest_and_keeps_subnormals)
{
    enum { BLOCKS = 8, WIDTH = 8 };
    start_on_host(targets[_i]);
    array *x = array_of("x", CKJ_F32, (int64_t)BLOCKS * THREADS * WIDTH, make_subnormal_or_normal);
    array *y = array_of("y", CKJ_F32, x->count, unwritten);
    array *z = array_of("z", CKJ_BF16, x->count, unwritten);
    set_unusual_mode();
    ckj_index thread =
        ckj_add(ckj_muli(ckj_blocks(b, 0, fixed(BLOCKS)), THREADS), ckj_threads(b, THREADS));
    const ckj_place own = {ckj_muli(thread, WIDTH), NULL};
    ckj_value product =
        ckj_binary(CKJ_MUL, ckj_load(x->buffer, own, WIDTH), ckj_number(b, CKJ_F32, WIDTH, 0.7));
    ckj_store(y->buffer, own, product, CKJ_SET);
    ckj_store(z->buffer, own, product, CKJ_SET);
    run();
    restore_default_mode();
    for (int i = 0; i < x->count; i++) {
        assert_element(y, i, number_round(CKJ_F32, at(x, i) * 0.7F));
        assert_element(z, i, number_round(CKJ_BF16, at(y, i)));
    }
}

START_TEST(host_conversions_and_parsing_ignore_the_mode)
{
    const float subnormal = 0x1p-130F;
    uint16_t code = 0;
    float decoded = 0;
    ckj_gemm_case *problem = NULL;
    set_unusual_mode();
    assert_ok(ckj_from_floats(CKJ_BF16, &subnormal, &code, 1, &error));
    assert_ok(ckj_to_floats(CKJ_BF16, &code, &decoded, 1, &error));
    assert_ok(ckj_gemm_parse("gemm m=1 n=1 k=1 alpha=0.3", &problem, &error));
    restore_default_mode();
    ck_assert(code == 8 && decoded == subnormal && problem->desc.alpha.re == 0.3);
    ckj_free(problem);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_kernel_rounds_to_nearest_and_keeps_subnormals, 0, TARGETS);
    tcase_add_test(tests, host_conversions_and_parsing_ignore_the_mode);
}

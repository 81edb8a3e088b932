/* Exact results at the ends of the ranges of scalars, sums and inputs. */
#include "tests/gemm/rig/rig.h"

#include <math.h>

static const char *const zero_alpha_variants[] = {
    "gemm",
    "gemm dynamic=alpha,beta",
    "gemm split_k=2",
    "gemm split_k=2 dynamic=alpha",
    "gemm split_k=2 atomic_split=1 dynamic=alpha",
    "gemm align=1 lda=257 dynamic=alpha,lda",
    "gemm a=f64 b=f64 c=f64 dynamic=alpha",
    "gemm scale=rowcol dynamic=alpha",
    "cgemm dynamic=alpha",
};

START_TEST(a_zero_alpha_discards_nan_and_infinity)
{
    rig *r = rig_open(host("gfx942"), "%s m=20 n=24 k=256 alpha=0 beta=2", zero_alpha_variants[_i]);
    rig_fill(r, TENSOR_A, NAN);
    rig_fill(r, TENSOR_B, INFINITY);
    rig_fill(r, TENSOR_SCALE_A, NAN);
    rig_fill(r, TENSOR_C, 3);
    assert_all(r, 6);
}

START_TEST(an_alpha_beyond_f32_is_applied_in_f64)
{
    assert_all(rig_open(host("gfx942"), "gemm m=4 n=4 k=0 alpha=1e39 c=f32"), 0);
    rig *r = rig_open(host("gfx942"), "gemm m=4 n=4 k=16 alpha=%.17g c=f32", 0x1p130);
    rig_fill(r, TENSOR_A, 0x1p-10);
    rig_fill(r, TENSOR_B, 0x1p-10);
    assert_all(r, 0x1p114);
}

static const struct {
    const char *target, *keys;
    int64_t k;
    double expected;
} i8_sums[] = {
    {"gfx942", "c=f32", 131072, 0x1p31},
    {"gfx942", "c=f32 split_k=1", 131072, 0x1p31},
    {"gfx942", "c=f64 split_k=1", 400003, 400003 * 0x1p14},
    {"gfx942", "c=f64 split_k=2", 524288, 0x1p33},
    {"gfx942", "c=f32 split_k=2 atomic_split=1", 524288, 0x1p33},
    {"gfx942", "c=f64 dynamic=k", 262160, 262160 * 0x1p14},
    {"gfx942", "c=f64 dynamic=k", 262145, 262145 * 0x1p14},
    {"gfx942", "c=i32", 131071, 131071 * 0x1p14},
    {"gfx942", "c=i32", 131072, INT32_MAX},
    {"gfx942", "c=i32 alpha=0.25", 262144, 0x1p30},
    {"gfx942", "c=f32 split_k=1 pipeline=v4", 262144, 0x1p32},
    {"gfx1100", "c=f32 split_k=1", 262144, 0x1p32},
    {"gfx1030", "c=f32 split_k=1", 131072, 0x1p31},
    {"sm_90", "c=f32 split_k=1", 262144, 0x1p32},
};

START_TEST(sums_of_i8_do_not_wrap)
{
    rig *r = rig_open(host(i8_sums[_i].target), "gemm m=2 n=3 k=%ld a=i8 b=i8:col %s",
                      i8_sums[_i].k, i8_sums[_i].keys);
    rig_fill(r, TENSOR_A, -128);
    rig_fill(r, TENSOR_B, -128);
    assert_all(r, i8_sums[_i].expected);
}

/* The real part of (-128 - 128i) (-128 + 127i) is 32640. */
START_TEST(complex_sums_of_i8_do_not_wrap)
{
    rig *r = rig_open(host("gfx942"), "cgemm m=2 n=3 k=66000 a=i8 b=i8:col c=f64 split_k=1");
    rig_fill(r, TENSOR_A, -128);
    rig_fill(r, TENSOR_A + IMAGINARY, -128);
    rig_fill(r, TENSOR_B, -128);
    rig_fill(r, TENSOR_B + IMAGINARY, 127);
    assert_all(r, 32640.0 * 66000);
}

static const struct {
    const char *keys;
    double a, b, expected;
} subnormals[] = {
    {"", 0x1p-16, 1, 0x1p-10},
    {"", 1, 0x1p-24, 0x1p-18},
    {"a=f16 b=u4:col", 0x1p-16, 9, 0x1p-10},
    {"a=bf16 b=bf16:col", 0x1p-130, 0x1p30, 0x1p-94},
    {"a=f16:col b=f16:row", 0x1p-16, 1, 0x1p-10},
    {"align=1 lda=65 dynamic=lda", 0x1p-16, 1, 0x1p-10},
};

START_TEST(subnormal_inputs_count_unless_flushing_is_requested)
{
    static const char *const targets[] = {"gfx90a", "gfx942", "gfx1100"};
    for (size_t i = 0; i < 2 * COUNT_OF(targets); i++) {
        const bool may_flush = i % 2;
        rig *r = rig_open(host(targets[i / 2]), "gemm m=32 n=32 k=64 c=f32 flush_subnormals=%d %s",
                          may_flush, subnormals[_i].keys);
        rig_fill(r, TENSOR_A, subnormals[_i].a);
        rig_fill(r, TENSOR_B, subnormals[_i].b);
        rig_fill(r, TENSOR_SCALE_B, 1);
        assert_all(r, may_flush && i / 2 == 0 ? 0 : subnormals[_i].expected);
    }
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_zero_alpha_discards_nan_and_infinity, 0,
                        COUNT_OF(zero_alpha_variants));
    tcase_add_test(tests, an_alpha_beyond_f32_is_applied_in_f64);
    tcase_add_loop_test(tests, sums_of_i8_do_not_wrap, 0, COUNT_OF(i8_sums));
    tcase_add_test(tests, complex_sums_of_i8_do_not_wrap);
    tcase_add_loop_test(tests, subnormal_inputs_count_unless_flushing_is_requested, 0,
                        COUNT_OF(subnormals));
}

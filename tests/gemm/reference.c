/* The check itself must be able to fail. These tests write C by a plain loop, rightly or with one
 * of the faults that kernels have, and ask the reference. No kernel runs. */
#include "tests/gemm/rig/rig.h"

#include <math.h>

static ckj_error error;

typedef enum { RIGHT, DROPS_LAST_K, TRUNCATES, SUMS_IN_F16, ROUNDS_TWICE, SKIPS_A_CORNER } fault;

static double element(const rig *r, int64_t row, int64_t col, fault how)
{
    const tensor *t = r->o.tensors;
    float sum = 0;
    for (int64_t k = 0; k < t[TENSOR_A].cols - (how == DROPS_LAST_K); k++) {
        sum += (float)(tensor_get(&t[TENSOR_A], 0, row, k) * tensor_get(&t[TENSOR_B], 0, k, col));
        sum = how == SUMS_IN_F16 ? (float)number_round(CKJ_F16, sum) : sum;
    }
    sum = how == ROUNDS_TWICE ? (float)number_round(CKJ_BF16, sum) : sum;
    sum += (float)tensor_get(&t[TENSOR_D], 0, row, col);
    return how == TRUNCATES ? sum - copysign(number_slack(CKJ_BF16, fabsf(sum)), sum) : sum;
}

static rig *compute(const char *sizes, fault how)
{
    rig *r = rig_open(host("gfx942"), "gemm %s c=bf16 epilogue=bias", sizes);
    tensor *c = &r->o.tensors[TENSOR_C];
    assert_ok(operands_upload(&r->o, &error));
    assert_ok(tensor_upload(c, r->o.context, &error));
    assert_ok(tensor_download(c, r->o.context, &error));
    for (int64_t i = 0; i < c->rows * c->cols - (how == SKIPS_A_CORNER); i++)
        number_put(CKJ_BF16, c->result, tensor_index(c, 0, i / c->cols, i % c->cols),
                   element(r, i / c->cols, i % c->cols, how));
    assert_ok(
        reference_check(&r->o, (reference_options){.is_quick = true}, &r->trial.verdict, &error));
    return r;
}

START_TEST(only_the_right_result_passes)
{
    const verdict *v = &compute("m=20 n=30 k=100", _i)->trial.verdict;
    ck_assert_int_eq(v->checked, 600);
    ck_assert_msg((v->wrong == 0) == (_i == RIGHT), "%s", v->fault);
}

START_TEST(a_sample_includes_the_last_element)
{
    const verdict *v = &compute("m=1100 n=1100 k=16", SKIPS_A_CORNER)->trial.verdict;
    ck_assert(v->checked < INT64_C(1100) * 1100 && v->wrong == 1);
    ck_assert_ptr_nonnull(strstr(v->fault, "c[1099][1099]"));
}

START_TEST(a_write_into_the_padding_is_found)
{
    tensor *c = &compute("m=3 n=5 k=8 ldc=1000000", RIGHT)->o.tensors[TENSOR_C];
    int64_t offset = 0;
    ck_assert(tensor_find_stray_write(c, 2, &offset) && offset >= 4000000);
    ck_assert(!tensor_find_stray_write(c, 3, &offset));
    c->result[1999999] ^= 1;
    ck_assert(tensor_find_stray_write(c, 3, &offset) && offset == 1999999);
}

START_TEST(the_padding_of_inputs_is_nan)
{
    const tensor *t =
        rig_open(host("gfx942"), "gemm m=2 n=2 k=3 lda=4 ldb=4 b=e5m2fnuz")->o.tensors;
    ck_assert(isnan(number_get(CKJ_F16, t[TENSOR_A].host, 3)));
    ck_assert(isnan(number_get(CKJ_E5M2FNUZ, t[TENSOR_B].host, 3)));
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, only_the_right_result_passes, RIGHT, SKIPS_A_CORNER + 1);
    tcase_add_test(tests, a_sample_includes_the_last_element);
    tcase_add_test(tests, a_write_into_the_padding_is_found);
    tcase_add_test(tests, the_padding_of_inputs_is_nan);
}

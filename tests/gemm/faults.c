/* Fault injection: the check of a trial fails if one K tile is missing from the sums. The fault is
 * a tile of the device's A that is zero, while the reference reads the host's copy. */
#include "tests/gemm/rig/rig.h"

#include <stdlib.h>

static ckj_error error;
static int64_t first_dropped_k, dropped_count;

static void zero_k_tile(const operands *o, const tensor *t)
{
    const size_t bytes = t->bytes;
    uint8_t *copy = memcpy(malloc(bytes), t->host, bytes);
    for (int64_t row = 0; row < t->rows; row++)
        for (int64_t k = first_dropped_k; k < least(first_dropped_k + dropped_count, t->cols); k++)
            for (int part = 0; part < t->parts; part++)
                number_put(t->layout.type, copy, tensor_index(t, t->count - 1, row, k) + part, 0);
    assert_ok(ckj_upload(o->context, t->device, copy, bytes, &error));
    free(copy);
}

static void drop_k_tile(operands *o)
{
    zero_k_tile(o, &o->tensors[TENSOR_A]);
    if (is_present(&o->tensors[TENSOR_A + IMAGINARY]))
        zero_k_tile(o, &o->tensors[TENSOR_A + IMAGINARY]);
}

static const char *const modes[] = {
    "gemm",
    "gemm c=bf16 split_k=1",
    "gemm c=bf16 atomic_split=1",
    "gemm c=f16 split_k=64 atomic_split=1",
    "gemm c=bf16 split_k=4 beta=1",
    "gemm c=bf16 store=atomic_add batch=3 stride_c=0",
    "gemm c=e4m3",
    "gemm c=i8",
    "gemm c=f64 epilogue=min(x0,0.3)",
    "gemm c=f32 store=atomic_max",
    "gemm epilogue=bias,tanh",
    "gemm a=f32 b=f32 c=f32",
    "gemm a=f64 b=f64 c=f64",
    "gemm a=i8 b=i8 c=i8",
    "gemm a=i8 b=i8 c=bf16 alpha=0.0001",
    "gemm a=e4m3 b=e5m2 c=bf16 scale=block",
    "gemm a=e2m1 b=e2m1 c=bf16 scale=mx",
    "gemm b=u4 group=32 zeros=1 preshuffle=1",
    "gemm c=bf16 a_formula=x0*x1",
    "gemm c=bf16 a_formula=relu(x0) b_formula=abs(x0)",
    "gemm c=i8 a_formula=relu(x0) b_formula=1/(1+abs(x0))",
    "gemm c=bf16 groups=2",
    "gemm c=bf16 dynamic=m,n,k align=1",
    "cgemm c=bf16",
    "cgemm c=bf16 complex=interleaved",
};

static void assert_faults_found(const char *mode, int64_t k)
{
    rig *r = rig_open(open_unsanitized_host(), "%s m=4 n=8 k=%ld", mode, k);
    assert_right(r);
    dropped_count = r->trial.part.plan.tile_k;
    const int64_t last_tile = (k - 1) / dropped_count;
    const int64_t tiles[] = {last_tile, last_tile / 2, 0};
    for (int64_t i = 0; i < least(last_tile + 1, COUNT_OF(tiles)); i++) {
        first_dropped_k = tiles[i] * dropped_count;
        const trial_options options = {.inject_fault = drop_k_tile};
        assert_ok(operands_upload(&r->o, &error));
        assert_ok(trial_run(&r->o, options, &r->trial, &error));
        ck_assert_msg(r->trial.verdict.wrong, "%s passes without its K tile %ld", r->text,
                      tiles[i]);
    }
}

START_TEST(one_dropped_k_tile_fails_the_check)
{
    static const int64_t depths[] = {2, 514, 8194};
    for (size_t i = 0; i < COUNT_OF(depths); i++)
        assert_faults_found(modes[_i], depths[i]);
}

START_TEST(one_dropped_k_tile_fails_the_check_at_a_very_large_k)
{
    assert_faults_found(modes[_i], (1 << 19) + 2);
}

START_TEST(the_bound_of_an_atomic_split_is_below_the_results)
{
    rig *r = rig_open(host("gfx942"), "gemm m=16 n=64 k=4096 atomic_split=1 c=bf16");
    assert_right(r);
    ck_assert_double_lt(r->trial.verdict.bound, 8);
}

START_TEST(a_right_result_passes_through_a_formula_with_a_constant)
{
    assert_right(rig_open(host("gfx942"), "gemm m=64 n=64 k=4096 c=f64 epilogue=min(x0,0.3)"));
}

START_TEST(every_element_of_many_groups_is_checked)
{
    rig *r = rig_open(open_unsanitized_host(), "gemm m=8 n=2048 k=1600 groups=96 stride_b=0");
    assert_right(r);
    ck_assert_int_eq(r->trial.verdict.checked, r->o.rows_in_use * 2048);
}

START_TEST(a_check_without_any_bounded_number_fails)
{
    rig *r = rig_open(host("gfx942"), "gemm m=4 n=4 k=8 epilogue=1/(x0-x0)");
    assert_ok(operands_upload(&r->o, &error));
    assert_ok(trial_run(&r->o, (trial_options){}, &r->trial, &error));
    ck_assert_ptr_nonnull(strstr(r->trial.verdict.fault, "nothing can be checked"));
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, one_dropped_k_tile_fails_the_check, 0, COUNT_OF(modes));
    tcase_add_loop_test(tests, one_dropped_k_tile_fails_the_check_at_a_very_large_k, 0, 3);
    tcase_add_test(tests, the_bound_of_an_atomic_split_is_below_the_results);
    tcase_add_test(tests, a_right_result_passes_through_a_formula_with_a_constant);
    tcase_add_test(tests, every_element_of_many_groups_is_checked);
    tcase_add_test(tests, a_check_without_any_bounded_number_fails);
}

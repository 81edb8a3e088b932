/* Problems with more workgroups than one dispatch can have. */
#include "tests/gemm/rig/rig.h"
#include "tests/support/runtime.h"

static ckj_error error;

static const char *const large_problems[] = {
    "gemm m=1073741824 n=8 k=8",
    "gemm m=131073 n=131073 k=63 dynamic=m,n,k",
    "gemm m=2147483647 n=64 k=8 tile=16x16x32 waves=1x1",
    "gemm m=8 n=8 k=8 batch=2147483647",
    "gemm m=8 n=8 k=256 batch=1000000 split_k=2 dynamic=batch",
};

/* The mock driver refuses what exceeds HIP's limits, and reads no operand. */
START_TEST(every_tile_of_a_large_problem_is_dispatched)
{
    use_mock_comgr();
    const mock_state *mock = use_mock_driver();
    ckj_context *context =
        open_context((ckj_options){.device = _i % 2 ? CKJ_DEVICE_CUDA : CKJ_DEVICE_HIP});
    ckj_gemm_case *problem = NULL;
    ckj_gemm *gemm = NULL;
    assert_ok(ckj_gemm_parse(large_problems[_i / 2], &problem, &error));
    assert_ok(ckj_gemm_prepare(context, &problem->desc, &gemm, &error));
    ckj_gemm_args args = problem->args;
    const uintptr_t addresses[] = {1L << 44, 2L << 44, 3L << 44, 4L << 44};
    memcpy((void *)&args.a, &addresses[0], sizeof args.a);
    memcpy((void *)&args.b, &addresses[1], sizeof args.b);
    memcpy((void *)&args.c, &addresses[2], sizeof args.c);
    memcpy((void *)&args.workspace, &addresses[3], sizeof args.workspace);
    args.workspace_bytes = ckj_gemm_workspace_for(gemm, &args);
    assert_ok(ckj_gemm_launch(gemm, &args, NULL, &error));
    const ckj_plan *plan = &ckj_gemm_part_for(gemm, &args)->plan;
    const int64_t tile_count =
        blocks_of(args.m, plan->tile_m) * blocks_of(args.n, plan->tile_n) * args.batch;
    if (plan->split_k == 1)
        ck_assert_uint_eq(mock->blocks, tile_count);
    else
        ck_assert_uint_gt(mock->blocks, tile_count * plan->split_k);
    ckj_gemm_release(gemm);
    ckj_free(problem);
    ckj_context_destroy(context);
}

START_TEST(a_problem_of_several_dispatches_computes)
{
    assert_right(rig_open(open_unsanitized_host(),
                          "gemm m=1 n=2 k=1 batch=65540 a=f32 b=f32 tile=16x16x16 waves=1x1 %s",
                          _i ? "dynamic=batch" : ""));
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_tile_of_a_large_problem_is_dispatched, 0,
                        2 * COUNT_OF(large_problems));
    tcase_add_loop_test(tests, a_problem_of_several_dispatches_computes, 0, 2);
}

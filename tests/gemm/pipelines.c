/* Every pipeline on short K loops; and the proof that the checks see a wrong table. */
#include "lib/generator/generator.h"
#include "tests/gemm/rig/rig.h"

static ckj_error error;
static const char *const targets[] = {"gfx942", "gfx1100", "gfx950", "gfx1201"};

enum { TILE_K = 32, MOST_TILES = 9 };

/* Test `i` of a loop over all pipelines and the first `count` targets. */
static rig *open_pipeline(int i, int count, int k, const char *keys)
{
    return rig_open(host(targets[i % count]),
                    "gemm m=40 n=24 k=%d c=f32 tile=64x32x%d waves=2x1 split_k=1 pipeline=%s %s", k,
                    TILE_K, ckj_pipeline_at(i / count)->name, keys);
}

static void assert_sums(rig *r)
{
    assert_right(r);
    rig_fill(r, TENSOR_A, 1);
    rig_fill(r, TENSOR_B, 1);
    assert_all(r, (double)r->problem->args.k);
    ck_assert_int_eq(r->trial.part.role, CKJ_ROLE_FAST);
}

/* One kernel for each layout takes all these k. */
START_TEST(every_short_dynamic_k)
{
    for (int tiles = 1; tiles <= MOST_TILES; tiles++) {
        for (int k = tiles * TILE_K - 1; k <= tiles * TILE_K + 1; k++) {
            assert_sums(open_pipeline(_i, 2, k, "dynamic=k lda=296 ldb=296 align=8"));
            assert_sums(open_pipeline(_i, 2, k, "dynamic=k a=f16:col b=f16:row align=16"));
        }
    }
}

/* A constant k has tails of its own. Each number of tiles comes with one of -1, 0 and +1. */
START_TEST(every_short_constant_k)
{
    for (int tiles = 1; tiles <= MOST_TILES; tiles++)
        assert_sums(open_pipeline(_i, 2, tiles * TILE_K + (tiles + _i) % 3 - 1,
                                  "lda=296 ldb=296 align=16"));
}

static ckj_shape shape_of(const rig *r, ckj_problem *problem)
{
    const ckj_target *target = NULL;
    ckj_shape shape;
    assert_ok(ckj_target_find(ckj_context_target(r->o.context), &target, &error));
    assert_ok(ckj_problem_from_desc(&r->problem->desc, problem, &error));
    assert_ok(ckj_shape_of(problem, target, &r->problem->desc.plan, &shape, &error));
    return shape;
}

/* Leaves the verdict in the rig, unless compiling or launching fails. */
static ckj_status run_shape(rig *r, const ckj_shape *shape)
{
    ckj_context *context = r->o.context;
    tensor *t = r->o.tensors;
    assert_ok(operands_upload(&r->o, &error));
    assert_ok(tensor_upload(&t[TENSOR_C], context, &error));
    ckj_builder *builder = ckj_builder_create(shape->target->name, "altered");
    ckj_gemm_generate_shape(builder, shape, NULL);
    ckj_kernel *kernel = NULL;
    const ckj_arg args[] = {{t[TENSOR_A].device}, {t[TENSOR_B].device}, {t[TENSOR_C].device}};
    ckj_status status = ckj_kernel_compile(context, builder, &kernel, &error);
    if (status == CKJ_OK)
        status = ckj_kernel_launch(kernel, args, COUNT_OF(args), NULL, &error);
    ckj_kernel_release(kernel);
    ckj_builder_destroy(builder);
    CKJ_TRY(status);
    assert_ok(tensor_download(&t[TENSOR_C], context, &error));
    return reference_check(&r->o, (reference_options){}, &r->trial.verdict, &error);
}

START_TEST(removing_a_barrier_is_caught)
{
    rig *r = open_pipeline(_i, 1, 8 * TILE_K, "");
    ckj_problem problem;
    const ckj_shape whole = shape_of(r, &problem);
    assert_ok(run_shape(r, &whole));
    ck_assert_ptr_nonnull(ckj_pipeline_step(&whole.pipeline, CKJ_STEP_BARRIER));
    for (int i = 0; whole.pipeline.steps[i].kind; i++) {
        if (whole.pipeline.steps[i].kind != CKJ_STEP_BARRIER)
            continue;
        ckj_shape cut = whole;
        memcpy(cut.pipeline.steps + i, whole.pipeline.steps + i + 1,
               (CKJ_MAX_STEPS - i - 1) * sizeof(ckj_step));
        ck_assert_msg(run_shape(r, &cut) != CKJ_OK && strstr(error.message, "LDS"),
                      "%s without step %d: %s", whole.pipeline.name, i, error.message);
    }
}

START_TEST(swapping_two_entries_of_a_fragment_table_is_caught)
{
    rig *r = rig_open(host(targets[_i]), "gemm m=64 n=64 k=64 tile=64x64x32 mma=16");
    ckj_problem problem;
    ckj_shape shape = shape_of(r, &problem);
    assert_ok(run_shape(r, &shape));
    ck_assert_int_eq(r->trial.verdict.wrong, 0);

    /* The lane's two lowest bits change places in A's row. */
    ckj_fragment_layout swapped = *shape.sides[SIDE_A].layout;
    swapped.row[0] = (ckj_bits){CKJ_BITS_LANE, 1, 1};
    swapped.row[1] = (ckj_bits){CKJ_BITS_LANE, 0, 1};
    swapped.row[2] = (ckj_bits){CKJ_BITS_LANE, 2, 2};
    shape.sides[SIDE_A].layout = &swapped;
    assert_ok(run_shape(r, &shape));
    ck_assert_int_gt(r->trial.verdict.wrong, 0);
}

void add_tests(TCase *tests)
{
    int pipelines = 0;
    while (ckj_pipeline_at(pipelines))
        pipelines++;
    tcase_add_loop_test(tests, every_short_dynamic_k, 0, 2 * pipelines);
    tcase_add_loop_test(tests, every_short_constant_k, 0, 2 * pipelines);
    tcase_add_loop_test(tests, removing_a_barrier_is_caught, 0, pipelines);
    tcase_add_loop_test(tests, swapping_two_entries_of_a_fragment_table_is_caught, 0,
                        COUNT_OF(targets));
}

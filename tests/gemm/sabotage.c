/* The checks can fail: a kernel that is generated from a spoilt table is caught. */
#include "ir/kernel.h"
#include "lib/gemm/operation.h"
#include "lib/generator/generate.h"
#include "lib/runtime/runtime.h"
#include "tests/gemm/rig/rig.h"

static ckj_error error;

/* What the generator works from, copied so that a test can change it. */
typedef struct {
    rig *rig;
    ckj_gemm *gemm;
    ckj_target target;
    ckj_family family;
    ckj_mma rows[2];
    const ckj_mma *lists[2];
    ckj_fragment_layout sums;
    ckj_pipeline pipeline;
} tables;

static ckj_shape shape_for(const tables *t)
{
    ckj_shape shape;
    assert_ok(ckj_shape_of(&t->gemm->problem, &t->target, &t->gemm->parts[0].plan, &shape, &error));
    return shape;
}

static void copy_tables(tables *t, const char *target, const char *plan)
{
    t->rig = rig_open(host(target), "gemm m=64 n=64 k=320 align=16 split_k=1 %s", plan);
    assert_ok(ckj_gemm_prepare(host(target), &t->rig->problem->desc, &t->gemm, &error));
    const ckj_target *own;
    assert_ok(ckj_target_find(target, &own, &error));
    t->target = *own;
    const ckj_shape shape = shape_for(t);
    t->pipeline = shape.pipeline;
    t->sums = *shape.mma->c;
    t->rows[0] = *shape.mma;
    t->rows[0].c = &t->sums;
    t->lists[0] = t->rows;
    t->family = *own->family;
    t->family.mma = t->lists;
    t->target.family = &t->family;
}

/* Puts a kernel from the copies in the prepared operation's place, which the memory cache then
 * gives to the trial. `passes_skipped` counts from the first. */
static ckj_status run_from(tables *t, int passes_skipped)
{
    ckj_shape shape = shape_for(t);
    shape.pipeline = t->pipeline;
    ckj_builder *b = ckj_builder_create(t->target.name, "copied");
    const ckj_target *own = b->target;
    b->target = &t->target;
    ckj_gemm_generate_shape(b, &shape, NULL);
    b->target = own;
    b->passes_run = passes_skipped;
    ckj_kernel *kernel;
    const ckj_status status = ckj_kernel_compile(t->rig->o.context, b, &kernel, &error);
    ckj_builder_destroy(b);
    CKJ_TRY(status);
    ckj_wiring *wiring = &t->gemm->wirings[0];
    ckj_kernel_release(wiring->kernel);
    t->gemm->parts[0].kernel = wiring->kernel = kernel;
    wiring->signature = ckj_kernel_signature(kernel);
    assert_ok(ckj_wiring_resolve(wiring, &error));
    assert_ok(operands_upload(&t->rig->o, &error));
    return trial_run(&t->rig->o, (trial_options){0}, &t->rig->trial, &error);
}

static const char *const targets[] = {"gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201"};

START_TEST(swapping_two_entries_of_a_fragment_table_gives_wrong_results)
{
    tables t = {0};
    copy_tables(&t, targets[_i], "tile=64x64x32 mma=16");
    assert_ok(run_from(&t, 0));
    ck_assert_str_eq(t.rig->trial.verdict.fault, "");

    const ckj_bits first = t.sums.row[0];
    t.sums.row[0] = t.sums.row[1];
    t.sums.row[1] = first;
    assert_ok(run_from(&t, 0));
    ck_assert_int_gt(t.rig->trial.verdict.wrong, 0);
    ckj_gemm_release(t.gemm);
}
END_TEST

/* The hazards pass refuses the kernel; and if that is skipped, the sanitizer finds the race. */
START_TEST(removing_a_barrier_from_a_pipeline_is_caught)
{
    const ckj_pipeline *named = ckj_pipeline_at((size_t)_i);
    char plan[96];
    snprintf(plan, sizeof plan, "tile=64x64x32 waves=%s pipeline=%s",
             named->staggered ? "4x2" : "2x2", named->name);
    tables t = {0};
    copy_tables(&t, "gfx942", plan);
    const ckj_pipeline whole = t.pipeline;
    int barriers = 0;
    for (int i = 0; whole.steps[i].kind; i++) {
        if (whole.steps[i].kind != CKJ_STEP_BARRIER)
            continue;
        t.pipeline = whole;
        memcpy(t.pipeline.steps + i, whole.steps + i + 1,
               (CKJ_MAX_STEPS - i - 1) * sizeof(ckj_step));
        assert_fails(run_from(&t, 0), CKJ_INVALID, "LDS hazard");
        assert_fails(run_from(&t, 1), CKJ_DEVICE_FAILED, "LDS");
        barriers++;
    }
    ck_assert_int_gt(barriers, 0);
    ckj_gemm_release(t.gemm);
}
END_TEST

void add_tests(TCase *tests)
{
    int pipelines = 0;
    while (ckj_pipeline_at((size_t)pipelines))
        pipelines++;
    tcase_add_loop_test(tests, swapping_two_entries_of_a_fragment_table_gives_wrong_results, 0,
                        COUNT_OF(targets));
    tcase_add_loop_test(tests, removing_a_barrier_from_a_pipeline_is_caught, 0, pipelines);
}

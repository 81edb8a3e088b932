/* What the planner promises whatever its constants are, and the choices that any good one makes. */
#include "tests/plan/outline.h"

#include <math.h>

static ckj_context *chip(const char *target)
{
    return open_context((ckj_options){.device = CKJ_DEVICE_NONE, .target = target});
}

static const char *const kinds[] = {
    "gemm",
    "gemm a=bf16:col b=bf16:row c=f32:col",
    "gemm a=f32 b=f32:row",
    "gemm a=f64:col b=f64:col c=f64",
    "gemm a=i8 b=i8:row c=i32",
    "gemm a=e4m3 b=e5m2:col scale=rowcol",
    "gemm a=e4m3fnuz b=e4m3fnuz:col scale=block",
    "gemm a=i8 b=i8:col scale=block preshuffle=1",
    "gemm a=e2m1 b=e2m1:col scale=mx",
    "gemm a=f32 b=e4m3:col",
    "gemm b=u4:col group=32 zeros=1",
    "gemm b=u4:col preshuffle=1",
    "gemm preshuffle=tile",
    "gemm a_formula=x0*x1+x2*x3 b_formula=x0+x1+x2+x3 align=1",
    "gemm groups=64",
    "gemm batch=3 batch_invariant=1",
    "cgemm",
    "cgemm a=f64 b=f64:row c=f64 complex=interleaved",
    "cgemm a=i8:col b=i8:col c=i32 batch_invariant=1",
};

START_TEST(every_problem_gets_a_plan_on_every_target)
{
    static const char *const sizes[] = {"m=1 n=1 k=32",      "m=17 n=4099 k=96",
                                        "m=5000 n=3 k=8192", "m=8192 n=8192 k=8192",
                                        "m=64 n=64 k=0",     "dynamic=m n=512 k=4096"};
    for (size_t t = 0; ckj_target_name(t); t++) {
        ckj_context *context = chip(ckj_target_name(t));
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            const outline o = outline_of(context, "%s %s", kinds[_i], sizes[i]);
            ck_assert_msg(o.status == CKJ_OK, "%s %s %s: %s", ckj_target_name(t), kinds[_i],
                          sizes[i], o.error.message);
        }
        ckj_context_destroy(context);
    }
}
END_TEST

static const char *const chips[] = {"gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201", "sm_90"};

START_TEST(tiles_follow_the_shape)
{
    ckj_context *context = chip(chips[_i]);
    const ckj_plan large = plan_of(context, "gemm m=4096 n=4096 k=4096");
    ck_assert(large.tile_m >= 128 && large.tile_n >= 128 && large.split_k == 1);
    const ckj_plan decode = plan_of(context, "gemm m=1 n=16384 k=4096");
    ck_assert(decode.tile_m == 16 && decode.split_k == 1);
    ck_assert_int_le(plan_of(context, "gemm m=65536 n=16 k=4096").tile_n, 16);
    ck_assert_int_gt(plan_of(context, "gemm m=16 n=16 k=65536").split_k, 8);
    ck_assert_int_eq(plan_of(context, "gemm m=16 n=16 k=256").split_k, 1);
    ckj_context_destroy(context);
}
END_TEST

/* 19 x 16 tiles of 224 x 256 fill 304 units exactly, and 256 units twice. */
START_TEST(the_last_round_of_workgroups_counts)
{
    ckj_context *all = chip("gfx942");
    ckj_context *fewer = open_context(
        (ckj_options){.device = CKJ_DEVICE_NONE, .target = "gfx942", .compute_units = 256});
    ck_assert_int_eq(plan_of(all, "gemm m=4096 n=4096 k=8192").tile_m, 224);
    ck_assert_int_eq(plan_of(fewer, "gemm m=4096 n=4096 k=8192").tile_m, 256);
    ckj_context_destroy(all);
    ckj_context_destroy(fewer);
}
END_TEST

START_TEST(splits_only_where_that_is_allowed)
{
    static const char *const refusing[] = {"no_workspace=1", "groups=2",  "batch_invariant=1",
                                           "split_k=1",      "dynamic=n", "dynamic=batch"};
    ckj_context *context = chip("gfx942");
    const char *const thin = "gemm m=16 n=64 k=65536 c=f32";
    ck_assert_int_gt(plan_of(context, "%s", thin).split_k, 1);
    ck_assert_int_gt(plan_of(context, "%s no_workspace=1 atomic_split=1", thin).split_k, 1);
    for (size_t i = 0; i < COUNT_OF(refusing); i++)
        ck_assert_msg(plan_of(context, "%s %s", thin, refusing[i]).split_k == 1, "%s", refusing[i]);
    ckj_context_destroy(context);
}
END_TEST

START_TEST(a_dynamic_m_has_few_kernels_and_a_bounded_workspace)
{
    ckj_context *context = chip(chips[_i]);
    for (int n = 16; n <= 65536; n *= 4) {
        for (int k = 64; k <= 65536; k *= 4) {
            const outline o = outline_of(context, "gemm dynamic=m n=%d k=%d", n, k);
            ck_assert(o.count >= 1 && o.all <= 8);
            ck_assert(o.parts[o.count - 1].max_m == INT64_MAX);
            for (const ckj_gemm_part *p = o.parts; p < o.parts + o.count; p++) {
                ck_assert(p == o.parts || p[-1].max_m < p->max_m);
                ck_assert(p->plan.split_k == 1 ||
                          4.0 * p->plan.split_k * (double)p->max_m * n <= 64 << 20);
            }
        }
    }
    const outline o = outline_of(context, "gemm dynamic=m n=8192 k=8192");
    ck_assert(plan_at(o, 1).tile_m <= 64 && plan_at(o, 65536).tile_m >= 128);
    ckj_context_destroy(context);
}
END_TEST

START_TEST(batch_invariance_fixes_the_order_of_sums)
{
    static const char *const operands[] = {"", "a=f16:col c=f16:col batch=3", "a=f16:col",
                                           "b=u4:col group=128", "a=e4m3 b=e4m3:col scale=block"};
    ckj_context *context = chip(chips[_i]);
    for (size_t i = 0; i < COUNT_OF(operands); i++) {
        const char *const format = "gemm n=256 k=16384 batch_invariant=1";
        const outline any = outline_of(context, "%s dynamic=m %s", format, operands[i]);
        const ckj_plan first = plan_at(any, 1);
        for (int m = 1; m < 100000; m = 3 * m + 1) {
            const ckj_plan plans[] = {plan_at(any, m),
                                      plan_of(context, "%s m=%d %s", format, m, operands[i])};
            for (const ckj_plan *p = plans; p < plans + COUNT_OF(plans); p++)
                ck_assert(p->tile_k == first.tile_k && p->mma == first.mma && p->split_k == 1);
        }
        ck_assert_uint_gt(any.count, 1);
    }
    ckj_context_destroy(context);
}
END_TEST

START_TEST(what_the_caller_sets_is_kept)
{
    ckj_context *context = chip("gfx942");
    const char *const small = "gemm m=1 n=16 k=4096";
    ckj_plan plan = plan_of(context, "%s tile=256x128x32", small);
    ck_assert(plan.tile_m == 256 && plan.tile_n == 128 && plan.tile_k == 32);
    plan = plan_of(context, "%s waves=4x2 mma=32", small);
    ck_assert(plan.waves_m == 4 && plan.waves_n == 2 && plan.mma == 32);
    plan = plan_of(context, "%s pipeline=v2 stages=7 split_k=5 lds=padded", small);
    ck_assert_str_eq(plan.pipeline, "memory");
    ck_assert(plan.stages == 7 && plan.split_k == 5 && plan.lds == CKJ_PADDED);
    ck_assert_int_eq(outline_of(context, "gemm dynamic=m n=64 k=64 tile=64x64x32").count, 1);
    ckj_context_destroy(context);
}
END_TEST

START_TEST(a_wish_that_cannot_be_kept_names_its_cause)
{
    static const char *const cases[][3] = {{"gfx942", "tile=256x256x128", "KiB of LDS"},
                                           {"gfx942", "pipeline=fastest", "unknown pipeline"},
                                           {"gfx942", "waves=3x1", "3x1"},
                                           {"gfx1100", "mma=32", "edge 32"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ckj_context *context = chip(cases[i][0]);
        const outline o = outline_of(context, "gemm m=512 n=512 k=512 %s", cases[i][1]);
        const ckj_error error = o.error;
        assert_fails(o.status, CKJ_INVALID, cases[i][2]);
        ckj_context_destroy(context);
    }
}
END_TEST

START_TEST(candidates_start_with_the_choice_and_all_fit)
{
    ckj_error error;
    ckj_candidate found[128];
    size_t count = 0;
    ckj_context *context = chip(chips[_i]);
    const char *const text = "gemm dynamic=m n=2048 k=2048 mma=16";
    ckj_gemm_case *problem = parse(text);
    assert_ok(
        ckj_gemm_candidates(context, &problem->desc, 300, found, COUNT_OF(found), &count, &error));
    ck_assert_uint_ge(count, 24);
    const ckj_plan chosen = plan_at(outline_of(context, "%s", text), 300);
    ck_assert_mem_eq(&found[0].plan, &chosen, sizeof chosen);
    for (size_t i = 0; i < count; i++) {
        const ckj_estimate *e = &found[i].estimate;
        const ckj_plan again = plan_of(context, "gemm dynamic=m n=2048 k=2048 %s",
                                       ckj_plan_print(&found[i].plan).text);
        ck_assert_mem_eq(&again, &found[i].plan, sizeof again);
        ck_assert_int_eq(again.mma, 16);
        ck_assert(i < 2 || found[i - 1].estimate.total <= e->total);
        ck_assert(e->loop >= fmax(e->matrix, e->memory) && e->total > e->loop);
    }
    assert_fails(ckj_gemm_candidates(context, &problem->desc, -1, found, 1, &count, &error),
                 CKJ_INVALID, "dynamic m needs a value");
    ckj_free(problem);
    ckj_context_destroy(context);
}
END_TEST

static void assert_explains(ckj_context *context, const char *problem_text, const char *words)
{
    ckj_error error;
    char *text = NULL;
    ckj_gemm_case *problem = parse(problem_text);
    assert_ok(ckj_gemm_explain(context, &problem->desc, 0, 3, &text, &error));
    ck_assert_msg(strstr(text, words), "%s", text);
    ckj_free(text);
    ckj_free(problem);
}

START_TEST(an_explanation_names_the_limit)
{
    ckj_context *context = chip("gfx942");
    assert_explains(context, "gemm m=8192 n=8192 k=8192", "matrix unit (the limit)");
    assert_explains(context, "gemm m=1 n=32768 k=8192", "memory bandwidth (the limit)");
    assert_explains(context, "gemm m=64 n=64 k=64", "not a timing");
    assert_explains(context, "gemm m=0 n=64 k=64", "nothing to multiply");
    ckj_context_destroy(context);
}
END_TEST

START_TEST(plans_fit_gpus_with_99_kib_of_shared_memory)
{
    static const char *const targets[] = {"sm_86", "sm_89", "sm_120"};
    ckj_context *context = chip(targets[_i]);
    ckj_problem_list *list = NULL;
    ckj_error error;
    assert_ok(ckj_problem_list_read(CKJ_SOURCE_DIR "/bench/problems.txt", &list, &error));
    ck_assert_uint_gt(list->count, 0);
    for (size_t i = 0; i < list->count; i++) {
        ckj_gemm_case *problem = parse(list->problems[i]);
        ckj_builder *builder = NULL;
        ckj_kernel *kernel = NULL;
        ckj_kernel_info info;
        assert_ok(ckj_gemm_build(context, &problem->desc, 0, &builder, &error));
        assert_ok(ckj_kernel_compile(context, builder, &kernel, &error));
        ckj_kernel_inspect(kernel, &info);
        ck_assert_msg(info.lds_bytes <= 99 << 10, "%s", list->problems[i]);
        ckj_kernel_release(kernel);
        ckj_builder_destroy(builder);
        ckj_free(problem);
    }
    ckj_free(list);
    ckj_context_destroy(context);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, plans_fit_gpus_with_99_kib_of_shared_memory, 0, 3);
    tcase_add_loop_test(tests, every_problem_gets_a_plan_on_every_target, 0, COUNT_OF(kinds));
    tcase_add_loop_test(tests, tiles_follow_the_shape, 0, COUNT_OF(chips));
    tcase_add_test(tests, the_last_round_of_workgroups_counts);
    tcase_add_test(tests, splits_only_where_that_is_allowed);
    tcase_add_loop_test(tests, a_dynamic_m_has_few_kernels_and_a_bounded_workspace, 0,
                        COUNT_OF(chips));
    tcase_add_loop_test(tests, batch_invariance_fixes_the_order_of_sums, 0, COUNT_OF(chips));
    tcase_add_test(tests, what_the_caller_sets_is_kept);
    tcase_add_test(tests, a_wish_that_cannot_be_kept_names_its_cause);
    tcase_add_loop_test(tests, candidates_start_with_the_choice_and_all_fit, 0, COUNT_OF(chips));
    tcase_add_test(tests, an_explanation_names_the_limit);
}

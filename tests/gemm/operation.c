/* Preparing and launching: what an operation holds, which kernel a launch takes, and refusals. */
#include "tests/gemm/rig/rig.h"

#include <ckjit/builder.h>
#include <ckjit/cache.h>
#include <sched.h>
#include <stdio.h>

static ckj_error error;

static ckj_gemm *prepare(rig *r)
{
    ckj_gemm *gemm = NULL;
    assert_ok(operands_upload(&r->o, &error));
    assert_ok(ckj_gemm_prepare(r->o.context, &r->problem->desc, &gemm, &error));
    return gemm;
}

static uint64_t compiles(const ckj_context *context)
{
    ckj_cache_stats stats;
    ckj_cache_get_stats(context, &stats);
    return stats.compiles;
}

static const struct {
    const char *keys, *roles; /* fast, finish, general or realign: F, S, G or R */
} outlines[] = {
    {"split_k=1", "FG"},
    {"split_k=1 align=16", "F"},
    {"split_k=2", "FSG"},
    {"split_k=1 align=16 dynamic=k", "FFG"},
    {"split_k=1 align=16 dynamic=ldc", "FG"},
    {"split_k=1 align=8 dynamic=k,ldc", "F"},
};

START_TEST(a_general_kernel_stands_by_only_where_it_may_be_needed)
{
    const rig *r = rig_open(host("gfx942"), "gemm m=64 n=64 k=256 %s", outlines[_i].keys);
    ckj_gemm_part parts[CKJ_MAX_PARTS];
    size_t count = 0;
    char roles[CKJ_MAX_PARTS + 1] = "";
    assert_ok(ckj_gemm_outline(r->o.context, &r->problem->desc, parts, &count, &error));
    for (size_t i = 0; i < count; i++)
        roles[i] = "FSGR"[parts[i].role];
    ck_assert_str_eq(roles, outlines[_i].roles);
    ck_assert_uint_eq(compiles(r->o.context), 0);
}

START_TEST(one_operation_serves_every_m_without_compiling)
{
    static const int sizes[] = {1, 2, 16, 17, 64, 65, 300};
    uint64_t after_first = 0;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        rig *r = rig_open(host("gfx942"), "gemm m=%d n=72 k=256 dynamic=m align=16", sizes[i]);
        assert_right(r);
        ck_assert(r->trial.part.role == CKJ_ROLE_FAST && r->trial.part.max_m >= sizes[i]);
        after_first = i ? after_first : compiles(r->o.context);
        ck_assert_uint_eq(compiles(r->o.context), after_first);
    }
}

START_TEST(what_the_fast_kernel_refuses_still_computes)
{
    static const char *const awkward[] = {"k=64 lda=64", "k=61 lda=64", "k=64 lda=67"};
    for (size_t i = 0; i < COUNT_OF(awkward); i++) {
        rig *r = rig_open(host("gfx942"), "gemm m=20 n=24 %s dynamic=k,lda split_k=2", awkward[i]);
        assert_right(r);
        ck_assert_int_eq(r->trial.part.role, i ? CKJ_ROLE_GENERAL : CKJ_ROLE_FAST);
    }
    assert_right(
        rig_open(host("gfx942"), "gemm m=20 n=24 k=64 lda=1048576 dynamic=k,lda split_k=2"));
    assert_right(
        rig_open(host("gfx942"), "gemm m=20 n=24 k=64 lda=1048576 dynamic=k,lda split_k=1"));
}

START_TEST(a_dynamic_k_takes_a_fast_kernel_up_to_its_documented_limit)
{
    static const char *const variants[] = {"dynamic=k", "dynamic=m,n,k", "dynamic=k split_k=4",
                                           "dynamic=k a=f32 b=f32:col",
                                           "dynamic=k a=i8 b=i8:col c=i32"};
    for (int k_log2 = 18; k_log2 <= 24; k_log2++) {
        char text[128];
        snprintf(text, sizeof text, "gemm m=4096 n=4096 k=%d %s", 1 << k_log2, variants[_i]);
        ckj_gemm_case *problem = NULL;
        ckj_gemm_part parts[CKJ_MAX_PARTS];
        size_t count = 0, index = 0;
        assert_ok(ckj_gemm_parse(text, &problem, &error));
        assert_ok(ckj_gemm_outline(host("gfx942"), &problem->desc, parts, &count, &error));
        assert_ok(
            ckj_gemm_find_part(host("gfx942"), &problem->desc, &problem->args, &index, &error));
        ck_assert_msg(parts[index].role == CKJ_ROLE_FAST, "%s", text);
        ckj_free(problem);
    }
}

START_TEST(the_fast_kernel_for_a_large_dynamic_k_computes)
{
    enum { K = (1 << 20) + 64 };
    rig *r = rig_open(host("gfx942"), "gemm m=2 n=8 k=%d dynamic=k c=f32", K);
    rig_fill(r, TENSOR_A, 1);
    rig_fill(r, TENSOR_B, 1);
    assert_all(r, K);
    ck_assert_int_eq(r->trial.part.role, CKJ_ROLE_FAST);
}

static const struct {
    const char *target, *keys;
    bool copies;
} misaligned[] = {
    {"sm_90", "m=1025 n=1023 k=516", true},
    {"gfx942", "m=1025 n=1023 k=516", false}, /* its wide loads need only a word's alignment */
    {"gfx942", "m=513 n=515 k=1021 a=i8:col b=i8:col c=i32 batch=2 stride_b=0 split_k=2", true},
    {"gfx942", "m=1024 n=1024 k=513 lda=520", true},
    {"gfx942", "m=1024 n=1024 k=513 no_workspace=1", false},
    {"gfx942", "m=16 n=32768 k=1025 lda=1032 split_k=1", false}, /* B has too few uses */
};

START_TEST(large_misaligned_operands_are_copied_first)
{
    rig *r = rig_open(host(misaligned[_i].target), "gemm %s", misaligned[_i].keys);
    ckj_gemm_part parts[CKJ_MAX_PARTS];
    size_t count = 0;
    assert_ok(ckj_gemm_outline(r->o.context, &r->problem->desc, parts, &count, &error));
    ck_assert((parts[count - 1].role == CKJ_ROLE_REALIGN) == misaligned[_i].copies);
    if (misaligned[_i].copies)
        assert_right(r);
}

START_TEST(misaligned_pointers_compute)
{
    trial t;
    assert_ok(trial_run_text(host("gfx942"), "gemm m=20 n=24 k=64 beta=1 epilogue=bias",
                             (operand_options){.misalign = true}, (trial_options){0}, &t, &error));
    ck_assert_msg(!t.verdict.fault[0] && t.part.role == CKJ_ROLE_GENERAL, "%s", t.verdict.fault);
}

START_TEST(a_bad_launch_names_its_cause_and_changes_nothing)
{
    rig *r = rig_open(host("gfx942"), "gemm m=8 n=16 k=256 batch=2 lda=256 split_k=2 "
                                      "dynamic=m,k,ldc,stride_c tile=32x32x32");
    ckj_gemm *gemm = prepare(r);
    tensor *c = &r->o.tensors[TENSOR_C], workspace;
    ckj_gemm_args good = r->o.args;
    good.workspace_bytes = ckj_gemm_workspace_for(gemm, &good);
    ck_assert(good.workspace_bytes > 0 && ckj_gemm_workspace_bytes(gemm) == SIZE_MAX);
    assert_ok(
        operands_allocate_bytes(&r->o, "workspace", good.workspace_bytes, &workspace, &error));
    assert_ok(tensor_upload(c, r->o.context, &error));
    good.workspace = workspace.device;

    ckj_gemm_args bad[] = {good, good, good, good, good, good, good, good, good, good};
    bad[0].m = -1;
    bad[1].k = 264;
    bad[2].ldc = 8;
    bad[3].stride_c = 16;
    bad[4].stride_c = INT64_MAX;
    bad[5].c = NULL;
    bad[6].c = c->device + 1;
    bad[7].workspace_bytes--;
    bad[8].workspace = workspace.device + 4;
    bad[9].reserved[7] = 1;
    const char *const causes[] = {"m is -1",
                                  "lda is 256, too small",
                                  "ldc is 8",
                                  "overlap",
                                  "stride_c is",
                                  "c is NULL",
                                  "c is not a multiple of 2",
                                  "needs a workspace",
                                  "aligned to 16",
                                  "reserved"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_fails(ckj_gemm_launch(gemm, &bad[i], NULL, &error), CKJ_INVALID, causes[i]);
    ck_assert_mem_eq(c->device, c->host, c->bytes);
    assert_ok(ckj_gemm_launch(gemm, &good, NULL, &error));
    tensor_free(&workspace, r->o.context);
    ckj_gemm_release(gemm);
}

START_TEST(a_plan_that_does_not_fit_is_refused_before_compiling)
{
    const rig *r = rig_open(host("gfx942"), "gemm m=512 n=512 k=512 tile=256x256x256");
    ckj_gemm *gemm = NULL;
    assert_fails(ckj_gemm_prepare(r->o.context, &r->problem->desc, &gemm, &error), CKJ_INVALID,
                 "LDS");
    ck_assert(!gemm && compiles(r->o.context) == 0);
}

START_TEST(an_operation_is_found_by_what_its_description_points_to)
{
    rig *r = rig_open(host("gfx942"), "gemm m=16 n=16 k=32 epilogue=x0+x1*2 d=f32:n align=16");
    ckj_gemm *first = prepare(r), *others[3] = {0};
    ckj_gemm_desc desc = r->problem->desc;
    ckj_formula formula = *desc.epilogue;
    ckj_d_tensor d = *desc.d;
    desc.epilogue = &formula;
    desc.d = &d;
    assert_ok(ckj_gemm_prepare(r->o.context, &desc, &others[0], &error));
    d.shape = CKJ_PER_ROW;
    assert_ok(ckj_gemm_prepare(r->o.context, &desc, &others[1], &error));
    assert_ok(ckj_formula_parse("x0+x1*3", &formula, &error));
    assert_ok(ckj_gemm_prepare(r->o.context, &desc, &others[2], &error));
    ck_assert(others[0] == first && others[1] != first && others[2] != others[1]);
    ck_assert_uint_eq(compiles(r->o.context), 3 * ckj_gemm_parts(first, NULL));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        ckj_gemm_release(others[i]);
    ckj_gemm_release(first);
}

START_TEST(preparing_in_the_background_copies_the_description)
{
    static const char text[] = "gemm m=16 n=16 k=32 epilogue=bias,relu align=16";
    ckj_context *context = host("gfx942");
    ckj_pending *pending[2] = {0};
    for (int i = 0; i < 2; i++) {
        ckj_gemm_case *problem = NULL;
        assert_ok(ckj_gemm_parse(text, &problem, &error));
        problem->desc.plan.pipeline[0] = i ? '?' : 0;
        assert_ok(ckj_gemm_prepare_async(context, &problem->desc, &pending[i], &error));
        ckj_free(problem);
    }
    ckj_gemm *gemm = NULL;
    assert_fails(ckj_pending_finish(pending[1], &gemm, &error), CKJ_INVALID, "pipeline");
    while (!ckj_pending_is_ready(pending[0]))
        sched_yield();
    assert_ok(ckj_pending_finish(pending[0], &gemm, &error));
    assert_right(rig_open(context, text));
    ck_assert_uint_eq(compiles(context), ckj_gemm_parts(gemm, NULL));
    ckj_gemm_release(gemm);
    rig_close_context(); /* after a background prepare, exit leaves kernels loaded */
}

START_TEST(a_part_can_be_had_as_a_builder)
{
    const rig *r = rig_open(host("gfx942"), "gemm m=64 n=64 k=64 tile=64x64x32 split_k=1 align=16");
    ckj_builder *builder = NULL;
    assert_fails(ckj_gemm_build(r->o.context, &r->problem->desc, 1, &builder, &error), CKJ_INVALID,
                 "no kernel 1");
    assert_ok(ckj_gemm_build(r->o.context, &r->problem->desc, 0, &builder, &error));
    ck_assert_ptr_nonnull(strstr(ckj_builder_print(builder), "ckj_gemm_f16_f16_f16_64x64x32"));
    ckj_builder_destroy(builder);
}

/* The first row of A is the same for every m, and so must that of C be. With a column-major A, the
 * sizes that are no multiple of 8 take the general kernel. */
START_TEST(batch_invariant_rows_keep_their_bits)
{
    static const int sizes[] = {1, 8, 17, 72, 200, 700};
    float first[24];
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        rig *r =
            rig_open(host(_i / 2 ? "gfx1201" : "gfx942"),
                     "gemm m=%d n=24 k=2056 a=f16:%s c=f32 dynamic=m batch_invariant=1 align=16",
                     sizes[i], _i % 2 ? "col" : "row");
        const tensor *a = &r->o.tensors[TENSOR_A], *c = &r->o.tensors[TENSOR_C];
        dice d = {1};
        for (int64_t k = 0; k < a->cols; k++)
            number_put(CKJ_F16, a->host, tensor_index(a, 0, 0, k), dice_between(&d, -1, 1));
        assert_right(r);
        ck_assert((r->trial.part.role == CKJ_ROLE_GENERAL) == (_i % 2 && sizes[i] % 8));
        if (i == 0)
            memcpy(first, c->device, sizeof first);
        ck_assert_mem_eq(c->device, first, sizeof first);
    }
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_general_kernel_stands_by_only_where_it_may_be_needed, 0,
                        COUNT_OF(outlines));
    tcase_add_test(tests, one_operation_serves_every_m_without_compiling);
    tcase_add_test(tests, what_the_fast_kernel_refuses_still_computes);
    tcase_add_loop_test(tests, large_misaligned_operands_are_copied_first, 0, COUNT_OF(misaligned));
    tcase_add_loop_test(tests, a_dynamic_k_takes_a_fast_kernel_up_to_its_documented_limit, 0, 5);
    tcase_add_test(tests, the_fast_kernel_for_a_large_dynamic_k_computes);
    tcase_add_test(tests, misaligned_pointers_compute);
    tcase_add_test(tests, a_bad_launch_names_its_cause_and_changes_nothing);
    tcase_add_test(tests, a_plan_that_does_not_fit_is_refused_before_compiling);
    tcase_add_test(tests, an_operation_is_found_by_what_its_description_points_to);
    tcase_add_test(tests, preparing_in_the_background_copies_the_description);
    tcase_add_test(tests, a_part_can_be_had_as_a_builder);
    tcase_add_loop_test(tests, batch_invariant_rows_keep_their_bits, 0, 4);
}

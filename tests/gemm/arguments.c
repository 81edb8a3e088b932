/* A launch refuses arguments that overlap, and arguments that its kernels would ignore. */
#include "tests/gemm/rig/rig.h"

static ckj_error error;
static ckj_gemm *gemm;
static ckj_gemm_args args;
static alignas(16) char workspace[1 << 16];

static void prepare_problem(const char *text)
{
    ckj_gemm_release(gemm);
    rig *r = rig_open(host("gfx942"), "%s m=16 n=16 k=64", text);
    assert_ok(operands_upload(&r->o, &error));
    assert_ok(tensor_upload(&r->o.tensors[TENSOR_C], r->o.context, &error));
    assert_ok(ckj_gemm_prepare(r->o.context, &r->problem->desc, &gemm, &error));
    args = r->o.args;
    args.workspace = workspace;
    args.workspace_bytes = sizeof workspace;
    assert_ok(ckj_gemm_launch(gemm, &args, NULL, &error));
}

static void release_operation(void)
{
    ckj_gemm_release(gemm);
}

#define ASSERT_REFUSED(text, message, ...) \
    prepare_problem(text);                 \
    __VA_ARGS__;                           \
    assert_fails(ckj_gemm_launch(gemm, &args, NULL, &error), CKJ_INVALID, message)

START_TEST(overlapping_arguments_are_named)
{
    ASSERT_REFUSED("gemm", "c overlaps argument a", args.c = (void *)args.a);
    ASSERT_REFUSED("gemm", "c overlaps argument b", args.c = (char *)args.b + 2046);
    ASSERT_REFUSED("gemm split_k=2", "workspace overlaps argument a", args.a = workspace);
    ASSERT_REFUSED("gemm split_k=2", "workspace overlaps argument c", args.c = workspace + 16);
    ASSERT_REFUSED("cgemm", "c overlaps argument c_im", args.c_im = args.c);
    ASSERT_REFUSED("cgemm", "c_im overlaps argument b_im", args.c_im = (void *)args.b_im);
    ASSERT_REFUSED("gemm epilogue=bias", "c overlaps argument d[0]", args.d[0] = args.c);
    ASSERT_REFUSED("gemm epilogue=add", "c overlaps argument d[0]",
                   args.d[0] = (char *)args.c + 32);
    ASSERT_REFUSED("gemm scale=rowcol", "c overlaps argument scale_b", args.scale_b = args.c);
    ASSERT_REFUSED("gemm a_formula=x0*x1", "c overlaps argument a_fused[0]",
                   args.a_fused[0] = args.c);
    ASSERT_REFUSED("gemm groups=2", "c overlaps argument group_rows", args.group_rows = args.c);
}

START_TEST(arguments_that_only_interleave_or_update_in_place_are_accepted)
{
    static alignas(16) uint16_t matrix[16][80];
    prepare_problem("gemm lda=80 ldc=80");
    args.a = &matrix[0][0];
    args.c = &matrix[0][64];
    args.workspace = matrix; /* which this plan does not use */
    assert_ok(ckj_gemm_launch(gemm, &args, NULL, &error));
    args.c = &matrix[0][63];
    assert_fails(ckj_gemm_launch(gemm, &args, NULL, &error), CKJ_INVALID, "overlaps");

    prepare_problem("gemm epilogue=add");
    args.d[0] = args.c;
    args.b = args.a;
    assert_ok(ckj_gemm_launch(gemm, &args, NULL, &error));
}

START_TEST(arguments_that_would_be_ignored_are_named)
{
    ASSERT_REFUSED("gemm b=u4", "argument zero_b is set", args.zero_b = args.a);
    ASSERT_REFUSED("gemm", "argument scale_b is set", args.scale_b = args.a);
    ASSERT_REFUSED("gemm scale=value", "argument scale_a is set", args.scale_a = args.a);
    ASSERT_REFUSED("gemm", "argument d[0] is set", args.d[0] = args.a);
    ASSERT_REFUSED("gemm epilogue=bias", "argument d[15] is set", args.d[15] = args.a);
    ASSERT_REFUSED("gemm", "argument a_im is set", args.a_im = args.a);
    ASSERT_REFUSED("gemm", "argument b_fused[2] is set", args.b_fused[2] = args.a);
    ASSERT_REFUSED("gemm", "argument group_rows is set", args.group_rows = args.a);
    ASSERT_REFUSED("gemm", "argument m is 8, but the description fixes it at 16", args.m = 8);
    ASSERT_REFUSED("gemm dynamic=m", "argument lda is 72", args.lda = 72);
    ASSERT_REFUSED("gemm batch=2", "argument stride_c is 512", args.stride_c = 512);
    ASSERT_REFUSED("gemm", "argument alpha is 2", args.alpha = 2);
    ASSERT_REFUSED("gemm", "argument beta is 1", args.beta = 1);
    ASSERT_REFUSED("gemm dynamic=alpha", "argument alpha_im is 1", args.alpha_im = 1);
    ASSERT_REFUSED("gemm", "argument scale_a_value is 3", args.scale_a_value = 3);
    ASSERT_REFUSED("gemm dynamic=alpha", "beyond the range of f32", args.alpha = 1e39);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, release_operation);
    tcase_add_test(tests, overlapping_arguments_are_named);
    tcase_add_test(tests, arguments_that_only_interleave_or_update_in_place_are_accepted);
    tcase_add_test(tests, arguments_that_would_be_ignored_are_named);
}

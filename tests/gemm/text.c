/* Problems as text, the checks on a description, and list files. */
#include "lib/gemm/problem.h"
#include "tests/support/test.h"
#include "tools/run/sweep.h"

#include <stdio.h>

static ckj_error error;

static char *reprint(const char *text)
{
    ckj_gemm_case *parsed = NULL;
    char *printed = NULL;
    ck_assert_msg(ckj_gemm_parse(text, &parsed, &error) == CKJ_OK, "%s: %s", text, error.message);
    assert_ok(ckj_gemm_print(&parsed->desc, &parsed->args, &printed, &error));
    ckj_free(parsed);
    return printed;
}

#define G "gemm m=4 n=6 k=8"

static const char *const spellings[][2] = {
    {"  GEMM\tK=8 N=6 M=4 A=F16:ROW b=f16 lda=8 alpha=1 beta=-0 batch=1 stride_a=99\r\n", G},
    {G " scale=none epilogue=none preshuffle=0 zeros=0 store=set lds=swizzled", G},
    {G " b=bf16 c=f32:col ldc=4 ldb=9", G " b=bf16:col c=f32:col ldb=9"},
    {G " batch=2 stride_a=32 stride_b=0", G " batch=2 stride_b=0"},
    {G " alpha=0 beta=0.1 align=256", G " alpha=0 beta=0.1 align=16"},
    {G " dynamic=beta,lda,m beta=2", G " lda=8 beta=2 dynamic=m,lda,beta"},
    {"gemm n=6 k=8 dynamic=m", "gemm n=6 k=8 dynamic=m"},
    {G " dynamic=m, n", G " dynamic=m,n"},
    {G " dynamic=m , n epilogue=bias, gelu", G " dynamic=m,n epilogue=gelu(x0+x1) d=f16:n"},
    {G " epilogue=x0+x1+x2 d=f32:m, f16:n", G " epilogue=x0+x1+x2 d=f32:m,f16:n"},
    {G " tile=64x_x_ flush_subnormals=1", G " flush_subnormals=1 tile=64x_x_"},
    {G " epilogue=bias,gelu,mul", G " epilogue=gelu(x0+x2)*x1 d=f16:mn,f16:n"},
    {G " epilogue=t0 = x0 + x1; t0 * 2 d=f32:m", G " epilogue=(x0+x1)*2 d=f32:m"},
    {G " b=f16:row preshuffle=tile k_block=64", G " preshuffle=tile"},
    {G " b=u4 group=32 zeros=1 preshuffle=lane", G " b=u4:col group=32 zeros=1 preshuffle=1"},
    {G " pipeline=V3 tile=64X32x16 waves=2x1", G " tile=64x32x16 waves=2x1 pipeline=v3"},
    {"c" G " complex=planar alpha=2j beta=1-0.5i", "c" G " alpha=0+2i beta=1-0.5i"},
};

START_TEST(a_problem_has_one_printed_form)
{
    char *printed = reprint(spellings[_i][0]);
    ck_assert_str_eq(printed, spellings[_i][1]);
    ckj_free(printed);
}

START_TEST(random_problems_are_legal_and_survive_printing)
{
    ckj_context *context = NULL;
    assert_ok(ckj_context_create(&(ckj_options){.device = CKJ_DEVICE_NONE}, &context, &error));
    for (int i = 0; i < 5000; i++) {
        char text[SWEEP_TEXT_BYTES];
        sweep_problem(context, SWEEP_ALL, 1, i, text);
        char *printed = reprint(text);
        ckj_gemm_case *cases[2] = {0};
        ckj_problem problems[2];
        for (int j = 0; j < 2; j++) {
            assert_ok(ckj_gemm_parse(j ? printed : text, &cases[j], &error));
            assert_ok(ckj_problem_from_desc(&cases[j]->desc, &problems[j], &error));
        }
        ck_assert_mem_eq(&problems[0], &problems[1], sizeof problems[0]);
        ck_assert_mem_eq(&cases[0]->desc.plan, &cases[1]->desc.plan, sizeof(ckj_plan));
        ckj_free(cases[0]);
        ckj_free(cases[1]);
        ckj_free(printed);
    }
    ckj_context_destroy(context);
}

static const char *const refusals[][2] = {
    {"", "starts with gemm or cgemm"},
    {"gemm m=4 n=6", "k is required"},
    {G " colour=red", "unknown key 'colour'"},
    {G " fast", "expected key=value, not 'fast'"},
    {G " m=4", "m is given twice"},
    {G " lda=", "lda has no value"},
    {G " lda=-8", "not negative"},
    {G " lda=8.5", "whole number"},
    {G " lda=99999999999999999999", "63 bits"},
    {"gemm m=2147483648 n=1 k=1", "m is 2147483648, but must be from 0 to 2147483647"},
    {"gemm m=2147483647 n=1 k=1 lda=1099511627776", "a spans more than"},
    {G " batch=2147483647 stride_b=1099511627776", "b spans more than"},
    {G " lda=7", "lda is 7, too small a leading dimension for rows of 8"},
    {G " lda=0", "lda is 0, too small"},
    {G " c=f16:col ldc=3 dynamic=m", "ldc is 3, too small a leading dimension for columns of 4"},
    {G " batch=0", "batch must be at least 1"},
    {G " batch=2 stride_c=23", "batches of C overlap"},
    {G " batch=2 stride_c=0 store=atomic_add beta=1", "batches of C overlap"},
    {G " a=f17", "unknown type 'f17'"},
    {G " a=f16:diagonal", "'diagonal' is none of row, col"},
    {G " a=i32", "a cannot be of type i32"},
    {G " c=u4", "c cannot be of type u4"},
    {G " a=f64", "f64 and i8 do not mix"},
    {G " a=f32 b=u4", "u4 weights need a of type f16 or bf16"},
    {G " b=u4:row", "column-major"},
    {G " b=u4 ldb=9", "must be even"},
    {G " b=u4 batch=2 stride_b=49", "must be a multiple of 2"},
    {G " b=u4 group=48", "power of two"},
    {G " b=u4 scale=tensor", "their own scales"},
    {G " group=32", "group needs b of type u4"},
    {G " zeros=1", "zero points need"},
    {G " a=e2m1 b=e2m1", "needs MX scales"},
    {G " scale=mx", "MX scales need"},
    {G " scale=block", "block scales need"},
    {G " b=f32 preshuffle=1", "cannot be pre-shuffled"},
    {G " preshuffle=tile k_block=4", "16 to 1024 bytes"},
    {G " preshuffle=1 b_formula=x0", "cannot take a pre-shuffled b"},
    {G " a_formula=x4", "a_formula reads x4, but its last input is x3"},
    {G " epilogue=x0+x1", "the epilogue reads x1"},
    {G " epilogue=relu(x0", "epilogue: formula: expected ')'"},
    {G " epilogue=bias,swish", "unknown step 'swish'"},
    {G " epilogue=bias d=f32:n", "not with steps"},
    {G " d=f32:n", "need an epilogue"},
    {G " store=atomic_max", "f32, f64 or i32, not f16"},
    {G " atomic_split=1 epilogue=relu", "takes no epilogue"},
    {G " atomic_split=1 c=i8", "not i8"},
    {G " split_k=2 no_workspace=1", "needs a workspace"},
    {G " groups=2 batch=2", "groups need a batch of 1"},
    {G " groups=2 split_k=2", "groups need a split_k of 1"},
    {G " alpha=1+2i", "needs a complex GEMM"},
    {G " alpha=inf", "alpha must be finite"},
    {G " alpha=1,5", "expected a number"},
    {G " complex=planar", "needs cgemm"},
    {"c" G " b=bf16", "of one type"},
    {"c" G " epilogue=relu", "takes no epilogue"},
    {G " align=12", "power of two"},
    {G " tile=64x64", "three counts"},
    {G " tile=0x0x0", "no count of 0"},
    {G " waves=2x0", "no count of 0"},
    {G " split_k=0", "no count of 0"},
    {G " mma=8", "16 or 32"},
    {G " dynamic=m,tile", "expected some of"},
};

START_TEST(an_invalid_problem_names_its_cause)
{
    ckj_gemm_case *parsed = NULL;
    assert_fails(ckj_gemm_parse(refusals[_i][0], &parsed, &error), CKJ_INVALID, refusals[_i][1]);
    ck_assert_ptr_null(parsed);
}

START_TEST(what_text_cannot_say_is_checked_too)
{
    const ckj_gemm_desc good = {4, 6, 8, .a.type = CKJ_F16, .b.type = CKJ_F16, .c.type = CKJ_F16};
    ckj_gemm_desc bad[] = {good, good, good, good, good, good, good, good, good};
    bad[0].a.type = CKJ_NO_TYPE;
    memset(&bad[1].c.order, 2, sizeof(ckj_order));
    bad[2].m = -2;
    bad[3].a.ld = CKJ_BROADCAST;
    bad[4].flags = 1U << 31;
    bad[5].reserved[3] = 1;
    bad[6].d_count = 1;
    bad[7].beta.kind = 3;
    memset(bad[8].plan.pipeline, 'v', sizeof bad[8].plan.pipeline);
    const char *const causes[] = {"(no type)", "an order",     "m is -2",
                                  "lda is -2", "unknown bits", "reserved",
                                  "d is NULL", "kind of beta", "has no end"};
    ckj_problem problem;
    assert_ok(ckj_problem_from_desc(&good, &problem, &error));
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_fails(ckj_problem_from_desc(&bad[i], &problem, &error), CKJ_INVALID, causes[i]);
}

START_TEST(defaults_are_resolved)
{
    ckj_gemm_case *parsed = NULL;
    ckj_problem problem;
    assert_ok(ckj_gemm_parse("gemm m=4 n=6 k=7 batch=3 b=u4 c=f16:col dynamic=m", &parsed, &error));
    assert_ok(ckj_problem_from_desc(&parsed->desc, &problem, &error));
    const ckj_gemm_desc *d = &problem.desc;
    ck_assert(d->a.ld == 7 && d->b.ld == 8 && d->c.ld == CKJ_PACKED && d->align == 16);
    ck_assert(d->a.stride == CKJ_PACKED && d->b.stride == 48 && d->c.stride == CKJ_PACKED);
    const ckj_gemm_args *x = &parsed->args;
    ck_assert(x->m == 4 && x->ldc == 4 && x->stride_a == 28 && x->stride_c == 24 && x->alpha == 1);
    ckj_free(parsed);
}

static const char *file_with(const char *bytes, size_t size)
{
    static char path[256];
    snprintf(path, sizeof path, "%s/list", scratch_folder());
    FILE *file = fopen(path, "wb");
    ck_assert(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
    return path;
}

#define FILE_WITH(literal) file_with(literal, sizeof(literal) - 1)

START_TEST(a_list_reads_the_same_however_it_was_saved)
{
    const char *const files[] = {
        "# layers\n" G "\n\n" G " beta=1\n",
        "\xEF\xBB\xBF# layers\r\n  " G " \t# one\r\n \r\n" G " beta=1",
        "\r" G "\r\r" G " beta=1#\r\r",
    };
    ckj_problem_list *list = NULL;
    assert_ok(ckj_problem_list_read(file_with(files[_i], strlen(files[_i])), &list, &error));
    ck_assert(list->count == 2 && list->lines[0] == 2 && list->lines[1] == 4);
    ck_assert_str_eq(list->problems[0], G);
    ck_assert_str_eq(list->problems[1], G " beta=1");
    ckj_free(list);
}

START_TEST(a_bad_list_names_its_cause)
{
    ckj_problem_list *list = NULL;
    assert_fails(ckj_problem_list_read(FILE_WITH(G "\n\n" G " lda=1"), &list, &error), CKJ_INVALID,
                 "list:3: lda is 1");
    assert_fails(ckj_problem_list_read(FILE_WITH("\xFF\xFEg\0e\0"), &list, &error), CKJ_INVALID,
                 "UTF-16");
    assert_fails(ckj_problem_list_read(scratch_folder(), &list, &error), CKJ_IO_FAILED,
                 "directory");
    static char line[CKJ_MAX_PROBLEM_BYTES + 1];
    memset(line, 'x', sizeof line);
    assert_fails(ckj_problem_list_read(file_with(line, sizeof line), &list, &error), CKJ_INVALID,
                 "at most 16384 bytes");
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_problem_has_one_printed_form, 0, COUNT_OF(spellings));
    tcase_add_test(tests, random_problems_are_legal_and_survive_printing);
    tcase_add_loop_test(tests, an_invalid_problem_names_its_cause, 0, COUNT_OF(refusals));
    tcase_add_test(tests, what_text_cannot_say_is_checked_too);
    tcase_add_test(tests, defaults_are_resolved);
    tcase_add_loop_test(tests, a_list_reads_the_same_however_it_was_saved, 0, 3);
    tcase_add_test(tests, a_bad_list_names_its_cause);
}

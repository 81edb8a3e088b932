/* A planar complex GEMM the way Composable Kernel does it: four real GEMMs, two elementwise kernels
 * and a workspace of twice C. It is checked against ck-jit's own, which is one launch. */
#include "example.h"

enum { M = 72, N = 100, K = 136 };

static const ckj_gemm_desc real_desc = {.m = M,
                                        .n = N,
                                        .k = K,
                                        .a = {.type = CKJ_F16},
                                        .b = {.type = CKJ_F16, .order = CKJ_COL_MAJOR},
                                        .c = {.type = CKJ_F32},
                                        .flags = CKJ_NO_WORKSPACE,
                                        .align = 16};

static ckj_elementwise *prepare_combiner(ckj_context *context, const char *text)
{
    ckj_formula formula;
    check(ckj_formula_parse(text, &formula, &error));
    const ckj_elementwise_desc desc = {.rank = 2,
                                       .lengths = {M, N},
                                       .output = {.type = CKJ_F32},
                                       .input_count = 2,
                                       .formula = &formula};
    ckj_elementwise *combiner = NULL;
    check(ckj_elementwise_prepare(context, &desc, &combiner, &error));
    return combiner;
}

static void multiply_in_six(ckj_context *context, const ckj_gemm_args *x)
{
    void *first = on_device(context, NULL, sizeof(float[M][N]));
    void *second = on_device(context, NULL, sizeof(float[M][N]));
    const struct {
        const void *times_a, *times_a_im;
        const char *formula;
        void *result;
    } planes[] = {{x->b, x->b_im, "x0 - x1", x->c}, {x->b_im, x->b, "x0 + x1", x->c_im}};

    ckj_gemm *gemm = NULL;
    check(ckj_gemm_prepare(context, &real_desc, &gemm, &error));
    for (size_t i = 0; i < COUNT(planes); i++) {
        const ckj_gemm_args one = {.a = x->a, .b = planes[i].times_a, .c = first};
        const ckj_gemm_args other = {.a = x->a_im, .b = planes[i].times_a_im, .c = second};
        const ckj_elementwise_args both = {.output = planes[i].result, .inputs = {first, second}};
        ckj_elementwise *combiner = prepare_combiner(context, planes[i].formula);
        check(ckj_gemm_launch(gemm, &one, NULL, &error));
        check(ckj_gemm_launch(gemm, &other, NULL, &error));
        check(ckj_elementwise_launch(combiner, &both, NULL, &error));
        check(ckj_synchronize(context, NULL, &error));
        ckj_elementwise_release(combiner);
    }
    ckj_gemm_release(gemm);
}

static void multiply_in_one(ckj_context *context, const ckj_gemm_args *x)
{
    ckj_gemm_desc desc = real_desc;
    desc.complex_storage = CKJ_PLANAR;
    ckj_gemm *gemm = NULL;
    check(ckj_gemm_prepare(context, &desc, &gemm, &error));
    check(ckj_gemm_launch(gemm, x, NULL, &error));
    check(ckj_synchronize(context, NULL, &error));
    ckj_gemm_release(gemm);
}

int main(void)
{
    enum { A = M * K, B = N * K, C = M * N };
    static uint16_t planes[A + A + B + B];
    static float values[COUNT(planes)], results[2][C + C];
    make_up(CKJ_F16, 1, planes, values, COUNT(planes));

    ckj_context *context = open_context();
    const uint16_t *a = on_device(context, planes, sizeof planes), *b = a + A + A;
    for (int fused = 0; fused < 2; fused++) {
        float *c = on_device(context, NULL, sizeof results[0]);
        const ckj_gemm_args args = {
            .a = a, .a_im = a + A, .b = b, .b_im = b + B, .c = c, .c_im = c + C};
        (fused ? multiply_in_one : multiply_in_six)(context, &args);
        check(ckj_download(context, results[fused], c, sizeof results[0], &error));
    }

    int wrong = 0;
    for (int i = 0; i < C + C; i++)
        wrong += !is_close(results[0][i], results[1][i]);
    return finish(context, wrong, COUNT(results[0]));
}

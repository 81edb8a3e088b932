/* C = A * B in f16, on the GPU if there is one and on the host device otherwise. */
#include <ckjit/ckjit.h>
#include <stdio.h>

enum { M = 100, N = 200, K = 300 };

int main(void)
{
    static uint16_t a[M][K], b[N][K]; /* B is column-major */
    static float c[M][N];
    for (int k = 0; k < K; k++) {
        a[k % M][k] = 0x3C00; /* each row of A holds three ones */
        for (int n = 0; n < N; n++)
            ckj_from_floats(CKJ_F16, &(float){(float)n}, &b[n][k], 1, NULL);
    }
    const ckj_gemm_desc desc = {.m = CKJ_DYNAMIC,
                                .n = N,
                                .k = K,
                                .a = {.type = CKJ_F16},
                                .b = {.type = CKJ_F16, .order = CKJ_COL_MAJOR},
                                .c = {.type = CKJ_F32},
                                .flags = CKJ_NO_WORKSPACE};
    ckj_error error;
    ckj_context *context = NULL;
    ckj_gemm *gemm = NULL;
    void *on_a = NULL, *on_b = NULL, *on_c = NULL;
    if (ckj_context_create(NULL, &context, &error) ||
        ckj_gemm_prepare(context, &desc, &gemm, &error) ||
        ckj_device_alloc(context, sizeof a, &on_a, &error) ||
        ckj_device_alloc(context, sizeof b, &on_b, &error) ||
        ckj_device_alloc(context, sizeof c, &on_c, &error) ||
        ckj_upload(context, on_a, a, sizeof a, &error) ||
        ckj_upload(context, on_b, b, sizeof b, &error) ||
        ckj_gemm_launch(gemm, &(ckj_gemm_args){.a = on_a, .b = on_b, .c = on_c, .m = M}, NULL,
                        &error) ||
        ckj_download(context, c, on_c, sizeof c, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    int wrong = 0;
    for (int i = 0; i < M * N; i++)
        wrong += !(c[i / N][i % N] > 3 * (i % N) - 0.01 && c[i / N][i % N] < 3 * (i % N) + 0.01);
    printf("%s: %d of %d elements are wrong\n", ckj_context_target(context), wrong, M * N);
    ckj_device_free(context, on_a);
    ckj_device_free(context, on_b);
    ckj_device_free(context, on_c);
    ckj_gemm_release(gemm);
    ckj_context_destroy(context);
    return wrong != 0;
}

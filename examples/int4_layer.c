/* A linear layer with four-bit weights from a GPTQ checkpoint, on bf16 activations. The weights are
 * imported and pre-shuffled once, when the model loads; the one prepared operation then serves any
 * number of tokens. */
#include "example.h"

enum { TOKENS = 5, OUTPUTS = 96, INPUTS = 512, GROUP = 128, GROUPS = INPUTS / GROUP };

/* The checkpoint's tensors. */
static uint32_t qweight[INPUTS / 8][OUTPUTS], qzeros[GROUPS][OUTPUTS / 8];
static uint16_t scales[GROUPS * OUTPUTS]; /* in f16 */

static float scale_values[GROUPS * OUTPUTS], x[TOKENS * INPUTS], y[TOKENS * OUTPUTS];

static const ckj_gemm_desc desc = {
    .m = CKJ_DYNAMIC,
    .n = OUTPUTS,
    .k = INPUTS,
    .a = {.type = CKJ_BF16},
    .b = {.type = CKJ_U4, .order = CKJ_COL_MAJOR},
    .c = {.type = CKJ_F32},
    .flags = CKJ_ZERO_POINTS,
    .align = 16,
    .group = GROUP,
    .preshuffle = CKJ_LANE_ORDERED,
};

static void make_up_checkpoint(void)
{
    for (uint32_t i = 0; i < INPUTS / 8 * OUTPUTS; i++)
        qweight[i / OUTPUTS][i % OUTPUTS] = i * 2654435761U;
    for (uint32_t i = 0; i < GROUPS * OUTPUTS / 8; i++)
        qzeros[i % GROUPS][i / GROUPS] = 0x66666666 + (i * 40503U * 40503U & 0x33333333);
    make_up(CKJ_F16, 0.02F, scales, scale_values, COUNT(scales));
}

static void load_weights(ckj_context *context, ckj_gemm_args *args)
{
    static uint8_t plain[sizeof qweight], zero_b[OUTPUTS * GROUPS];
    static uint16_t scale_b[OUTPUTS * GROUPS];
    check(ckj_import_weights(CKJ_GPTQ, OUTPUTS, INPUTS, qweight, plain, &error));
    check(ckj_import_zeros(CKJ_GPTQ, OUTPUTS, GROUPS, qzeros, zero_b, &error));
    check(ckj_import_scales_as(CKJ_GPTQ, OUTPUTS, GROUPS, CKJ_F16, scales, desc.a.type, scale_b,
                               &error));

    size_t bytes = 0;
    check(ckj_packed_bytes(&desc, &bytes, &error));
    void *packed = malloc(bytes);
    check(ckj_pack_b(&desc, plain, packed, &error));
    args->b = on_device(context, packed, bytes);
    args->zero_b = on_device(context, zero_b, sizeof zero_b);
    args->scale_b = on_device(context, scale_b, sizeof scale_b);
    free(packed);
}

/* As GPTQ defines it. */
static double weight(int k, int n)
{
    const int q = (int)(qweight[k / 8][n] >> k % 8 * 4 & 15);
    const int zero = (int)((qzeros[k / GROUP][n / 8] + 0x11111111) >> n % 8 * 4 & 15);
    return (double)(q - zero) * scale_values[k / GROUP * OUTPUTS + n];
}

int main(void)
{
    static uint16_t x16[TOKENS * INPUTS];
    make_up(CKJ_BF16, 1, x16, x, COUNT(x));
    make_up_checkpoint();

    ckj_context *context = open_context();
    ckj_gemm *layer = NULL;
    check(ckj_gemm_prepare(context, &desc, &layer, &error));
    ckj_gemm_args args = {.m = TOKENS, .workspace_bytes = ckj_gemm_workspace_bytes(layer)};
    args.workspace = on_device(context, NULL, args.workspace_bytes);
    args.a = on_device(context, x16, sizeof x16);
    args.c = on_device(context, NULL, sizeof y);
    load_weights(context, &args);
    check(ckj_gemm_launch(layer, &args, NULL, &error));
    check(ckj_download(context, y, args.c, sizeof y, &error));

    int wrong = 0;
    for (int i = 0; i < TOKENS * OUTPUTS; i++) {
        double sum = 0;
        for (int k = 0; k < INPUTS; k++)
            sum += x[i / OUTPUTS * INPUTS + k] * weight(k, i % OUTPUTS);
        wrong += !is_close(y[i], sum);
    }
    ckj_gemm_release(layer);
    return finish(context, wrong, COUNT(y));
}

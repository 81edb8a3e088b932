/* A linear layer in fp8: y = gelu(x * W * row scale * column scale + bias), in one kernel.
 * The OCP encoding gives the same result on every target, whichever encoding the chip has. */
#include "example.h"

enum { TOKENS = 40, OUTPUTS = 96, INPUTS = 256 };

static float x[TOKENS * INPUTS], w[OUTPUTS * INPUTS], bias[OUTPUTS], y[TOKENS * OUTPUTS];
static float token_scale[TOKENS], output_scale[OUTPUTS];

static ckj_gemm *prepare_layer(ckj_context *context)
{
    ckj_formula epilogue = {0};
    const ckj_term product = ckj_term_input(&epilogue, 0), d0 = ckj_term_input(&epilogue, 1);
    ckj_term_unary(&epilogue, CKJ_GELU, ckj_term_binary(&epilogue, CKJ_ADD, product, d0));
    const ckj_gemm_desc desc = {
        .m = CKJ_DYNAMIC,
        .n = OUTPUTS,
        .k = INPUTS,
        .a = {.type = CKJ_E4M3},
        .b = {.type = CKJ_E4M3, .order = CKJ_COL_MAJOR},
        .c = {.type = CKJ_BF16},
        .align = 16, /* as all device allocations are */
        .scale = CKJ_SCALE_ROWCOL,
        .epilogue = &epilogue,
        .d = &(ckj_d_tensor){.type = CKJ_F32, .shape = CKJ_PER_COLUMN},
        .d_count = 1,
    };
    ckj_gemm *layer = NULL;
    check(ckj_gemm_prepare(context, &desc, &layer, &error));
    return layer;
}

static int count_wrong(void)
{
    int wrong = 0;
    for (int i = 0; i < TOKENS; i++) {
        for (int j = 0; j < OUTPUTS; j++) {
            double sum = 0;
            for (int k = 0; k < INPUTS; k++)
                sum += x[i * INPUTS + k] * w[j * INPUTS + k];
            sum = sum * token_scale[i] * output_scale[j] + bias[j];
            wrong += !is_close(y[i * OUTPUTS + j], sum * (1 + erf(sum / sqrt(2))) / 2);
        }
    }
    return wrong;
}

int main(void)
{
    static uint8_t x8[TOKENS * INPUTS], w8[OUTPUTS * INPUTS];
    static uint16_t y16[TOKENS * OUTPUTS];
    make_up(CKJ_E4M3, 448, x8, x, sizeof x8);
    make_up(CKJ_E4M3, 448, w8, w, sizeof w8);
    for (int i = 0; i < TOKENS; i++)
        token_scale[i] = (float)(1 + i % 3) / 448;
    for (int j = 0; j < OUTPUTS; j++) {
        output_scale[j] = 0.02F * (float)(1 + j % 5) / 448;
        bias[j] = (float)j / OUTPUTS;
    }

    ckj_context *context = open_context();
    ckj_gemm *layer = prepare_layer(context);
    const size_t workspace_bytes = ckj_gemm_workspace_bytes(layer);
    const ckj_gemm_args args = {
        .a = on_device(context, x8, sizeof x8),
        .b = on_device(context, w8, sizeof w8),
        .c = on_device(context, NULL, sizeof y16),
        .m = TOKENS,
        .scale_a = on_device(context, token_scale, sizeof token_scale),
        .scale_b = on_device(context, output_scale, sizeof output_scale),
        .d = {on_device(context, bias, sizeof bias)},
        .workspace = on_device(context, NULL, workspace_bytes),
        .workspace_bytes = workspace_bytes,
    };
    check(ckj_gemm_launch(layer, &args, NULL, &error));
    check(ckj_download(context, y16, args.c, sizeof y16, &error));
    check(ckj_to_floats(CKJ_BF16, y16, y, COUNT(y), &error));

    const int wrong = count_wrong();
    ckj_gemm_release(layer);
    return finish(context, wrong, COUNT(y));
}

/* The linear layers of one transformer block, for any number of tokens: once with bf16 weights, and
 * once with four-bit ones. Biases, residuals and the gate are epilogues, so it is five GEMMs. */
#include "example.h"

enum { MODEL = 128, HIDDEN = 256, GROUP = 64, MOST_TOKENS = 24 };

/* The block's activations, each [tokens][width] in bf16; the bias is their one constant. */
enum { NONE, X, BIAS, QKV, ATTENDED, UP, GATED, Y, TENSORS };
enum { WIDEST = 3 * MODEL };

static double plain(double sum, double d)
{
    return sum + d;
}

static double gate(double sum, double d)
{
    return sum / (1 + exp(-sum)) * d;
}

/* output = epilogue(input * weights, d). Attention itself is left out: the output projection reads
 * the first third of QKV in its place, through a leading dimension. */
typedef struct {
    int input, d, output;
    int n, k, lda;
    const char *epilogue;
    double (*reference)(double sum, double d);
} layer_shape;

static const layer_shape shapes[] = {
    {X, BIAS, QKV, 3 * MODEL, MODEL, MODEL, "x0 + x1", plain},
    {QKV, X, ATTENDED, MODEL, MODEL, 3 * MODEL, "x0 + x1", plain},
    {ATTENDED, NONE, UP, HIDDEN, MODEL, MODEL, "x0", plain},
    {ATTENDED, UP, GATED, HIDDEN, MODEL, MODEL, "silu(x0) * x1", gate},
    {GATED, ATTENDED, Y, MODEL, HIDDEN, HIDDEN, "x0 + x1", plain},
};

typedef struct {
    ckj_gemm *gemm;
    ckj_gemm_args args;            /* all but the tokens' count and the workspace */
    float weights[WIDEST * MODEL]; /* [n][k], as the GEMM sees them */
} layer;

/* Rounds the weights to 15 levels in each group, and uploads them with the groups' scales. */
static void load_int4(ckj_context *context, const ckj_gemm_desc *desc, layer *l)
{
    static float levels[COUNT(l->weights)], scales[COUNT(levels) / GROUP];
    static uint16_t scale_b[COUNT(scales)];
    static uint8_t nibbles[COUNT(levels) / 2];
    const size_t count = desc->n * desc->k, groups = count / GROUP;
    for (size_t i = 0; i < count; i++)
        scales[i / GROUP] = fmaxf(i % GROUP ? scales[i / GROUP] : 0, fabsf(l->weights[i]) / 7);
    check(ckj_from_floats(CKJ_BF16, scales, scale_b, groups, &error));
    check(ckj_to_floats(CKJ_BF16, scale_b, scales, groups, &error));
    for (size_t i = 0; i < count; i++) {
        levels[i] = 8 + roundf(l->weights[i] / scales[i / GROUP]);
        l->weights[i] = (levels[i] - 8) * scales[i / GROUP];
    }
    check(ckj_from_floats(CKJ_U4, levels, nibbles, count, &error));

    size_t bytes = 0;
    check(ckj_packed_bytes(desc, &bytes, &error));
    void *packed = malloc(bytes);
    check(ckj_pack_b(desc, nibbles, packed, &error));
    l->args.b = on_device(context, packed, bytes);
    l->args.scale_b = on_device(context, scale_b, groups * sizeof *scale_b);
    free(packed);
}

static void load_layer(ckj_context *context, const layer_shape *shape, bool int4, void **tensors,
                       layer *l)
{
    ckj_formula epilogue;
    check(ckj_formula_parse(shape->epilogue, &epilogue, &error));
    const ckj_gemm_desc desc = {
        .m = CKJ_DYNAMIC,
        .n = shape->n,
        .k = shape->k,
        .a = {.type = CKJ_BF16, .ld = shape->lda},
        .b = {.type = int4 ? CKJ_U4 : CKJ_BF16, .order = CKJ_COL_MAJOR},
        .c = {.type = CKJ_BF16},
        .align = 16,
        .group = int4 ? GROUP : 0,
        .preshuffle = int4 ? CKJ_LANE_ORDERED : CKJ_PLAIN,
        .epilogue = &epilogue,
        .d = &(ckj_d_tensor){.shape = shape->d == BIAS ? CKJ_PER_COLUMN : CKJ_LIKE_C},
        .d_count = shape->d != NONE,
    };
    check(ckj_gemm_prepare(context, &desc, &l->gemm, &error));
    l->args = (ckj_gemm_args){
        .a = tensors[shape->input], .c = tensors[shape->output], .d = {tensors[shape->d]}};

    static uint16_t weights[COUNT(l->weights)];
    const size_t count = desc.n * desc.k;
    make_up(CKJ_BF16, 0.06F, weights, l->weights, count);
    if (int4)
        load_int4(context, &desc, l);
    else
        l->args.b = on_device(context, weights, count * sizeof *weights);
}

/* The layers follow one another on one stream, and so can share a workspace. */
static void run_block(layer *layers, int tokens, void *workspace, size_t workspace_bytes)
{
    for (layer *l = layers; l < layers + COUNT(shapes); l++) {
        l->args.m = tokens;
        l->args.workspace = workspace;
        l->args.workspace_bytes = workspace_bytes;
        check(ckj_gemm_launch(l->gemm, &l->args, NULL, &error));
    }
}

static uint16_t stored[MOST_TOKENS * WIDEST];
static float values[TENSORS][COUNT(stored)];

/* Checks each layer against the inputs that it really had. */
static int count_wrong(ckj_context *context, const layer *layers, void **tensors, int tokens)
{
    for (int t = X; t < TENSORS; t++) {
        check(ckj_download(context, stored, tensors[t], sizeof stored, &error));
        check(ckj_to_floats(CKJ_BF16, stored, values[t], COUNT(stored), &error));
    }
    int wrong = 0;
    for (const layer_shape *s = shapes; s < shapes + COUNT(shapes); s++, layers++) {
        for (int i = 0; i < tokens * s->n; i++) {
            double sum = 0;
            for (int k = 0; k < s->k; k++)
                sum +=
                    values[s->input][i / s->n * s->lda + k] * layers->weights[i % s->n * s->k + k];
            const double d = values[s->d][s->d == BIAS ? i % s->n : i];
            wrong += !is_close(values[s->output][i], s->reference(sum, d));
        }
    }
    return wrong;
}

int main(void)
{
    ckj_context *context = open_context();
    void *tensors[TENSORS] = {0};
    make_up(CKJ_BF16, 1, stored, values[X], COUNT(stored));
    for (int t = X; t < TENSORS; t++)
        tensors[t] = on_device(context, stored, sizeof stored);

    int wrong = 0;
    size_t outputs = 0;
    for (int int4 = 0; int4 < 2; int4++) {
        static layer layers[COUNT(shapes)];
        size_t workspace_bytes = 0;
        for (size_t i = 0; i < COUNT(shapes); i++) {
            load_layer(context, &shapes[i], int4, tensors, &layers[i]);
            const size_t needed = ckj_gemm_workspace_bytes(layers[i].gemm);
            workspace_bytes = needed > workspace_bytes ? needed : workspace_bytes;
        }
        void *workspace = on_device(context, NULL, workspace_bytes);
        for (int tokens = 1; tokens <= MOST_TOKENS; tokens += MOST_TOKENS - 1) {
            run_block(layers, tokens, workspace, workspace_bytes);
            wrong += count_wrong(context, layers, tensors, tokens);
            outputs += (size_t)tokens * (5 * MODEL + 2 * HIDDEN);
        }
        for (size_t i = 0; i < COUNT(shapes); i++)
            ckj_gemm_release(layers[i].gemm);
    }
    return finish(context, wrong, outputs);
}

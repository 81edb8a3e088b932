/* A padded, strided, dilated NHWC convolution with a bias and a ReLU. It is the ordinary GEMM: only
 * A is seen through a descriptor, which makes a row of each window with no im2col buffer. */
#include "example.h"

enum { CHANNELS = 16, FILTERS = 40, TAPS = 3, PAD = 2, STRIDE = 2, DILATION = 2 };
enum { REACH = (TAPS - 1) * DILATION + 1, DEPTH = TAPS * TAPS * CHANNELS };

/* Turns an axis of the image into two: the window, and the tap within it. */
static ckj_descriptor slide(ckj_builder *b, ckj_descriptor d, int dim)
{
    d = ckj_pad(d, dim, ckj_const(b, PAD), ckj_const(b, PAD));
    ckj_index windows = ckj_addi(ckj_divi(ckj_addi(ckj_length(d, dim), -REACH), STRIDE), 1);
    return ckj_embed(d, dim, 2, (ckj_index[]){windows, ckj_const(b, TAPS)},
                     (ckj_index[]){ckj_const(b, STRIDE), ckj_const(b, DILATION)});
}

/* Its parameters are x, images, height and width, and then the GEMM's own: b, c and d0. */
static ckj_builder *build_conv2d(const ckj_context *context)
{
    ckj_builder *b = ckj_builder_create(ckj_context_target(context), "conv2d");
    ckj_buffer x = ckj_global(b, "x", CKJ_F16, 16);
    ckj_index images = ckj_size(b, "images", 0, 64, 1);
    ckj_index height = ckj_size(b, "height", 1, 512, 1);
    ckj_index width = ckj_size(b, "width", 1, 512, 1);

    ckj_descriptor d =
        ckj_packed(b, 4, (ckj_index[]){images, height, width, ckj_const(b, CHANNELS)});
    d = slide(b, slide(b, d, 2), 1);               /* [n][row][tap y][column][tap x][c] */
    d = ckj_permute(d, (int[]){0, 1, 3, 2, 4, 5}); /* [n][row][column][tap y][tap x][c] */
    d = ckj_merge(ckj_merge(d, 3, 3), 0, 3);       /* [m][k] */

    ckj_formula epilogue;
    check(ckj_formula_parse("relu(x0 + x1)", &epilogue, &error));
    const ckj_gemm_desc desc = {
        .n = FILTERS,
        .b = {.type = CKJ_F16, .order = CKJ_COL_MAJOR}, /* [filter][tap y][tap x][c] */
        .c = {.type = CKJ_F32},                         /* [n][row][column][filter] */
        .epilogue = &epilogue,
        .d = &(ckj_d_tensor){.shape = CKJ_PER_COLUMN},
        .d_count = 1,
    };
    ckj_gemm_emit(context, b, &desc, &(ckj_gemm_views){.a = {x, d, 0}});
    return b;
}

enum { IMAGES = 2, HEIGHT = 19, WIDTH = 22 };
enum {
    ROWS = (HEIGHT + 2 * PAD - REACH) / STRIDE + 1,
    COLUMNS = (WIDTH + 2 * PAD - REACH) / STRIDE + 1
};

static float x[IMAGES * HEIGHT * WIDTH * CHANNELS], w[FILTERS * DEPTH], bias[FILTERS];
static float y[IMAGES * ROWS * COLUMNS * FILTERS];

static double convolve(int image, int row, int column, int filter)
{
    double sum = bias[filter];
    for (int k = 0; k < DEPTH; k++) {
        const int i = row * STRIDE - PAD + k / CHANNELS / TAPS * DILATION;
        const int j = column * STRIDE - PAD + k / CHANNELS % TAPS * DILATION;
        if (i >= 0 && i < HEIGHT && j >= 0 && j < WIDTH)
            sum += x[((image * HEIGHT + i) * WIDTH + j) * CHANNELS + k % CHANNELS] *
                   w[filter * DEPTH + k];
    }
    return fmax(sum, 0);
}

int main(void)
{
    static uint16_t x16[COUNT(x)], w16[COUNT(w)];
    make_up(CKJ_F16, 1, x16, x, COUNT(x));
    make_up(CKJ_F16, 1, w16, w, COUNT(w));
    for (int i = 0; i < FILTERS; i++)
        bias[i] = (float)i / 8;

    ckj_context *context = open_context();
    void *output = on_device(context, NULL, sizeof y);
    const ckj_arg args[] = {{.pointer = on_device(context, x16, sizeof x16)},
                            {.integer = IMAGES},
                            {.integer = HEIGHT},
                            {.integer = WIDTH},
                            {.pointer = on_device(context, w16, sizeof w16)},
                            {.pointer = output},
                            {.pointer = on_device(context, bias, sizeof bias)}};
    run_kernel(context, build_conv2d(context), args, COUNT(args));
    check(ckj_download(context, y, output, sizeof y, &error));

    int wrong = 0;
    for (int i = 0; i < (int)COUNT(y); i++) {
        const int pixel = i / FILTERS;
        wrong += !is_close(y[i], convolve(pixel / COLUMNS / ROWS, pixel / COLUMNS % ROWS,
                                          pixel % COLUMNS, i % FILTERS));
    }
    return finish(context, wrong, COUNT(y));
}

/* Max pooling of NHWC images. The padding reads as minus infinity, so the kernel has no test for an
 * edge: the descriptor knows which elements exist. */
#include "example.h"

enum { CHANNELS = 24, TAPS = 3, PAD = 1, STRIDE = 2, VECTOR = 8, THREADS = 256 };

/* Turns an axis of the image into two: the window, and the tap within it. */
static ckj_descriptor slide(ckj_builder *b, ckj_descriptor d, int dim)
{
    d = ckj_pad(d, dim, ckj_const(b, PAD), ckj_const(b, PAD));
    ckj_index windows = ckj_addi(ckj_divi(ckj_addi(ckj_length(d, dim), -TAPS), STRIDE), 1);
    return ckj_embed(d, dim, 2, (ckj_index[]){windows, ckj_const(b, TAPS)},
                     (ckj_index[]){ckj_const(b, STRIDE), ckj_const(b, 1)});
}

static ckj_builder *build_maxpool(const char *target)
{
    ckj_builder *b = ckj_builder_create(target, "maxpool");
    ckj_buffer x = ckj_global(b, "x", CKJ_F16, 16), y = ckj_global(b, "y", CKJ_F16, 16);
    ckj_index images = ckj_size(b, "images", 0, 64, 1);
    ckj_index height = ckj_size(b, "height", 1, 512, 1);
    ckj_index width = ckj_size(b, "width", 1, 512, 1);

    ckj_descriptor d =
        ckj_packed(b, 4, (ckj_index[]){images, height, width, ckj_const(b, CHANNELS)});
    d = slide(b, slide(b, d, 2), 1);               /* [n][row][tap y][column][tap x][c] */
    d = ckj_permute(d, (int[]){2, 4, 0, 1, 3, 5}); /* [tap y][tap x][n][row][column][c] */
    d = ckj_merge(ckj_merge(d, 2, 4), 0, 2);       /* [tap][output] */
    const ckj_view windows = {x, d, -INFINITY};

    /* Each thread takes a vector of channels of one output pixel. */
    ckj_index vectors = ckj_divi(ckj_length(d, 1), VECTOR);
    ckj_index block = ckj_blocks(b, 0, ckj_ceil_divi(vectors, THREADS));
    ckj_index vector = ckj_add(ckj_muli(block, THREADS), ckj_threads(b, THREADS));
    ckj_index first = ckj_muli(vector, VECTOR);

    ckj_if(ckj_less(vector, vectors));
    ckj_value most = ckj_number(b, CKJ_F16, VECTOR, -INFINITY);
    for (int tap = 0; tap < TAPS * TAPS; tap++)
        most = ckj_binary(CKJ_MAX, most,
                          ckj_read(windows, (ckj_index[]){ckj_const(b, tap), first}, 1, VECTOR));
    ckj_store(y, (ckj_place){.offset = first}, most, CKJ_SET);
    ckj_end(b);
    return b;
}

enum { IMAGES = 2, HEIGHT = 17, WIDTH = 20 };
enum {
    ROWS = (HEIGHT + 2 * PAD - TAPS) / STRIDE + 1,
    COLUMNS = (WIDTH + 2 * PAD - TAPS) / STRIDE + 1
};

static float x[IMAGES * HEIGHT * WIDTH * CHANNELS], y[IMAGES * ROWS * COLUMNS * CHANNELS];

static float pool(int image, int row, int column, int channel)
{
    float most = -INFINITY;
    for (int tap = 0; tap < TAPS * TAPS; tap++) {
        const int i = row * STRIDE - PAD + tap / TAPS, j = column * STRIDE - PAD + tap % TAPS;
        if (i >= 0 && i < HEIGHT && j >= 0 && j < WIDTH)
            most = fmaxf(most, x[((image * HEIGHT + i) * WIDTH + j) * CHANNELS + channel]);
    }
    return most;
}

int main(void)
{
    static uint16_t x16[COUNT(x)], y16[COUNT(y)];
    for (size_t i = 0; i < COUNT(x); i++)
        x[i] = -1 - (float)(i * i % 1009); /* a padding of zeros would beat them all */
    check(ckj_from_floats(CKJ_F16, x, x16, COUNT(x), &error));

    ckj_context *context = open_context();
    const ckj_arg args[] = {{.pointer = on_device(context, x16, sizeof x16)},
                            {.pointer = on_device(context, NULL, sizeof y16)},
                            {.integer = IMAGES},
                            {.integer = HEIGHT},
                            {.integer = WIDTH}};
    run_kernel(context, build_maxpool(ckj_context_target(context)), args, COUNT(args));
    check(ckj_download(context, y16, args[1].pointer, sizeof y16, &error));
    check(ckj_to_floats(CKJ_F16, y16, y, COUNT(y), &error));

    int wrong = 0;
    for (int i = 0; i < (int)COUNT(y); i++) {
        const int pixel = i / CHANNELS;
        wrong += y[i] != pool(pixel / COLUMNS / ROWS, pixel / COLUMNS % ROWS, pixel % COLUMNS,
                              i % CHANNELS);
    }
    return finish(context, wrong, COUNT(y));
}

/* Scatters rows into bins, keeping each bin's sum and maximum with atomics. Each is the chip's own
 * instruction where it has one, and a compare-and-swap loop where it has not. */
#include "example.h"

enum { FEATURES = 20, THREADS = 256 };

static ckj_builder *build_scatter(const char *target)
{
    ckj_builder *b = ckj_builder_create(target, "scatter");
    ckj_buffer x = ckj_global(b, "x", CKJ_F32, 4), bin_of = ckj_global(b, "bin_of", CKJ_I32, 4);
    ckj_buffer sums = ckj_global(b, "sums", CKJ_F32, 4);
    ckj_buffer maxima = ckj_global(b, "maxima", CKJ_F32, 4);
    ckj_index rows = ckj_size(b, "rows", 0, 1 << 24, 1);
    ckj_index bins = ckj_size(b, "bins", 1, 1 << 24, 1);

    /* Each thread takes one feature of one row. */
    ckj_index block = ckj_blocks(b, 0, ckj_ceil_divi(ckj_muli(rows, FEATURES), THREADS));
    ckj_index element = ckj_add(ckj_muli(block, THREADS), ckj_threads(b, THREADS));
    ckj_index row = ckj_divi(element, FEATURES), feature = ckj_modi(element, FEATURES);
    ckj_index exists = ckj_less(row, rows);
    ckj_value value = ckj_load(x, (ckj_place){element, exists}, 1);

    /* The bin comes from memory and may be anything. Those that do not exist are left out, and so
     * are the threads past the last row, which read -1. */
    ckj_index bin =
        ckj_index_of(ckj_load_or(bin_of, (ckj_place){row, exists}, 1, -1), INT32_MIN, INT32_MAX);
    const ckj_place place = {ckj_add(ckj_muli(bin, FEATURES), feature),
                             ckj_and(ckj_less(ckj_const(b, -1), bin), ckj_less(bin, bins))};
    ckj_store(sums, place, value, CKJ_ATOMIC_ADD);
    ckj_store(maxima, place, value, CKJ_ATOMIC_MAX);
    return b;
}

int main(void)
{
    enum { ROWS = 300, BINS = 7, CELLS = BINS * FEATURES };
    static float x[ROWS * FEATURES], sums[CELLS], maxima[CELLS];
    static int32_t bin_of[ROWS];
    for (int i = 0; i < ROWS * FEATURES; i++)
        x[i] = (float)(i * i % 1009 - 1000); /* whole numbers add exactly in any order */
    for (int i = 0; i < ROWS; i++)
        bin_of[i] = i * 5 % (BINS + 2) - 1;
    for (int i = 0; i < CELLS; i++)
        maxima[i] = -INFINITY;

    ckj_context *context = open_context();
    const ckj_arg args[] = {{.pointer = on_device(context, x, sizeof x)},
                            {.pointer = on_device(context, bin_of, sizeof bin_of)},
                            {.pointer = on_device(context, sums, sizeof sums)},
                            {.pointer = on_device(context, maxima, sizeof maxima)},
                            {.integer = ROWS},
                            {.integer = BINS}};
    run_kernel(context, build_scatter(ckj_context_target(context)), args, COUNT(args));
    check(ckj_download(context, sums, args[2].pointer, sizeof sums, &error));
    check(ckj_download(context, maxima, args[3].pointer, sizeof maxima, &error));

    int wrong = 0;
    for (int cell = 0; cell < CELLS; cell++) {
        float sum = 0, most = -INFINITY;
        for (int row = 0; row < ROWS; row++) {
            if (bin_of[row] != cell / FEATURES)
                continue;
            sum += x[row * FEATURES + cell % FEATURES];
            most = fmaxf(most, x[row * FEATURES + cell % FEATURES]);
        }
        wrong += sums[cell] != sum || maxima[cell] != most;
    }
    return finish(context, wrong, CELLS);
}

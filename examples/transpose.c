/* Transposes a matrix through LDS, so that both the loads and the stores are wide and adjacent.
 * The kernel says nothing of banks: ck-jit finds a swizzle, and its report shows no conflicts. */
#include "example.h"

enum { TILE = 64, VECTOR = 4, THREADS = 256 };

/* A packed matrix, made invalid past its edges to as far as a tile can reach. */
static ckj_descriptor with_margin(ckj_builder *b, ckj_index height, ckj_index width)
{
    ckj_descriptor d = ckj_packed(b, 2, (ckj_index[]){height, width});
    for (int dim = 0; dim < 2; dim++)
        d = ckj_pad(d, dim, ckj_const(b, 0), ckj_const(b, TILE));
    return d;
}

static ckj_builder *build_transpose(const char *target)
{
    ckj_builder *b = ckj_builder_create(target, "transpose");
    ckj_buffer x = ckj_global(b, "x", CKJ_F32, 16), y = ckj_global(b, "y", CKJ_F32, 16);
    ckj_index rows = ckj_size(b, "rows", 0, 1 << 20, VECTOR);
    ckj_index columns = ckj_size(b, "columns", 0, 1 << 20, VECTOR);
    ckj_index side = ckj_const(b, TILE);

    /* All three are seen as [row][column]; only their strides differ. */
    const ckj_view from = {x, with_margin(b, rows, columns), 0};
    const ckj_view to = {y, ckj_permute(with_margin(b, columns, rows), (int[]){1, 0}), 0};
    const ckj_view tile = {ckj_lds(b, "tile", CKJ_F32, (int64_t)TILE * TILE, true),
                           ckj_packed(b, 2, (ckj_index[]){side, side}), 0};

    ckj_threads(b, THREADS);
    const ckj_index corner[] = {ckj_muli(ckj_blocks(b, 1, ckj_ceil_divi(rows, TILE)), TILE),
                                ckj_muli(ckj_blocks(b, 0, ckj_ceil_divi(columns, TILE)), TILE)};

    /* On the way in, adjacent threads take adjacent vectors of a row. */
    ckj_copy_desc copy = {.rank = 2,
                          .tile = {TILE, TILE},
                          .cluster = {16, 16},
                          .read_dim = 1,
                          .read_width = VECTOR,
                          .write_dim = 1,
                          .write_width = VECTOR};
    ckj_copy in = ckj_copy_create(b, &copy);
    ckj_copy_read(in, 0, &from, corner);
    ckj_copy_write(in, 0, tile, NULL, CKJ_SET);
    ckj_barrier(b);

    /* On the way out they run down the columns, and each turns a 4 x 4 block in its registers. */
    copy.order[0] = 1;
    copy.write_dim = 0;
    ckj_copy out = ckj_copy_create(b, &copy);
    ckj_copy_read(out, 0, &tile, NULL);
    ckj_copy_write(out, 0, to, corner, CKJ_SET);
    return b;
}

static int count_bank_conflicts(const char *target)
{
    ckj_context *compiler = NULL;
    check(ckj_context_create(&(ckj_options){.device = CKJ_DEVICE_NONE, .target = target}, &compiler,
                             &error));
    ckj_builder *b = build_transpose(target);
    ckj_report *report = NULL;
    check(ckj_report_make(compiler, b, &report, &error));
    int conflicts = 0;
    for (const ckj_lds_report *lds = report->lds; lds < report->lds + report->lds_count; lds++) {
        printf("%d LDS %ss of %d bytes, with %d bank conflicts\n", lds->count, lds->operation,
               lds->bytes, lds->conflicts);
        conflicts += lds->conflicts;
    }
    ckj_builder_destroy(b);
    ckj_context_destroy(compiler);
    return conflicts;
}

int main(void)
{
    enum { ROWS = 100, COLUMNS = 172 };
    static float x[ROWS * COLUMNS], y[COLUMNS * ROWS];
    for (size_t i = 0; i < COUNT(x); i++)
        x[i] = (float)i;

    ckj_context *context = open_context();
    const char *target = ckj_context_target(context);
    const ckj_arg args[] = {{.pointer = on_device(context, x, sizeof x)},
                            {.pointer = on_device(context, NULL, sizeof y)},
                            {.integer = ROWS},
                            {.integer = COLUMNS}};
    run_kernel(context, build_transpose(target), args, COUNT(args));
    check(ckj_download(context, y, args[1].pointer, sizeof y, &error));

    int wrong = count_bank_conflicts(target);
    for (size_t i = 0; i < COUNT(x); i++)
        wrong += y[i % COLUMNS * ROWS + i / COLUMNS] != x[i];
    return finish(context, wrong, COUNT(y));
}

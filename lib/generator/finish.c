/* The second kernel of split-K. Each thread adds up the splits of one short line of C, always in
 * the same order, and takes it through the epilogue's chain. */
#include "lib/generator/generator.h"

enum { THREADS = 256, LINE = 4, SPLITS_AT_ONCE = 8 };

/* A workgroup takes a few rows, as many as it takes to give its threads a line each. */
static ckj_tile find_tile(ckj_tensors *t, ckj_line *line)
{
    ckj_builder *b = t->builder;
    const int along = ckj_c_side(t->desc);
    int lengths[SIDES], across = THREADS;
    while (across > 1 && across / 2 * (int64_t)LINE >= t->rows[along]->max)
        across /= 2;
    across = ckj_is_const(t->rows[along]) ? across : 16;
    lengths[along] = across * LINE;
    lengths[!along] = THREADS / across;

    ckj_index thread = ckj_threads(b, THREADS), at[SIDES];
    line->at[along] = ckj_muli(ckj_modi(thread, across), LINE);
    line->at[!along] = ckj_divi(thread, across);
    ckj_index columns = ckj_ceil_divi(t->rows[along], lengths[along]);
    ckj_index block =
        ckj_blocks(b, 0, ckj_mul(columns, ckj_ceil_divi(t->rows[!along], lengths[!along])));
    at[along] = ckj_mod(block, columns);
    at[!along] = ckj_div(block, columns);

    t->batch = ckj_blocks(b, 1, t->batches);
    ckj_tile tile = {.split = ckj_const(b, 0)};
    for (int side = 0; side < SIDES; side++)
        ckj_bound_tile(&tile, side, ckj_muli(at[side], lengths[side]), t->rows[side],
                       lengths[side]);
    return tile;
}

static void add_splits(ckj_tensors *t, ckj_tile tile, ckj_line *line)
{
    ckj_builder *b = t->builder;
    ckj_index splits = ckj_size(b, "splits", 1, CKJ_MAX_SPLIT_K, 1);
    const ckj_view workspace = ckj_workspace_view(t, splits);
    ckj_index round = ckj_for(ckj_const(b, 0), ckj_ceil_divi(splits, SPLITS_AT_ONCE));
    for (int plane = 0; plane < PLANES && line->planes[plane]; plane++) {
        ckj_value parts[SPLITS_AT_ONCE];
        for (int i = 0; i < SPLITS_AT_ONCE; i++) {
            tile.split = ckj_addi(ckj_muli(round, SPLITS_AT_ONCE), i);
            ckj_view view = ckj_workspace_window(t, workspace, &tile, plane);
            view.descriptor = ckj_valid_if(view.descriptor, ckj_less(tile.split, splits));
            parts[i] = ckj_read(view, line->at, ckj_c_side(t->desc), LINE);
        }
        for (int i = 0; i < SPLITS_AT_ONCE; i++)
            ckj_overwrite_value(line->planes[plane],
                                ckj_binary(CKJ_ADD, line->planes[plane], parts[i]));
    }
    ckj_end(b);
}

void ckj_gemm_generate_finish(ckj_builder *b, const ckj_problem *problem)
{
    if (ckj_failed(b))
        return;
    const ckj_gemm_desc *desc = &problem->desc;
    const bool atomic = desc->flags & CKJ_ATOMIC_SPLIT;
    ckj_tensors t;
    ckj_tensors_init(&t, b, problem, NULL);
    ckj_line line = {0};
    const ckj_tile tile = find_tile(&t, &line);
    for (int plane = 0; plane < (desc->complex_storage ? PLANES : 1); plane++)
        line.planes[plane] = ckj_number(b, ckj_sum_type(problem), LINE, 0);
    if (!atomic)
        add_splits(&t, tile, &line);
    if (!ckj_failed(b))
        ckj_chain_run(ckj_chain_create(&t, &tile, atomic ? CKJ_CHAIN_BETA : CKJ_CHAIN_WHOLE, NULL),
                      &line, 1);
}

/* Finds the group that a row of tiles belongs to, from the row counts in device memory.
 *
 * Each thread adds up the rows and tiles of a few groups, a scan through LDS tells it how many come
 * before those, and the thread that has the tile tells the others. */
#include "lib/generator/generator.h"

enum { ROWS, TILES };                                 /* a pair of counts */
enum { GROUP, FIRST_ROW, ROW_COUNT, UNUSED, ANSWER }; /* what the finder writes */

typedef struct {
    ckj_generator *generator;
    ckj_buffer counts;
    ckj_index thread;
    int each; /* groups for each thread */
} search;

static ckj_index index_at(ckj_value x, int position)
{
    return ckj_index_of(ckj_extract(x, position, 1), 0, INT32_MAX);
}

static ckj_value pack(const ckj_index *indices, int count)
{
    ckj_value parts[ANSWER];
    for (int i = 0; i < count; i++)
        parts[i] = ckj_value_of(indices[i], CKJ_I32);
    return ckj_pick(parts, count, NULL, count);
}

/* Opens a loop over this thread's groups. Gives the group, and its pair of counts. */
static ckj_index for_each_group(const search *s, ckj_index counts[2])
{
    const ckj_generator *g = s->generator;
    ckj_index step = ckj_for(ckj_const(g->builder, 0), ckj_const(g->builder, s->each));
    ckj_index group = ckj_add(ckj_muli(s->thread, s->each), step);
    ckj_value rows =
        ckj_load(s->counts, (ckj_place){group, ckj_lessi(group, g->tensors.desc->groups)}, 1);
    counts[ROWS] = index_at(ckj_with_number(CKJ_MAX, rows, 0), 0);
    counts[TILES] = ckj_ceil_divi(counts[ROWS], g->shape->plan.tile_m);
    return group;
}

/* The sum of `own` over the threads before this one. */
static ckj_value sum_before(const search *s, ckj_value own)
{
    ckj_builder *b = s->generator->builder;
    const int threads = s->generator->shape->threads;
    ckj_buffer lds = ckj_lds(b, "group_sums", CKJ_I32, 2L * threads, false);
    ckj_value sum = own;
    for (int distance = 1; distance < min64(threads, s->generator->tensors.desc->groups);
         distance *= 2) {
        ckj_index from = ckj_addi(s->thread, -distance);
        ckj_store(lds, (ckj_place){ckj_muli(s->thread, 2), NULL}, sum, CKJ_SET);
        ckj_barrier(b);
        sum = ckj_binary(
            CKJ_ADD, sum,
            ckj_load(lds, (ckj_place){ckj_muli(from, 2), ckj_less(ckj_const(b, -1), from)}, 2));
        ckj_barrier(b);
    }
    return ckj_binary(CKJ_SUB, sum, own);
}

static void announce(const search *s, ckj_value before, ckj_index tile_row, ckj_buffer answer)
{
    ckj_builder *b = s->generator->builder;
    ckj_index counts[2], group = for_each_group(s, counts);
    ckj_index within = ckj_sub(tile_row, index_at(before, TILES));
    ckj_index skipped = ckj_muli(within, s->generator->shape->plan.tile_m);
    const ckj_index found[ANSWER] = {group, ckj_add(index_at(before, ROWS), skipped),
                                     ckj_sub(counts[ROWS], skipped), group};
    ckj_index here = ckj_and(ckj_less(ckj_const(b, -1), within), ckj_less(within, counts[TILES]));
    ckj_store(answer, (ckj_place){ckj_const(b, 0), here}, pack(found, ANSWER), CKJ_SET);
    ckj_overwrite_value(before, ckj_binary(CKJ_ADD, before, pack(counts, 2)));
    ckj_end(b);
}

void ckj_find_group(ckj_generator *g, ckj_index tile_row)
{
    ckj_builder *b = g->builder;
    const int groups = g->tensors.desc->groups, threads = g->shape->threads;
    const search s = {g, ckj_global(b, "group_rows", CKJ_I32, 1), ckj_threads(b, threads),
                      (int)ceil_div(groups, threads)};
    ckj_buffer answer = ckj_lds(b, "group_found", CKJ_I32, ANSWER, false);
    const ckj_place start = {ckj_const(b, 0), NULL};
    ckj_store(answer, (ckj_place){start.offset, ckj_lessi(s.thread, 1)},
              ckj_number(b, CKJ_I32, ANSWER, 0), CKJ_SET);

    ckj_index counts[2];
    ckj_value own = ckj_copy_value(ckj_number(b, CKJ_I32, 2, 0));
    for_each_group(&s, counts);
    ckj_overwrite_value(own, ckj_binary(CKJ_ADD, own, pack(counts, 2)));
    ckj_end(b);
    ckj_barrier(b);
    announce(&s, sum_before(&s, own), tile_row, answer);
    ckj_barrier(b);
    ckj_value found = ckj_with_number(CKJ_MAX, ckj_load(answer, start, ANSWER), 0);
    ckj_barrier(b);

    /* Counts that add up to more than m lose their last rows, and touch nothing outside. */
    ckj_index m = g->tensors.rows[SIDE_A];
    ckj_index first =
        ckj_min(ckj_uniform_index_of(ckj_extract(found, FIRST_ROW, 1), 0, INT32_MAX), m);
    g->tensors.group = ckj_uniform_index_of(ckj_extract(found, GROUP, 1), 0, groups - 1);
    ckj_index rows = ckj_uniform_index_of(ckj_extract(found, ROW_COUNT, 1), 0, INT32_MAX);
    ckj_bound_tile(&g->tile, SIDE_A, first, ckj_min(ckj_add(first, rows), m),
                   g->shape->plan.tile_m);
}

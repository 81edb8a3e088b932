/* A workgroup's copy of a tile: each thread reads blocks of it into registers, and later combines,
 * transposes and writes them.
 *
 * Nothing touches what was read until it is written, so the reads stay in flight between the two.
 */
#include "lib/formula/formula.h"
#include "lib/tile/tile.h"

enum { MAX_ELEMENTS = 1024 }; /* in a thread */

/* What one source has left in one stage: the pieces of each line of each block. */
typedef struct {
    ckj_run run;
    ckj_value *pieces;
    int nesting; /* and the loop or condition, if any, in which those registers were made */
    const ckj_inst *region;
} staged;

struct ckj_tile_copy {
    ckj_builder *builder;
    ckj_copy_desc desc;
    int shifts[CKJ_MAX_SOURCES];
    int block[CKJ_MAX_RANK], steps[CKJ_MAX_RANK]; /* a block's lengths, and the cluster's steps */
    int blocks, lines; /* in a thread; lines are read, one a block unless it transposes */
    ckj_index thread[CKJ_MAX_RANK], any_step[CKJ_MAX_RANK], any_line;
    ckj_index in_cluster;
    staged stages[CKJ_MAX_STAGES][CKJ_MAX_SOURCES];
};

static void check_desc(ckj_builder *b, const ckj_copy_desc *d)
{
    if (d->reserved[0] | d->reserved[1] | d->reserved[2] | d->reserved[3])
        ckj_refuse(b, "tile copy: the reserved words must be zero");
    else if (d->rank < 1 || d->rank > CKJ_MAX_RANK || !ckj_is_permutation(d->order, d->rank))
        ckj_refuse(b, "tile copy: the rank must be 1 to %d, and the order name each dimension once",
                   CKJ_MAX_RANK);
    else if (d->read_dim < 0 || d->read_dim >= d->rank || d->write_dim < 0 ||
             d->write_dim >= d->rank)
        ckj_refuse(b, "tile copy: a tile of rank %d has no dimensions %d and %d", d->rank,
                   d->read_dim, d->write_dim);
    else if (!is_pow2(d->read_width) || !is_pow2(d->write_width) ||
             max64(d->read_width, d->write_width) > CKJ_MAX_VECTOR / 2)
        ckj_refuse(b, "tile copy: vector widths of %d and %d; they must be powers of two, up to %d",
                   d->read_width, d->write_width, CKJ_MAX_VECTOR / 2);
    else if (d->sources < 1 || d->sources > CKJ_MAX_SOURCES || d->stages < 1 ||
             d->stages > CKJ_MAX_STAGES)
        ckj_refuse(b, "tile copy: at most %d sources and %d stages are possible", CKJ_MAX_SOURCES,
                   CKJ_MAX_STAGES);
}

static void deal_blocks(ckj_copy copy)
{
    ckj_builder *b = copy->builder;
    const ckj_copy_desc *d = &copy->desc;
    int64_t threads = 1, elements = 1, blocks = 1;
    for (int i = 0; i < d->rank && !ckj_failed(b); i++) {
        copy->block[i] = (int)max64(i == d->read_dim ? d->read_width : 1,
                                    i == d->write_dim ? d->write_width : 1);
        if (d->cluster[i] < 1 || d->tile[i] < 1 || d->tile[i] % copy->block[i]) {
            ckj_refuse(b,
                       "tile copy: dimension %d has %d elements and %d threads; it needs threads, "
                       "and a multiple of its vector width, %d",
                       i, d->tile[i], d->cluster[i], copy->block[i]);
            return;
        }
        copy->steps[i] = (int)ceil_div(d->tile[i] / copy->block[i], d->cluster[i]);
        threads *= d->cluster[i];
        blocks *= copy->steps[i];
        elements *= (int64_t)copy->steps[i] * copy->block[i];
        if (threads > b->signature->threads || elements > MAX_ELEMENTS)
            ckj_refuse(b,
                       "tile copy: the cluster must fit the workgroup's %d threads, and leave each "
                       "at most %d elements",
                       b->signature->threads, MAX_ELEMENTS);
    }
    copy->blocks = (int)blocks;
    copy->lines = d->read_dim == d->write_dim ? 1 : d->write_width;
}

static ckj_index any_below(ckj_builder *b, int count)
{
    return count == 1 ? ckj_const(b, 0) : ckj_symbol(b, "step", CKJ_ON_LANE, 0, count - 1, 1);
}

static void place_threads(ckj_copy copy)
{
    ckj_builder *b = copy->builder;
    ckj_index rest = ckj_threads(b, b->signature->threads);
    for (int i = copy->desc.rank - 1; i >= 0; i--) {
        const int dim = copy->desc.order[i];
        copy->thread[dim] = ckj_modi(rest, copy->desc.cluster[dim]);
        copy->any_step[dim] = any_below(b, copy->steps[dim]);
        rest = ckj_divi(rest, copy->desc.cluster[dim]);
    }
    copy->in_cluster = ckj_lessi(rest, 1);
    copy->any_line = any_below(b, copy->lines);
}

ckj_copy ckj_copy_create(ckj_builder *b, const ckj_copy_desc *desc)
{
    if (!desc)
        ckj_refuse(b, "tile copy: the description is NULL");
    ckj_wave(b);
    if (!desc || ckj_failed(b))
        return NULL;
    ckj_copy copy = CKJ_NEW(b, struct ckj_tile_copy, 1);
    ckj_copy_desc *d = &copy->desc;
    copy->builder = b;
    *d = *desc;
    d->sources += !d->sources;
    d->stages += !d->stages;
    d->formula = d->formula ? ckj_keep(b, d->formula, sizeof *d->formula) : NULL;
    bool ordered = false;
    for (int i = 0; i < CKJ_MAX_RANK; i++)
        ordered |= d->order[i] != 0;
    for (int i = 0; i < CKJ_MAX_RANK && !ordered; i++)
        d->order[i] = i;
    check_desc(b, d);
    deal_blocks(copy);
    if (ckj_failed(b))
        return NULL;
    place_threads(copy);
    return copy;
}

void ckj_copy_rescale(ckj_copy copy, int source, int shift)
{
    if (copy)
        copy->shifts[source] = shift;
}

/* ---- Windows ---- */

static int rescaled(int count, int shift)
{
    return shift < 0 ? count >> -shift : count << shift;
}

/* The window as a view of its own, padded with invalid elements to where the cluster reaches. */
static ckj_view window(ckj_copy copy, ckj_view view, const ckj_index *origin, int shift)
{
    ckj_builder *b = copy->builder;
    const ckj_copy_desc *d = &copy->desc;
    const char *name = view.buffer ? view.buffer->name : "";
    if (ckj_check_owner("tile copy", view.buffer, "copy", b) &&
        ckj_check_view("tile copy", view, 0, 1) && ckj_rank(view.descriptor) != d->rank)
        ckj_refuse(b, "tile copy: the view of %s has rank %d, and the tile %d", name,
                   ckj_rank(view.descriptor), d->rank);
    for (int i = 0; i < d->rank && !ckj_failed(b); i++) {
        const int by = i == d->read_dim ? shift : 0, length = rescaled(d->tile[i], by);
        const int beyond = rescaled(copy->steps[i] * d->cluster[i] * copy->block[i], by) - length;
        if (ckj_length(view.descriptor, i)->max < length)
            ckj_refuse(b,
                       "tile copy: its %d elements along dimension %d reach outside the view of "
                       "%s; pad that",
                       length, i, name);
        if (origin || !ckj_is(ckj_length(view.descriptor, i), length))
            view.descriptor = ckj_slice(view.descriptor, i, origin ? origin[i] : ckj_const(b, 0),
                                        ckj_const(b, length));
        if (beyond)
            view.descriptor = ckj_pad(view.descriptor, i, ckj_const(b, 0), ckj_const(b, beyond));
    }
    if (!ckj_is(copy->in_cluster, 1))
        view.descriptor = ckj_valid_if(view.descriptor, copy->in_cluster);
    return view;
}

/* The corner of a block; for a negative number, of any block. */
static void corner_of(ckj_copy copy, int block, int shift, ckj_index *corner)
{
    const ckj_copy_desc *d = &copy->desc;
    const bool any = block < 0;
    for (int i = 0, within = copy->blocks; i < d->rank; i++) {
        const int dim = d->order[i],
                  length = rescaled(copy->block[dim], dim == d->read_dim ? shift : 0);
        within /= copy->steps[dim];
        ckj_index step =
            any ? copy->any_step[dim] : ckj_const(copy->builder, block / within % copy->steps[dim]);
        corner[dim] = ckj_muli(ckj_add(ckj_muli(step, d->cluster[dim]), copy->thread[dim]), length);
    }
}

/* Lines are numbered through all of a thread's blocks. */
static void start_of_line(ckj_copy copy, int line, int shift, ckj_index *start)
{
    corner_of(copy, line / copy->lines, shift, start);
    start[copy->desc.write_dim] = ckj_addi(start[copy->desc.write_dim], line % copy->lines);
}

static int line_length(ckj_copy copy, int source)
{
    return rescaled(copy->block[copy->desc.read_dim], copy->shifts[source]);
}

static ckj_run probe_source(ckj_copy copy, ckj_view view, int source)
{
    ckj_index corner[CKJ_MAX_RANK];
    corner_of(copy, -1, copy->shifts[source], corner);
    corner[copy->desc.write_dim] = ckj_add(corner[copy->desc.write_dim], copy->any_line);
    ckj_run run = ckj_probe(view, corner, copy->desc.read_dim, line_length(copy, source));
    run.width =
        (int)min64(run.width, max64(rescaled(copy->desc.read_width, copy->shifts[source]), 1));
    return run;
}

ckj_run ckj_copy_probe(ckj_copy copy, ckj_view source, const ckj_index *origin)
{
    if (copy)
        source = window(copy, source, origin, copy->shifts[0]);
    return copy && !ckj_failed(copy->builder) ? probe_source(copy, source, 0) : (ckj_run){1, false};
}

static bool has_stage(ckj_copy copy, int stage)
{
    if (!copy)
        return false;
    if (stage >= 0 && stage < copy->desc.stages)
        return !ckj_failed(copy->builder);
    ckj_refuse(copy->builder, "tile copy: it has %d stages, and so no stage %d", copy->desc.stages,
               stage);
    return false;
}

/* ---- Reading ---- */

static bool suits(ckj_run window, ckj_run registers)
{
    return window.repeats == registers.repeats && window.width >= registers.width;
}

/* Registers that were made outside the present loop or condition may be read after it, or on its
 * next trip, so they keep their shape. Any others can be replaced. */
static void shape_stage(ckj_copy copy, staged *stage, ckj_run run, int source)
{
    ckj_builder *b = copy->builder;
    const bool in_scope = stage->pieces && stage->nesting <= b->nesting &&
                          (!stage->nesting || b->open[stage->nesting - 1] == stage->region);
    if (in_scope && (stage->nesting < b->nesting || suits(run, stage->run))) {
        if (stage->run.repeats && !suits(run, stage->run))
            ckj_refuse(b,
                       "tile copy: source %d was broadcast outside this loop or condition, and "
                       "must be so inside it",
                       source);
        return;
    }
    const int pieces = copy->blocks * copy->lines * line_length(copy, source) / run.width;
    *stage = (staged){run, CKJ_NEW(b, ckj_value, pieces), b->nesting,
                      b->nesting ? b->open[b->nesting - 1] : NULL};
}

static void read_line(ckj_copy copy, const staged *stage, ckj_view view, ckj_run run, int source,
                      int line)
{
    const int dim = copy->desc.read_dim, width = stage->run.width;
    const int count = line_length(copy, source) / width;
    ckj_index from[CKJ_MAX_RANK];
    start_of_line(copy, line, copy->shifts[source], from);
    for (int piece = line * count; piece < (line + 1) * count; piece++) {
        ckj_keep_in(&stage->pieces[piece], suits(run, stage->run)
                                               ? ckj_read_piece(view, from, dim, 0, stage->run)
                                               : ckj_copy_value(ckj_read(view, from, dim, width)));
        from[dim] = ckj_addi(from[dim], width);
    }
}

static void read_source(ckj_copy copy, staged *stage, ckj_view view, int source)
{
    const ckj_run run = probe_source(copy, view, source);
    shape_stage(copy, stage, run, source);
    for (int line = 0; line < copy->blocks * copy->lines; line++)
        read_line(copy, stage, view, run, source, line);
}

void ckj_copy_read(ckj_copy copy, int stage, const ckj_view *sources, const ckj_index *origin)
{
    for (int source = 0; has_stage(copy, stage) && source < copy->desc.sources; source++) {
        const ckj_view view =
            window(copy, sources ? sources[source] : (ckj_view){0}, origin, copy->shifts[source]);
        if (!ckj_failed(copy->builder))
            read_source(copy, &copy->stages[stage][source], view, source);
    }
}

/* ---- Writing ---- */

enum { MAX_DESTINATIONS = 2 };

static void combine_line(ckj_copy copy, const staged *stage, int line, ckj_combiner combiner,
                         ckj_value *outputs)
{
    ckj_value inputs[CKJ_MAX_SOURCES];
    for (int source = 0; source < copy->desc.sources; source++) {
        const int length = line_length(copy, source),
                  first = line * length / stage[source].run.width;
        inputs[source] = ckj_join_pieces(stage[source].pieces + first, stage[source].run, length);
    }
    ckj_index corner[CKJ_MAX_RANK];
    start_of_line(copy, line, 0, corner);
    combiner.combine(combiner.user, corner, inputs, outputs);
}

static void write_block(ckj_copy copy, int block, const ckj_value *lines, ckj_view view,
                        ckj_run run, ckj_update update)
{
    const ckj_copy_desc *d = &copy->desc;
    ckj_index corner[CKJ_MAX_RANK];
    corner_of(copy, block, 0, corner);
    if (d->read_dim == d->write_dim) {
        ckj_write_pieces(view, corner, d->write_dim, lines[0], run, update);
        return;
    }
    for (int at = 0; at < d->read_width; at++) {
        int positions[CKJ_MAX_VECTOR];
        for (int line = 0; line < copy->lines; line++)
            positions[line] = line * d->read_width + at;
        ckj_write_pieces(view, corner, d->write_dim,
                         ckj_pick(lines, copy->lines, positions, copy->lines), run, update);
        corner[d->read_dim] = ckj_addi(corner[d->read_dim], 1);
    }
}

static ckj_run probe_destination(ckj_copy copy, ckj_view view)
{
    const ckj_copy_desc *d = &copy->desc;
    ckj_index corner[CKJ_MAX_RANK];
    corner_of(copy, -1, 0, corner);
    if (d->read_dim != d->write_dim)
        corner[d->read_dim] = ckj_add(corner[d->read_dim], any_below(copy->builder, d->read_width));
    ckj_run run = ckj_probe(view, corner, d->write_dim, copy->block[d->write_dim]);
    run.width = (int)min64(run.width, d->write_width);
    return run;
}

void ckj_copy_write_all(ckj_copy copy, int stage, ckj_combiner combiner,
                        const ckj_view *destinations, int count, const ckj_index *origin,
                        ckj_update update)
{
    if (has_stage(copy, stage) && !copy->stages[stage][0].pieces)
        ckj_refuse(copy->builder, "tile copy: stage %d is written before it is read", stage);
    ckj_view views[MAX_DESTINATIONS] = {0};
    ckj_run runs[MAX_DESTINATIONS] = {0};
    for (int i = 0; i < count && has_stage(copy, stage); i++) {
        views[i] = window(copy, destinations[i], origin, 0);
        runs[i] = ckj_failed(copy->builder) ? runs[i] : probe_destination(copy, views[i]);
    }
    for (int block = 0; has_stage(copy, stage) && block < copy->blocks; block++) {
        ckj_value lines[MAX_DESTINATIONS][CKJ_MAX_VECTOR] = {0};
        for (int line = 0; line < copy->lines; line++) {
            ckj_value outputs[MAX_DESTINATIONS] = {0};
            combine_line(copy, copy->stages[stage], block * copy->lines + line, combiner, outputs);
            for (int i = 0; i < count; i++)
                lines[i][line] = outputs[i];
        }
        for (int i = 0; i < count && !ckj_failed(copy->builder); i++)
            write_block(copy, block, lines[i], views[i], runs[i], update);
    }
}

typedef struct {
    const ckj_copy_desc *desc;
    ckj_type written;
} combining;

static void apply_formula(const void *user, const ckj_index *corner, const ckj_value *inputs,
                          ckj_value *outputs)
{
    (void)corner;
    const combining *c = user;
    outputs[0] = ckj_combine(c->desc->formula, inputs, c->desc->sources, c->written);
}

void ckj_copy_write(ckj_copy copy, int stage, ckj_view destination, const ckj_index *origin,
                    ckj_update update)
{
    if (!copy)
        return;
    if (copy->desc.sources > 1 && !copy->desc.formula)
        ckj_refuse(copy->builder, "tile copy: %d sources need a formula to combine them",
                   copy->desc.sources);
    const combining how = {&copy->desc, destination.buffer ? destination.buffer->type : CKJ_F32};
    ckj_copy_write_all(copy, stage, (ckj_combiner){apply_formula, &how}, &destination, 1, origin,
                       update);
}

void ckj_copy_direct(ckj_copy copy, ckj_view source, const ckj_index *origin, ckj_view destination)
{
    if (!has_stage(copy, 0))
        return;
    const ckj_copy_desc *d = &copy->desc;
    source = window(copy, source, origin, 0);
    destination = window(copy, destination, NULL, 0);
    if (ckj_failed(copy->builder))
        return;
    const int width = line_length(copy, 0);
    const ckj_run from = probe_source(copy, source, 0), to = probe_destination(copy, destination);
    if (d->read_dim != d->write_dim || d->formula || from.repeats || to.repeats ||
        from.width < width || to.width < width)
        ckj_refuse(copy->builder,
                   "direct tile copy to %s: it cannot transpose or combine, and its runs "
                   "of %d must be contiguous and aligned on both sides",
                   destination.buffer->name, width);
    for (int block = 0; block < copy->blocks; block++) {
        ckj_index corner[CKJ_MAX_RANK];
        corner_of(copy, block, 0, corner);
        const ckj_place place = ckj_locate(destination.descriptor, corner);
        if (!ckj_is(place.valid, 1))
            ckj_refuse(copy->builder,
                       "direct tile copy to %s: the cluster must cover the tile exactly",
                       destination.buffer->name);
        ckj_copy_to_lds(destination.buffer, place.offset, source.buffer,
                        ckj_locate(source.descriptor, corner), width);
    }
}

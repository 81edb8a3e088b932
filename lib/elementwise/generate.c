/* Each thread takes one run of elements along the last dimension. It moves a whole run in accesses
 * as wide as the strides allow, and the short run at the end of a line one element at a time. */
#include "lib/elementwise/generate.h"

#include "ir/kernel.h"
#include "lib/formula/formula.h"
#include "lib/gemm/problem.h"

enum { THREADS = 256, WIDE_BYTES = 16, MOST_BLOCKS = 1 << 23 }; /* the last: along x */

/* The narrowest tensor moves 16 bytes at a time, unless the widest would then move over 32. Atomics
 * take one word a lane, so that a wave's are adjacent. */
static int run_width(const ckj_elementwise_source *s)
{
    const ckj_extents *e = &s->extents;
    int64_t width = 1, most = WIDE_BYTES;
    for (int t = 0; s->fast && t < e->tensors; t++) {
        width = max64(width, WIDE_BYTES / ckj_type_bytes(s->types[t]));
        most = min64(most, 2 * WIDE_BYTES / ckj_type_bytes(s->types[t]));
    }
    if (s->store >= CKJ_ATOMIC_ADD)
        most = max64(4 / ckj_type_bytes(s->types[0]), 1);
    if (e->lengths[e->rank - 1] > 0)
        most = min64(most, e->lengths[e->rank - 1]);
    return 1 << log2_of(min64(width, most));
}

/* ---- Parameters: whichever of runs and lengths are dynamic, then each tensor and its own ---- */

static ckj_index size_of(ckj_builder *b, int64_t value, const char *name, int64_t most,
                         int64_t multiple)
{
    return value == CKJ_DYNAMIC ? ckj_size(b, name, 0, most, multiple) : ckj_const(b, value);
}

static ckj_view declare_tensor(ckj_builder *b, const ckj_elementwise_source *s, int tensor,
                               const ckj_index *lengths)
{
    const int rank = s->extents.rank, bytes = ckj_type_bytes(s->types[tensor]);
    const int64_t *known = s->extents.strides[tensor];
    const bool wide = s->fast && known[rank - 1] != 0 && known[rank - 1] <= 1;
    const int align = (int)max64(wide ? b->family->wide_alignment : 1, bytes);
    ckj_buffer buffer = ckj_global(b, ckj_tensor_names[tensor], s->types[tensor], align);
    ckj_index strides[CKJ_MAX_DIMS];
    for (int dim = 0; dim < rank; dim++) {
        const char *name = ckj_format(b, "%s_stride%d", buffer->name, dim);
        if (wide && dim == rank - 1 && known[dim] == CKJ_DYNAMIC)
            strides[dim] = ckj_size(b, name, 1, 1, 1);
        else
            strides[dim] = size_of(b, known[dim], name, CKJ_MAX_SPAN, align / bytes);
    }
    return (ckj_view){buffer, ckj_strided(b, rank, lengths, strides), 0};
}

void ckj_elementwise_arguments(const ckj_elementwise_source *source, const ckj_extents *actual,
                               const void *const *tensors, ckj_arg *args)
{
    const ckj_extents *known = &source->extents;
    size_t count = 0;
    if (ckj_extents_runs(known, 1) == CKJ_DYNAMIC)
        args[count++].integer = ckj_extents_runs(actual, run_width(source));
    for (int dim = 0; dim < known->rank; dim++)
        if (known->lengths[dim] == CKJ_DYNAMIC)
            args[count++].integer = actual->lengths[dim];
    for (int t = 0; t < known->tensors; t++) {
        args[count++].pointer = tensors[t];
        for (int dim = 0; dim < known->rank; dim++)
            if (known->strides[t][dim] == CKJ_DYNAMIC)
                args[count++].integer = actual->strides[t][dim];
    }
}

/* ---- The body ---- */

static ckj_index number_threads(ckj_builder *b, ckj_index count)
{
    ckj_index blocks = ckj_ceil_divi(count, THREADS);
    ckj_index x = ckj_blocks(b, 0, ckj_mini(blocks, MOST_BLOCKS));
    ckj_index y = ckj_blocks(b, 1, ckj_ceil_divi(blocks, MOST_BLOCKS));
    return ckj_add(ckj_muli(ckj_add(ckj_muli(y, MOST_BLOCKS), x), THREADS),
                   ckj_threads(b, THREADS));
}

static void locate_run(ckj_index run, const ckj_index *lengths, int rank, int width, ckj_index *at)
{
    for (int dim = rank - 1; dim >= 0; dim--) {
        const int step = dim == rank - 1 ? width : 1;
        ckj_index count = ckj_maxi(ckj_ceil_divi(lengths[dim], step), 1);
        at[dim] = ckj_muli(dim ? ckj_mod(run, count) : run, step);
        run = ckj_div(run, count);
    }
}

static void compute(const ckj_elementwise_source *s, const ckj_view *views, const ckj_index *at,
                    int width)
{
    const int last = s->extents.rank - 1, count = s->extents.tensors - 1;
    ckj_value inputs[CKJ_MAX_INPUTS] = {0};
    for (int i = 0; i < count; i++)
        inputs[i] = ckj_read(views[1 + i], at, last, width);
    ckj_value result =
        ckj_combine(s->formula.count ? &s->formula : NULL, inputs, count, s->types[0]);
    ckj_write(views[0], at, last, result, s->store);
}

void ckj_elementwise_generate(ckj_builder *b, const void *source)
{
    const ckj_elementwise_source *s = source;
    const ckj_extents *e = &s->extents;
    const int width = run_width(s), last = e->rank - 1;
    const int64_t most = s->fast ? CKJ_MAX_SIZE : CKJ_MAX_SPAN;
    ckj_index runs = size_of(b, ckj_extents_runs(e, width), "runs", most, 1);
    ckj_index lengths[CKJ_MAX_DIMS] = {0}, at[CKJ_MAX_DIMS] = {0};
    for (int dim = 0; dim <= last; dim++)
        lengths[dim] = size_of(b, e->lengths[dim], ckj_format(b, "length%d", dim),
                               dim ? most : CKJ_MAX_SPAN, 1);
    ckj_view views[CKJ_MAX_TENSORS] = {0};
    for (int t = 0; t < e->tensors; t++)
        views[t] = declare_tensor(b, s, t, lengths);

    ckj_index run = number_threads(b, runs);
    /* The clamp keeps a huge stride from being multiplied by the whole grid's width. */
    locate_run(s->fast ? run : ckj_min(run, runs), lengths, e->rank, width, at);
    ckj_index whole = ckj_less(ckj_addi(at[last], width - 1), lengths[last]);
    ckj_if(ckj_and(ckj_less(run, runs), whole));
    compute(s, views, at, width);
    ckj_end(b);
    if (lengths[last]->multiple % width == 0)
        return;
    ckj_if(ckj_and(ckj_less(run, runs), ckj_lessi(whole, 1)));
    at[last] = ckj_add(at[last], ckj_for(ckj_const(b, 0), ckj_modi(lengths[last], width)));
    compute(s, views, at, 1);
    ckj_end(b);
    ckj_end(b);
}

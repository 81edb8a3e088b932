/* The epilogue from wide vectors of sums to memory, as a chain of nodes. The values stay in f32 or
 * f64 all the way, and only the store rounds them. */
#include "lib/generator/generator.h"

enum { MAX_NODES = 8, READ_AHEAD_BYTES = 256 /* of each lane */ };

/* The tensors that nodes read. C is there for beta, and again for a store that adds. */
enum {
    IN_SCALES = 0,
    IN_C = IN_SCALES + SIDES,
    IN_ADDED = IN_C + PLANES,
    IN_D = IN_ADDED + PLANES,
    INPUTS = IN_D + CKJ_MAX_D
};

/* A line on its way, with what each input holds at its place. */
typedef struct {
    ckj_index at[SIDES];
    ckj_value planes[PLANES], inputs[INPUTS];
} item;

typedef struct {
    const char *name;
    void (*run)(const ckj_chain *chain, item *line);
} node;

/* A complex number that is the same throughout; `im` may be NULL. */
typedef struct {
    ckj_value re, im;
} factor;

struct ckj_chain {
    ckj_builder *builder;
    const ckj_problem *problem;
    ckj_type type, stored;
    int planes, along, cost, halvings;
    bool interleaved;
    ckj_update update;
    ckj_view to[PLANES], inputs[INPUTS];
    ckj_value tensor_scale;
    factor alpha, beta;
    ckj_value is_alpha_zero; /* NULL unless alpha is dynamic */
    node nodes[MAX_NODES];
    int count;
    bool noted;
};

/* ---- The nodes ---- */

static void widen(const ckj_chain *chain, item *line)
{
    for (int plane = 0; plane < chain->planes; plane++)
        line->planes[plane] = ckj_convert(line->planes[plane], chain->type);
}

static void undo_halving(const ckj_chain *chain, item *line)
{
    line->planes[0] = ckj_with_number(CKJ_MUL, line->planes[0], 1 << chain->halvings);
}

static void scale_by_row_and_column(const ckj_chain *chain, item *line)
{
    for (int side = 0; side < SIDES; side++)
        line->planes[0] = ckj_binary(CKJ_MUL, line->planes[0],
                                     ckj_convert(line->inputs[IN_SCALES + side], chain->type));
}

static void scale_by_tensor(const ckj_chain *chain, item *line)
{
    line->planes[0] = ckj_binary(CKJ_MUL, line->planes[0], chain->tensor_scale);
}

/* sum = x * f, plus the sum if `adds`. */
static void multiply_into(const ckj_chain *chain, ckj_value sum[PLANES], const ckj_value x[PLANES],
                          factor f, bool adds)
{
    for (int plane = 0; plane < chain->planes; plane++) {
        sum[plane] = adds ? ckj_ternary(CKJ_FMA, x[plane], f.re, sum[plane])
                          : ckj_binary(CKJ_MUL, x[plane], f.re);
        if (f.im)
            sum[plane] = ckj_ternary(CKJ_FMA, x[!plane], plane ? f.im : ckj_unary(CKJ_NEG, f.im),
                                     sum[plane]);
    }
}

/* As in BLAS, alpha = 0 discards the sums even where they are NaN or infinite. */
static void discard_sums(const ckj_chain *chain, item *line)
{
    for (int plane = 0; plane < chain->planes; plane++) {
        ckj_value sum = line->planes[plane];
        ckj_value zero = ckj_number(chain->builder, chain->type, sum->count, 0);
        line->planes[plane] =
            chain->is_alpha_zero ? ckj_ternary(CKJ_SELECT, chain->is_alpha_zero, zero, sum) : zero;
    }
}

static void scale_by_alpha(const ckj_chain *chain, item *line)
{
    const ckj_value before[PLANES] = {line->planes[0], line->planes[1]};
    multiply_into(chain, line->planes, before, chain->alpha, false);
    if (chain->is_alpha_zero)
        discard_sums(chain, line);
}

/* One plane of C, from the inputs that start at `first`. */
static ckj_value plane_of_c(const ckj_chain *chain, const item *line, int first, int plane)
{
    ckj_value both = line->inputs[first];
    return ckj_convert(chain->interleaved ? ckj_every(both, plane, PLANES, both->count / PLANES)
                                          : line->inputs[first + plane],
                       chain->type);
}

static void add_beta_c(const ckj_chain *chain, item *line)
{
    ckj_value c[PLANES] = {0};
    for (int plane = 0; plane < chain->planes; plane++)
        c[plane] = plane_of_c(chain, line, IN_C, plane);
    multiply_into(chain, line->planes, c, chain->beta, true);
}

/* The first half of a store that adds. */
static void add_c(const ckj_chain *chain, item *line)
{
    for (int plane = 0; plane < chain->planes; plane++)
        line->planes[plane] =
            ckj_binary(CKJ_ADD, plane_of_c(chain, line, IN_ADDED, plane), line->planes[plane]);
}

static void apply_formula(const ckj_chain *chain, item *line)
{
    ckj_value inputs[1 + CKJ_MAX_D] = {line->planes[0]};
    const int count = chain->problem->desc.d_count;
    for (int i = 0; i < count; i++)
        inputs[1 + i] = line->inputs[IN_D + i];
    line->planes[0] = ckj_apply(&chain->problem->epilogue, chain->type, inputs, 1 + count);
}

static void store(const ckj_chain *chain, item *line)
{
    if (chain->interleaved)
        line->planes[0] = ckj_interleave(line->planes[0], line->planes[1]);
    for (int plane = 0; plane < PLANES && chain->to[plane].buffer; plane++)
        ckj_write(chain->to[plane], line->at, chain->along, line->planes[plane],
                  chain->update == CKJ_ACCUMULATE ? CKJ_SET : chain->update);
}

/* ---- Putting them together ---- */

static void add_node(ckj_chain *chain, const char *name, void (*run)(const ckj_chain *, item *),
                     int cost)
{
    if (chain->count == 0 && run != store)
        chain->nodes[chain->count++] = (node){NULL, widen};
    chain->nodes[chain->count++] = (node){name, run};
    chain->cost += cost;
}

static ckj_value scalar_of(const ckj_chain *chain, const char *name, double value, bool dynamic)
{
    return dynamic ? ckj_convert(ckj_scalar_param(chain->builder, name), chain->type)
                   : ckj_number(chain->builder, chain->type, 1, value);
}

static factor factor_of(const ckj_chain *chain, const char *name, ckj_scalar scalar)
{
    const bool dynamic = scalar.kind == CKJ_SCALAR_DYNAMIC;
    factor f = {scalar_of(chain, name, scalar.re, dynamic), NULL};
    if (chain->planes == PLANES && (dynamic || scalar.im != 0))
        f.im = scalar_of(chain, ckj_format(chain->builder, "%s_im", name), scalar.im, dynamic);
    return f;
}

static bool is_exactly(ckj_scalar scalar, double value)
{
    return scalar.kind != CKJ_SCALAR_DYNAMIC && scalar.re == value && scalar.im == 0;
}

static ckj_view window_of(const ckj_chain *chain, const ckj_tile *tile, ckj_view view)
{
    return ckj_c_window(tile, view, chain->along, chain->interleaved, 1);
}

static void add_scales(ckj_chain *chain, ckj_tensors *t, const ckj_tile *tile)
{
    const ckj_scale kind = t->desc->scale;
    if (kind != CKJ_SCALE_ROWCOL && kind != CKJ_SCALE_TENSOR && kind != CKJ_SCALE_VALUE)
        return;
    ckj_value each[SIDES];
    for (int side = 0; side < SIDES; side++) {
        const char *name = side == SIDE_A ? "scale_a" : "scale_b";
        const ckj_index corner[] = {ckj_const(chain->builder, 0), ckj_const(chain->builder, 0)};
        if (kind == CKJ_SCALE_ROWCOL)
            chain->inputs[IN_SCALES + side] =
                window_of(chain, tile,
                          ckj_broadcast_view(t, name, CKJ_F32,
                                             side == SIDE_A ? CKJ_PER_ROW : CKJ_PER_COLUMN, side));
        else if (kind == CKJ_SCALE_TENSOR)
            each[side] = ckj_convert(
                ckj_read(ckj_broadcast_view(t, name, CKJ_F32, CKJ_PER_TENSOR, side), corner, 0, 1),
                chain->type);
        else
            each[side] = scalar_of(chain, ckj_format(chain->builder, "%s_value", name), 0, true);
    }
    if (kind == CKJ_SCALE_ROWCOL) {
        add_node(chain, "scale by row and column", scale_by_row_and_column, 3);
        return;
    }
    chain->tensor_scale = ckj_binary(CKJ_MUL, each[SIDE_A], each[SIDE_B]);
    add_node(chain, "scale by tensor", scale_by_tensor, 1);
}

static void add_alpha(ckj_chain *chain, ckj_scalar alpha)
{
    const bool is_dynamic = alpha.kind == CKJ_SCALAR_DYNAMIC;
    chain->alpha = factor_of(chain, "alpha", alpha);
    if (is_dynamic)
        chain->is_alpha_zero = ckj_with_number(CKJ_EQUAL, chain->alpha.re, 0);
    if (is_dynamic && chain->alpha.im)
        chain->is_alpha_zero = ckj_binary(CKJ_AND, chain->is_alpha_zero,
                                          ckj_with_number(CKJ_EQUAL, chain->alpha.im, 0));
    add_node(chain, "scale by alpha", scale_by_alpha, 1 + is_dynamic);
}

/* Where beta turns out to be 0, C is not read, so that a NaN there cannot reach the result. */
static void add_beta(ckj_chain *chain, const ckj_gemm_desc *desc)
{
    ckj_builder *b = chain->builder;
    chain->beta = factor_of(chain, "beta", desc->beta);
    ckj_index reads =
        desc->beta.kind == CKJ_SCALAR_DYNAMIC ? ckj_size(b, "reads_c", 0, 1, 1) : ckj_const(b, 1);
    for (int plane = 0; plane < PLANES && chain->to[plane].buffer; plane++)
        chain->inputs[IN_C + plane] = (ckj_view){
            chain->to[plane].buffer, ckj_valid_if(chain->to[plane].descriptor, reads), 0};
    add_node(chain, "add beta * C", add_beta_c, 3);
}

static void add_formula(ckj_chain *chain, ckj_tensors *t, const ckj_tile *tile)
{
    enum { TRANSCENDENTAL = 16 };
    const ckj_problem *problem = chain->problem;
    for (int i = 0; i < problem->desc.d_count; i++) {
        const ckj_d_tensor *d = &problem->d[i];
        const char *name = ckj_format(chain->builder, "d%d", i);
        chain->inputs[IN_D + i] =
            window_of(chain, tile,
                      ckj_broadcast_view(t, name, d->type, d->shape, d->shape == CKJ_PER_COLUMN));
    }
    int cost = problem->desc.d_count;
    for (int i = 0; i < problem->epilogue.count; i++) {
        const int op = problem->epilogue.terms[i].op;
        if (problem->epilogue.terms[i].kind == CKJ_TERM_OP)
            cost += ckj_ops[op].domain == CKJ_FOR_FLOATS && op != CKJ_FMA ? TRANSCENDENTAL : 1;
    }
    add_node(chain,
             ckj_format(chain->builder, "elementwise with %d D tensors", problem->desc.d_count),
             apply_formula, cost);
}

static int store_cost(const ckj_chain *chain)
{
    const ckj_type type = chain->stored;
    const int rounding = ckj_is_fp8(type)                                             ? 16
                         : type == CKJ_BF16 && !chain->builder->family->converts_bf16 ? 5
                         : !ckj_is_float(type)                                        ? 4
                                                                                      : 1;
    return rounding + (chain->update == CKJ_SET ? 0 : 6);
}

static void add_arithmetic(ckj_chain *chain, ckj_tensors *t, const ckj_tile *tile,
                           ckj_chain_role role)
{
    const ckj_gemm_desc *desc = t->desc;
    if (role != CKJ_CHAIN_BETA)
        add_scales(chain, t, tile);
    if (role != CKJ_CHAIN_BETA && is_exactly(desc->alpha, 0))
        add_node(chain, "discard the sums, since alpha is 0", discard_sums, 0);
    else if (role != CKJ_CHAIN_BETA && !is_exactly(desc->alpha, 1))
        add_alpha(chain, desc->alpha);
    if (role != CKJ_CHAIN_ATOMIC && !is_exactly(desc->beta, 0))
        add_beta(chain, desc);
    if (chain->problem->epilogue.count)
        add_formula(chain, t, tile);
}

ckj_chain *ckj_chain_create(ckj_tensors *t, const ckj_tile *tile, ckj_chain_role role,
                            const ckj_shape *shape)
{
    ckj_builder *b = t->builder;
    const ckj_gemm_desc *desc = t->desc;
    const bool partial = role == CKJ_CHAIN_PARTIAL;
    ckj_chain *chain = CKJ_NEW(b, ckj_chain, 1);
    *chain = (ckj_chain){.builder = b,
                         .problem = t->problem,
                         .type = ckj_get_epilogue_type(t->problem),
                         .stored = partial ? ckj_sum_type(t->problem) : desc->c.type,
                         .planes = desc->complex_storage ? PLANES : 1,
                         .along = ckj_c_side(desc),
                         .interleaved = desc->complex_storage == CKJ_INTERLEAVED && !partial,
                         .update = partial                    ? CKJ_SET
                                   : role == CKJ_CHAIN_ATOMIC ? CKJ_ATOMIC_ADD
                                                              : desc->store};
    const ckj_view workspace =
        partial ? ckj_workspace_view(t, ckj_const(b, shape->plan.split_k)) : (ckj_view){0};
    for (int plane = 0; plane < (chain->interleaved ? 1 : chain->planes); plane++)
        chain->to[plane] = partial ? ckj_workspace_window(t, workspace, tile, plane)
                                   : window_of(chain, tile, ckj_c_view(t, plane));
    for (int side = 0; shape && side < SIDES; side++)
        chain->halvings += ckj_is_halved(&shape->sides[side]);
    if (chain->halvings)
        add_node(chain, "undo the halving of E4M3", undo_halving, 1);
    if (!partial)
        add_arithmetic(chain, t, tile, role);
    if (chain->update == CKJ_ACCUMULATE) {
        for (int plane = 0; plane < PLANES; plane++)
            chain->inputs[IN_ADDED + plane] = chain->to[plane];
        add_node(chain, NULL, add_c, 0);
    }
    if (!ckj_failed(b))
        add_node(chain,
                 ckj_format(b, "store to %s: %s", partial ? "workspace" : "c",
                            ckj_update_names[chain->update]),
                 store, store_cost(chain));
    return chain;
}

/* Atomics take one word a lane, so that a wave's are adjacent. */
int ckj_chain_width(const ckj_chain *chain)
{
    ckj_builder *b = chain->builder;
    if (ckj_failed(b))
        return 1;
    const int bytes = chain->update >= CKJ_ATOMIC_ADD ? 4 : 16;
    const int most = (int)max64(bytes / ckj_type_bytes(chain->stored), 1);
    ckj_index at[] = {ckj_symbol(b, "row", CKJ_ON_LANE, 0, INT8_MAX, 1),
                      ckj_symbol(b, "column", CKJ_ON_LANE, 0, INT8_MAX, 1)};
    at[chain->along] = ckj_muli(at[chain->along], most);
    const ckj_run run = ckj_probe(chain->to[0], at, chain->along, most);
    return run.repeats ? 1 : (int)max64(run.width >> chain->interleaved, 1);
}

int ckj_chain_cost(const ckj_chain *chain)
{
    return chain->cost * chain->planes;
}

/* ---- Running them ---- */

/* Starts a line's loads, and counts their bytes. Interleaved numbers lie in memory as one line that
 * is twice as long. */
static int read_inputs(const ckj_chain *chain, const ckj_line *line, item *into)
{
    const int spread = chain->interleaved ? PLANES : 1;
    *into = (item){{line->at[0], line->at[1]}, {line->planes[0], line->planes[1]}, {0}};
    into->at[chain->along] = ckj_muli(into->at[chain->along], spread);
    int bytes = 0;
    for (int i = 0; i < INPUTS; i++) {
        if (!chain->inputs[i].buffer)
            continue;
        into->inputs[i] =
            ckj_read(chain->inputs[i], into->at, chain->along, line->planes[0]->count * spread);
        bytes += ckj_value_bytes(into->inputs[i]);
    }
    return bytes;
}

static void run_nodes(ckj_chain *chain, item *lines, int count)
{
    for (const node *n = chain->nodes;
         n < chain->nodes + chain->count && !ckj_failed(chain->builder); n++) {
        if (n->name && !chain->noted)
            ckj_note(chain->builder, ckj_format(chain->builder, "epilogue: %s", n->name));
        for (int i = 0; i < count; i++)
            n->run(chain, &lines[i]);
    }
    chain->noted = true;
}

void ckj_chain_run(ckj_chain *chain, const ckj_line *lines, int count)
{
    item *items = CKJ_NEW(chain->builder, item, count);
    for (int first = 0, end = 0; first < count && !ckj_failed(chain->builder); first = end) {
        for (int bytes = 0; end < count && bytes < READ_AHEAD_BYTES; end++)
            bytes += read_inputs(chain, &lines[end], &items[end]);
        run_nodes(chain, items + first, end - first);
    }
}

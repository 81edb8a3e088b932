/* Operands whose lines are misaligned can only be loaded in narrow pieces, and a large problem
 * loads each element many times. So it first copies them into the workspace, as whole cache
 * lines, and multiplies the copies. */
#include "lib/generator/generator.h"

enum { THREADS = 256, RUN_BYTES = 16, LINE_BYTES = 128, MOST_COPY_BYTES = 1 << 30 };

/* What repays the copy and its launch: uses of each element, and products in all. */
enum { LEAST_USES = 512, LEAST_PRODUCTS = 1 << 29 };

/* An operand as memory holds it, and the leading dimension of its copy. */
typedef struct {
    int64_t matrices, lines, length;
    int64_t run, copy_ld;
} extent;

static extent extent_of(const ckj_gemm_desc *desc, int side)
{
    const ckj_matrix *matrix = ckj_matrix_of(desc, side);
    const int64_t rows = side == SIDE_A ? desc->m : desc->n;
    const bool k_major = (matrix->order == CKJ_ROW_MAJOR) == (side == SIDE_A);
    const int64_t length = k_major ? desc->k : rows, bytes = ckj_type_bytes(matrix->type);
    return (extent){matrix->stride ? desc->batch : 1, k_major ? rows : desc->k, length,
                    RUN_BYTES / bytes, round_up(length, LINE_BYTES / bytes)};
}

static int64_t runs_of(extent e)
{
    return e.matrices * e.lines * e.copy_ld / e.run;
}

static bool is_large_and_plain(const ckj_gemm_desc *desc)
{
    const uint32_t against = CKJ_NO_WORKSPACE | CKJ_ATOMIC_SPLIT | CKJ_BATCH_INVARIANT;
    return desc->align >= RUN_BYTES && !(desc->flags & against) && !desc->groups &&
           !desc->complex_storage && desc->m > 0 && desc->n > 0 && desc->k > 0 &&
           (double)desc->m * (double)desc->n * (double)desc->k * (double)desc->batch >=
               LEAST_PRODUCTS;
}

static bool wants_copy(const ckj_problem *problem, const ckj_target *target, int side)
{
    const ckj_gemm_desc *desc = &problem->desc;
    const ckj_matrix *matrix = ckj_matrix_of(desc, side);
    if (!is_large_and_plain(desc) || ckj_types[matrix->type].bits < 8 || matrix->ld < 0 ||
        matrix->stride < 0 || ckj_formula_of(problem, side)->count ||
        (side == SIDE_A ? desc->n : desc->m) < LEAST_USES)
        return false;
    const extent e = extent_of(desc, side);
    const int64_t steps = matrix->ld | (e.matrices > 1 ? matrix->stride : 0);
    return steps * ckj_type_bytes(matrix->type) % target->family->wide_alignment &&
           (double)e.matrices * (double)e.lines * (double)e.copy_ld / (double)e.run <=
               (double)MOST_COPY_BYTES / RUN_BYTES;
}

ckj_realignment ckj_realign(ckj_problem *problem, const ckj_target *target)
{
    ckj_realignment r = {0};
    for (int side = 0; side < SIDES; side++) {
        if (!wants_copy(problem, target, side))
            continue;
        ckj_matrix *matrix = side == SIDE_A ? &problem->desc.a : &problem->desc.b;
        const extent e = extent_of(&problem->desc, side);
        matrix->ld = e.copy_ld;
        matrix->stride = matrix->stride ? e.lines * e.copy_ld : 0;
        r.copies[side] = true;
        r.offsets[side] = r.bytes;
        r.bytes += runs_of(e) * RUN_BYTES;
    }
    return r;
}

/* [the lines of all matrices][the copy's leading dimension] */
static ckj_view source_view(ckj_builder *b, const ckj_gemm_desc *desc, int side)
{
    const ckj_matrix *matrix = ckj_matrix_of(desc, side);
    const extent e = extent_of(desc, side);
    const ckj_index lengths[] = {ckj_const(b, e.matrices), ckj_const(b, e.lines),
                                 ckj_const(b, e.length)};
    const ckj_index strides[] = {ckj_const(b, matrix->stride), ckj_const(b, matrix->ld),
                                 ckj_const(b, 1)};
    ckj_descriptor d = ckj_pad(ckj_strided(b, 3, lengths, strides), 2, ckj_const(b, 0),
                               ckj_const(b, e.copy_ld - e.length));
    return (ckj_view){ckj_global(b, side == SIDE_A ? "a" : "b", matrix->type, 1),
                      ckj_merge(d, 0, 2), 0};
}

/* A thread moves one run of each operand. */
void ckj_gemm_generate_realign(ckj_builder *b, const ckj_problem *problem)
{
    if (ckj_failed(b))
        return;
    ckj_problem realigned = *problem;
    const ckj_realignment r = ckj_realign(&realigned, b->target);
    ckj_buffer workspace = ckj_global(b, "workspace", CKJ_U8, RUN_BYTES);
    int64_t most = 0;
    for (int side = 0; side < SIDES; side++)
        most = max64(most, r.copies[side] ? runs_of(extent_of(&problem->desc, side)) : 0);
    ckj_index block = ckj_blocks(b, 0, ckj_const(b, ceil_div(most, THREADS)));
    ckj_index thread = ckj_add(ckj_muli(block, THREADS), ckj_threads(b, THREADS));

    for (int side = 0; side < SIDES; side++) {
        if (!r.copies[side])
            continue;
        const extent e = extent_of(&problem->desc, side);
        const ckj_view source = source_view(b, &problem->desc, side);
        const ckj_index at[] = {ckj_divi(thread, e.copy_ld / e.run),
                                ckj_muli(ckj_modi(thread, e.copy_ld / e.run), e.run)};
        ckj_index to = ckj_addi(ckj_muli(thread, RUN_BYTES), r.offsets[side]);
        ckj_if(ckj_lessi(thread, runs_of(e)));
        ckj_store(workspace, (ckj_place){to, NULL},
                  ckj_bitcast(ckj_read(source, at, 1, (int)e.run), CKJ_U8), CKJ_SET);
        ckj_end(b);
    }
}

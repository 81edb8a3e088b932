/* What a kernel takes of LDS, exactly, and of registers, as an estimate. The estimate decides which
 * plans are possible, so it errs on the high side: a plan that passes should not spill. */
#include "lib/generator/shape.h"

#include "ir/kernel.h"

enum { WORD_BITS = 32, SMALL_LDS = 16 * 1024 };

/* Registers that belong to no tile. */
enum {
    ODDS_AND_ENDS = 14, /* mostly LDS addresses */
    GAPS = 6,
    CONVERTING = 16,   /* an operand, on its way to LDS */
    DEQUANTISING = 10, /* each row of weights that a lane holds */
    IN_LANES = 32,     /* products without a matrix unit */
    BLOCK_TOTALS = 24, /* that wait for their scales */
    EPILOGUE = 56,
};

/* ---- LDS ---- */

static int operand_bytes(const ckj_shape *s, const ckj_side *side)
{
    const int64_t bytes = (int64_t)side->lds_elements * s->planes * ckj_type_bytes(side->held);
    return (int)round_up(bytes, CKJ_LDS_LINE) * s->pipeline.buffers;
}

static int slice_bytes(const ckj_shape *s)
{
    const int fragments = s->slice[SIDE_A] * s->slice[SIDE_B] * s->plan.waves_m * s->plan.waves_n;
    return fragments * s->mma->m * s->mma->n * s->planes * ckj_type_bytes(ckj_sum_type(s->problem));
}

static void shrink_slice(ckj_shape *s, int side, int64_t room)
{
    while (s->slice[side] > 1 &&
           (slice_bytes(s) > room || s->sides[side].fragments % s->slice[side]))
        s->slice[side]--;
}

/* The epilogue makes do with the LDS that the loop has left, in slices of whole lines if it can. */
static void count_lds(ckj_shape *s)
{
    const int bytes = operand_bytes(s, &s->sides[SIDE_A]) + operand_bytes(s, &s->sides[SIDE_B]);
    const int along = ckj_c_side(&s->problem->desc);
    for (int side = 0; side < SIDES; side++)
        s->slice[side] = s->sides[side].fragments;
    shrink_slice(s, !along, max64(bytes, SMALL_LDS));
    shrink_slice(s, along, max64(bytes, SMALL_LDS));
    s->lds_bytes = (int)max64(bytes, slice_bytes(s));
}

/* ---- Registers ---- */

/* Staging registers in an unrolled loop leave gaps that the allocator cannot fill. */
static bool leaves_gaps(const ckj_shape *s)
{
    const ckj_pipeline *p = &s->pipeline;
    const bool unrolled = p->buffers > 1 || ckj_pipeline_sets(p, CKJ_STEP_LOAD, CKJ_STEP_WRITE) > 1;
    return unrolled && !(p->direct && s->target->family->direct_bytes);
}

static bool has_tail(const ckj_shape *s)
{
    const int64_t k = s->problem->desc.k;
    return s->pipeline.buffers > 1 && (k < 0 || ceil_div(k, s->plan.tile_k) % s->pipeline.buffers);
}

static int fragment_registers(const ckj_shape *s, const ckj_side *side)
{
    const ckj_pipeline *p = &s->pipeline;
    const int instructions = s->plan.tile_k / s->mma->k;
    const int numbers =
        instructions * side->fragments * s->planes * ckj_fragment_elements(side->layout);
    const int all = numbers / side->packing * ckj_bits_of(side->held) / WORD_BITS;
    if (side->bypasses)
        return all * ckj_pipeline_sets(p, CKJ_STEP_FETCH, CKJ_STEP_MULTIPLY);
    if (!p->reads_late || s->problem->desc.scale == CKJ_SCALE_BLOCK)
        return all * ckj_pipeline_sets(p, CKJ_STEP_READ, CKJ_STEP_MULTIPLY);
    const int64_t together = all / instructions * max64(s->pack / s->sides[SIDE_B].packing, 1);
    const bool wide =
        ckj_fragment_elements(side->layout) * ckj_bits_of(side->held) >= 8 * WORD_BITS;
    const int lead = wide && instructions >= 4 ? all / 8 : wide || leaves_gaps(s) ? all / 16 : 0;
    return (int)min64(all, max64(together, all / 4) + lead);
}

/* For each load through a caller's view: its address, and the coordinates that its masks test. */
enum { VIEW_REGISTERS = 6 };

/* At an edge each load has its own. Otherwise A and B may share theirs, or immediates reach all. */
static int address_registers(const ckj_shape *s, int index, int loads)
{
    const ckj_gemm_desc *desc = &s->problem->desc;
    const ckj_side *side = &s->sides[index];
    const int64_t rows = index == SIDE_A ? desc->m : desc->n, ld = ckj_matrix_of(desc, index)->ld;
    if (s->problem->view_bytes[index])
        return loads * VIEW_REGISTERS * (int)max64(16 / s->problem->view_bytes[index] / 2, 1);
    if (rows % side->rows || desc->k % s->plan.tile_k || ld < 0 || desc->groups)
        return loads;
    const int64_t reach = ld * max64(side->rows, s->plan.tile_k) * ckj_type_bytes(side->stored);
    return reach <= s->target->family->buffer_immediate ? 1 : (loads + 1) / 2;
}

/* Those for the tiles in flight, and their addresses. Narrow loads take a register each. */
static int staging_registers(const ckj_shape *s, int index)
{
    const ckj_side *side = &s->sides[index];
    const int64_t each = ceil_div(side->rows * s->plan.tile_k / side->packing, s->threads);
    const int64_t elements = each * s->planes * side->sources;
    const int64_t bits = (int64_t)ckj_bits_of(side->stored) * side->packing;
    const int64_t load_bits = min64(side->vector * bits, side->load_bytes * 8L);
    const int addresses = address_registers(s, index, (int)ceil_div(elements, side->vector));
    if (side->bypasses || (side->copies && load_bits == side->vector * bits))
        return addresses;
    const int scales = ckj_applies_mx(s);
    const int64_t set =
        ceil_div(elements * bits, load_bits) * (ceil_div(load_bits, WORD_BITS) + scales);
    return addresses * (1 + scales) +
           (int)set * ckj_pipeline_sets(&s->pipeline, CKJ_STEP_LOAD, CKJ_STEP_WRITE);
}

/* For what is done to an operand on its way. Transposed writes need addresses of their own, and
 * more in a deep tile. */
static int working_registers(const ckj_shape *s, int index)
{
    const ckj_side *side = &s->sides[index];
    int count = 0;
    if (side->k_major != side->lds_k_major)
        count += side->vector * side->vector / 8 * (s->plan.tile_k >= 16 * side->vector ? 3 : 1);
    if (side->stored != side->computed || ckj_formula_of(s->problem, index)->count)
        count += CONVERTING;
    if (side->stored == CKJ_U4)
        count += side->fragments * ckj_bits_elements(side->layout->row) * DEQUANTISING;
    return count;
}

/* The scales that a lane needs for one tile. */
static int64_t scale_count(const ckj_shape *s)
{
    const ckj_gemm_desc *desc = &s->problem->desc;
    const int64_t a = s->sides[SIDE_A].fragments, b = s->sides[SIDE_B].fragments,
                  k = s->plan.tile_k;
    if (desc->scale == CKJ_SCALE_BLOCK)
        return (a * ckj_bits_elements(ckj_sum_bits(s, SIDE_A)) + b) *
               ceil_div(k, CKJ_SCALE_BLOCK_SIZE);
    if (desc->scale == CKJ_SCALE_MX && !ckj_applies_mx(s))
        return (a + b) * k / s->mma->k;
    if (desc->b.type != CKJ_U4)
        return 0;
    const int64_t steps = desc->group ? ceil_div(k, max64(desc->group, ckj_read_depth(s))) : 1;
    const int tensors = desc->flags & CKJ_ZERO_POINTS ? 2 : 1;
    return b * ckj_bits_elements(s->sides[SIDE_B].layout->row) * steps * tensors;
}

static int loop_registers(const ckj_shape *s)
{
    /* Besides its sets, a scale has an address and a copy. */
    const int each_scale = ckj_pipeline_sets(&s->pipeline, CKJ_STEP_FETCH, CKJ_STEP_MULTIPLY) + 2;
    int count = ODDS_AND_ENDS + (int)scale_count(s) * each_scale;
    count += leaves_gaps(s) ? GAPS : 0;
    count += ckj_mma_is_in_lanes(s->mma) ? IN_LANES : 0;
    count += s->problem->desc.scale == CKJ_SCALE_BLOCK ? BLOCK_TOTALS : 0;
    for (int i = 0; i < SIDES; i++)
        count +=
            fragment_registers(s, &s->sides[i]) + staging_registers(s, i) + working_registers(s, i);
    return count;
}

/* Vector instructions cannot reach the matrix registers. Where both kinds share a file, using them
 * only gains anything with one wave on a SIMD. */
static bool keeps_sums_apart(const ckj_shape *s)
{
    enum { MARGIN = 24 };
    const ckj_family *family = s->target->family;
    if (!family->matrix_registers || ckj_mma_is_in_lanes(s->mma) ||
        s->problem->desc.scale == CKJ_SCALE_BLOCK)
        return false;
    return !family->unified_registers || (s->registers > family->vector_registers - MARGIN &&
                                          s->threads <= family->wave_size * family->simds);
}

/* Sums that fill the matrix file have no room to move, and beside conversions LLVM moves them. */
static int sum_registers(const ckj_shape *s)
{
    const ckj_family *family = s->target->family;
    const ckj_side *b = &s->sides[SIDE_B];
    const int fragments = s->sides[SIDE_A].fragments * b->fragments * ckj_sums_per_fragment(s);
    const int count =
        fragments * ckj_fragment_elements(s->mma->c) * ckj_bits_of(s->mma->c_type) / WORD_BITS;
    if (count != family->matrix_registers)
        return count;
    const bool move =
        b->stored != b->computed && (leaves_gaps(s) || has_tail(s) || !family->unified_registers);
    return move || s->plan.spare ? count + GAPS : count;
}

void ckj_count_resources(ckj_shape *s)
{
    count_lds(s);
    s->sum_registers = sum_registers(s);
    s->registers = s->sum_registers * (s->carries ? 2 : 1) +
                   (int)max64(loop_registers(s), EPILOGUE) + s->plan.spare;
    s->sums_apart = keeps_sums_apart(s);
    const bool two_files = s->sums_apart && !s->target->family->unified_registers;
    const int64_t allotted =
        two_files ? max64(s->sum_registers, s->registers - s->sum_registers) : s->registers;
    s->occupancy = ckj_target_occupancy(s->target, s->threads, (int)allotted, s->lds_bytes);
}

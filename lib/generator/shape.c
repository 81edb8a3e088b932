/* Works out how each operand travels from memory to the matrix unit. It is plain arithmetic, quick
 * enough for the planner to try many plans. */
#include "lib/generator/shape.h"

#include "lib/formula/formula.h"

enum { WIDE_BITS = 128, WORD_BITS = 32 };

/* The order that makes a lane's runs of sums follow C's lines. But where the first operand's
 * registers alternate between rows, wide reads of it would have to be shuffled, whereas unpacked
 * weights land wherever they are wanted. */
static bool puts_b_first(const ckj_shape *s)
{
    const ckj_gemm_desc *desc = &s->problem->desc;
    if (desc->b.type == CKJ_U4 && ckj_bits_elements(s->mma->a->row) > 1)
        return true;
    return (ckj_bits_run(s->mma->c->row) > 1) == (ckj_c_side(desc) == SIDE_B);
}

/* ---- From memory to LDS ---- */

static void choose_types(const ckj_shape *s, int index, ckj_side *side)
{
    const ckj_gemm_desc *desc = &s->problem->desc;
    const ckj_formula *formula = ckj_formula_of(s->problem, index);
    const bool first = (index == SIDE_B) == s->swapped;
    side->stored = ckj_matrix_of(desc, index)->type;
    side->computed = first ? s->mma->a_type : s->mma->b_type;
    side->layout = first ? s->mma->a : s->mma->b;
    side->packing = side->stored == CKJ_U4 || side->computed == CKJ_E2M1 ? 2 : 1;
    side->held = side->packing == 2 ? CKJ_U8 : side->computed;
    side->sources = formula->count ? (int)max64(ckj_formula_inputs(formula), 1) : 1;

    const bool unchanged = !formula->count && (side->packing == 2 || side->stored == side->held) &&
                           desc->complex_storage != CKJ_INTERLEAVED;
    side->k_major = (ckj_matrix_of(desc, index)->order == CKJ_ROW_MAJOR) == (index == SIDE_A);
    side->lds_k_major = side->k_major || !s->target->family->transposing_read ||
                        ckj_bits_of(side->held) != 16 || ckj_mma_is_in_lanes(s->mma);
    side->bypasses = index == SIDE_B && desc->preshuffle == CKJ_LANE_ORDERED && unchanged;
    side->copies = s->pipeline.direct && unchanged && side->k_major == side->lds_k_major;
}

/* The widest vector that leaves no thread idle, but no less than a word. */
static int choose_vector(const ckj_shape *s, ckj_side *side, int line, int elements)
{
    const int bits = ckj_bits_of(side->stored) * side->packing,
              sizes = s->target->family->direct_bytes;
    int vector = (int)pow2_factor(line, WIDE_BITS / bits);
    while (vector > 1 && vector * bits > WORD_BITS && elements % (s->threads * vector))
        vector /= 2;
    int direct = vector;
    while (direct > 1 && !(sizes & direct * bits / 8))
        direct /= 2;
    const bool in_lane_order = is_pow2(line) && s->plan.lds != CKJ_PADDED;
    side->copies &= (sizes & direct * bits / 8) && elements % (s->threads * direct) == 0 &&
                    (in_lane_order || s->target->family->direct_scatters);
    return side->copies ? direct : vector;
}

/* A swizzle cannot part what one write moves, so writes are no wider than reads. */
static int choose_written(const ckj_shape *s, const ckj_side *side, int lines_each)
{
    const bool transposes = side->k_major != side->lds_k_major;
    const int64_t widest =
        transposes ? min64(lines_each, WIDE_BITS / ckj_bits_of(side->held)) : side->vector;
    if (side->copies || side->shared || !s->pack)
        return (int)widest;
    const int read = ckj_bits_elements(side->layout->col) * s->pack / side->packing;
    return (int)min64(widest, max64(read, 1));
}

/* A transposing copy gives each line only a few adjacent lanes. Then lanes that LDS serves together
 * fill out one another's narrow writes, and a swizzle can spread the rest. */
static void deal_out(const ckj_shape *s, ckj_side *side)
{
    enum { FEW_LANES = 8 };
    const int depth = s->plan.tile_k / side->packing;
    const int line = side->k_major ? depth : side->rows, lines = side->k_major ? side->rows : depth;
    const bool transposes = side->k_major != side->lds_k_major;
    side->vector = choose_vector(s, side, line, line * lines);
    const int along = (int)pow2_factor(line / side->vector, transposes ? FEW_LANES : s->threads);
    side->chunk = transposes ? along * side->vector : line;
    const int chunks =
        transposes ? (int)pow2_factor(line / side->vector / along, s->threads / along) : 1;
    const int across = (int)min64(s->threads / along / chunks, lines);
    side->cluster[0] = chunks;
    side->cluster[1] = across;
    side->cluster[2] = along;
    side->copies &= lines % across == 0 && across * along == s->threads;
    side->written = choose_written(s, side, lines / across);
}

static void lay_out_lds(const ckj_shape *s, ckj_side *side)
{
    const int depth = s->plan.tile_k / side->packing,
              lines = side->lds_k_major ? side->rows : depth;
    const int padding = s->plan.lds == CKJ_PADDED ? WIDE_BITS / ckj_bits_of(side->held) : 0;
    side->lds_pitch = (side->lds_k_major ? depth : side->rows) + padding;
    side->lds_elements = side->bypasses ? 0 : side->lds_pitch * lines;
}

/* ---- From LDS to the matrix unit ---- */

/* A lane that needs only a few k for one instruction reads those of several at once. That renumbers
 * k, which shared reads along k and MX scales do not allow. */
static void choose_reads(ckj_shape *s)
{
    const ckj_family *family = s->target->family;
    const ckj_side *b = &s->sides[SIDE_B];
    const bool by_matrices =
        family->matrix_read && !ckj_mma_is_in_lanes(s->mma) && !b->bypasses && b->packing == 1;
    const int run_bits = ckj_bits_elements(b->layout->col) * ckj_bits_of(b->held) / b->packing;
    if (!by_matrices && s->mma->form != CKJ_MMA_MFMA_SCALED)
        s->pack = (int)max64(min64(WIDE_BITS / run_bits, s->plan.tile_k / s->mma->k), 1);
    for (ckj_side *side = s->sides; side < s->sides + SIDES; side++)
        side->shared = !side->lds_k_major ? family->transposing_read
                       : by_matrices      ? family->matrix_read
                                          : NULL;
}

/* The bytes, up to 16, that a leading dimension or a stride is known to be a multiple of. */
static int64_t step_alignment(const ckj_gemm_desc *desc, ckj_type type, int64_t step)
{
    if (step < 0)
        return desc->align < 16 ? 1 : 16;
    const int bits = ckj_bits_of(type) * (desc->complex_storage == CKJ_INTERLEAVED ? 2 : 1);
    return pow2_factor(step * bits / 8, 16);
}

static int load_bytes(const ckj_shape *s, int index)
{
    if (s->problem->view_bytes[index])
        return s->problem->view_bytes[index];
    const ckj_gemm_desc *desc = &s->problem->desc;
    const ckj_matrix *matrix = ckj_matrix_of(desc, index);
    int64_t bytes = min64(desc->align, step_alignment(desc, matrix->type, matrix->stride));
    if (index == SIDE_A || !desc->preshuffle)
        bytes = min64(bytes, step_alignment(desc, matrix->type, matrix->ld));
    if (bytes >= s->target->family->wide_alignment)
        return 16;
    return (int)max64(bytes, ckj_type_bytes(matrix->type));
}

static bool needs_carries(const ckj_shape *s)
{
    const ckj_gemm_desc *desc = &s->problem->desc;
    if (!ckj_has_integer_sums(desc) || ckj_sum_type(s->problem) == CKJ_I32)
        return false;
    return desc->k == CKJ_DYNAMIC || round_up(ceil_div(desc->k, s->plan.split_k), s->plan.tile_k) >
                                         ckj_get_max_i32_sum_k(desc);
}

void ckj_shape_derive(ckj_shape *s)
{
    const ckj_gemm_desc *desc = &s->problem->desc;
    s->threads = s->plan.waves_m * s->plan.waves_n * s->target->family->wave_size;
    s->planes = desc->complex_storage ? 2 : 1;
    s->pack = 0;
    s->mma = s->chosen;
    s->swapped = puts_b_first(s);
    if (s->swapped && s->mma->a_type != s->mma->b_type)
        s->mma =
            ckj_target_mma_for(s->target, s->mma->b_type, s->mma->a_type, s->mma->m, s->mma->k);
    s->exact_mma = ckj_choose_exact_mma(desc, s->target, s->mma);
    s->carries = needs_carries(s);
    for (int i = 0; i < SIDES; i++) {
        ckj_side *side = &s->sides[i];
        side->rows = i == SIDE_A ? s->plan.tile_m : s->plan.tile_n;
        side->waves = i == SIDE_A ? s->plan.waves_m : s->plan.waves_n;
        side->fragments = side->rows / side->waves / s->mma->m;
        side->load_bytes = load_bytes(s, i);
        choose_types(s, i, side);
    }
    choose_reads(s);
    for (int i = 0; i < SIDES; i++) {
        deal_out(s, &s->sides[i]);
        lay_out_lds(s, &s->sides[i]);
    }
    ckj_count_resources(s);
}

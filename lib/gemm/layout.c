/* Checks sizes and strides, and works out the packed ones. Each value is held to its limit before
 * it takes part in arithmetic, and products that could still overflow are checked. */
#include "lib/gemm/layout.h"

#include <inttypes.h>

/* `count` matrices of `lines` contiguous runs, each `length` elements long. Any may be dynamic. */
typedef struct {
    char name;
    ckj_matrix *matrix;
    int64_t count, lines, length;
} operand;

static operand operand_of(char name, ckj_matrix *matrix, int64_t count, int64_t rows, int64_t cols)
{
    const ckj_matrix_extents extents = ckj_get_matrix_extents(matrix, count, rows, cols);
    return (operand){name, matrix, count, extents.lines, extents.length};
}

ckj_status ckj_field_check(const ckj_field *field, int64_t value, ckj_error *error)
{
    const int64_t limit = field->kind == CKJ_FIELD_SIZE ? CKJ_MAX_SIZE : CKJ_MAX_STRIDE;
    if (value < 0 || value > limit)
        return ckj_fail(error, CKJ_INVALID, "%s is %" PRId64 ", but must be from 0 to %" PRId64,
                        field->name, value, limit);
    return CKJ_OK;
}

static ckj_status resolve_ld(const operand *x, ckj_error *error)
{
    ckj_matrix *matrix = x->matrix;
    const bool nibbles = ckj_types[matrix->type].bits == 4;
    if (matrix->ld == CKJ_PACKED && x->length >= 0)
        matrix->ld = x->length + (nibbles && x->length % 2);
    if (matrix->ld >= 0 && matrix->ld < x->length)
        return ckj_fail(
            error, CKJ_INVALID,
            "ld%c is %" PRId64 ", too small a leading dimension for %s of %" PRId64 " elements",
            x->name, matrix->ld, matrix->order == CKJ_ROW_MAJOR ? "rows" : "columns", x->length);
    if (nibbles && matrix->ld > 0 && matrix->ld % 2)
        return ckj_fail(error, CKJ_INVALID,
                        "ld%c is %" PRId64 ", but must be even for a 4-bit type", x->name,
                        matrix->ld);
    return CKJ_OK;
}

/* Takes the elements that one matrix spans and that it takes up when packed, or CKJ_PACKED. */
static ckj_status resolve_stride(const operand *x, int64_t span, int64_t packed, int64_t multiple,
                                 ckj_error *error)
{
    ckj_matrix *matrix = x->matrix;
    if (x->count == 0 || x->count == 1)
        matrix->stride = 0;
    if (matrix->stride == CKJ_PACKED)
        matrix->stride = packed;
    if (matrix->stride > 0 && (matrix->stride & (multiple - 1)))
        return ckj_fail(error, CKJ_INVALID,
                        "stride_%c is %" PRId64 ", but must be a multiple of %" PRId64, x->name,
                        matrix->stride, multiple);
    int64_t last = 0;
    if (__builtin_mul_overflow(max64(x->count - 1, 0), max64(matrix->stride, 0), &last) ||
        last > CKJ_MAX_SPAN - max64(span, 0))
        return ckj_fail(error, CKJ_INVALID, "%c spans more than the limit of 2^44 elements",
                        x->name);
    return CKJ_OK;
}

static ckj_status resolve_plain(const operand *x, ckj_error *error)
{
    CKJ_TRY(resolve_ld(x, error));
    const int64_t ld = x->matrix->ld;
    int64_t packed = CKJ_PACKED;
    if (ld >= 0 && x->lines >= 0 && __builtin_mul_overflow(x->lines, ld, &packed))
        packed = INT64_MAX - 1;
    const int64_t span = packed > 0 ? packed - ld + max64(x->length, 0) : 0;
    return resolve_stride(x, span, packed, ckj_types[x->matrix->type].bits == 4 ? 2 : 1, error);
}

/* The elements in 16 bytes. */
static int64_t piece_elements(ckj_type type)
{
    return 128 / ckj_types[type].bits;
}

int64_t ckj_preshuffled_elements(const ckj_gemm_desc *desc)
{
    if (desc->preshuffle == CKJ_TILE_MAJOR)
        return desc->n * round_up(desc->k, ckj_k_block(desc));
    return round_up(desc->n, CKJ_LANE_ROWS) * round_up(desc->k, 4 * piece_elements(desc->b.type));
}

static ckj_status resolve_preshuffled(const ckj_gemm_desc *desc, const operand *b, ckj_error *error)
{
    const int64_t packed = desc->n < 0 || desc->k < 0 ? CKJ_PACKED : ckj_preshuffled_elements(desc);
    return resolve_stride(b, packed, packed, piece_elements(desc->b.type), error);
}

ckj_region ckj_get_matrix_region(uintptr_t address, ckj_matrix_extents e, int element_bits)
{
    return (ckj_region){address, ceil_div(e.length * element_bits, 8), .rank = 2,
                        .lengths = {e.count, e.lines},
                        .strides = {e.stride * element_bits / 8, e.ld * element_bits / 8}};
}

/* Whether two of the matrices certainly share an element. They may interleave without. */
static bool overlaps(const operand *x)
{
    const ckj_matrix_extents e = {x->count, x->lines, x->length, x->matrix->ld, x->matrix->stride};
    if (e.count < 2 || e.lines <= 0 || e.length <= 0 || e.ld < 0 || e.stride < 0 ||
        e.stride >= (e.lines - 1) * e.ld + e.length)
        return false;
    const ckj_region region = ckj_get_matrix_region(0, e, 8);
    return ckj_region_overlaps_itself(&region);
}

static ckj_status check_c_batches(const ckj_gemm_desc *desc, const operand *c, ckj_error *error)
{
    const bool atomic = desc->store == CKJ_ATOMIC_ADD || desc->store == CKJ_ATOMIC_MAX;
    const bool reads_c = desc->beta.re != 0 || desc->beta.kind == CKJ_SCALAR_DYNAMIC;
    if (!overlaps(c))
        return CKJ_OK;
    if (desc->c.stride == 0 && atomic && !reads_c)
        return c->lines * c->length <= CKJ_MAX_SPAN / c->count
                   ? CKJ_OK
                   : ckj_fail(error, CKJ_INVALID, "m * n * batch is past the limit of 2^44");
    return ckj_fail(error, CKJ_INVALID,
                    "stride_c is %" PRId64
                    ", so the batches of C overlap; they may share one C only "
                    "with a stride of 0, an atomic store and no beta",
                    desc->c.stride);
}

ckj_status ckj_layout_resolve(ckj_gemm_desc *desc, ckj_error *error)
{
    const operand a = operand_of('a', &desc->a, desc->batch, desc->m, desc->k);
    const operand b = operand_of('b', &desc->b, ckj_b_count(desc), desc->k, desc->n);
    const operand c = operand_of('c', &desc->c, desc->batch, desc->m, desc->n);
    CKJ_TRY(resolve_plain(&a, error));
    CKJ_TRY(desc->preshuffle ? resolve_preshuffled(desc, &b, error) : resolve_plain(&b, error));
    CKJ_TRY(resolve_plain(&c, error));
    return check_c_batches(desc, &c, error);
}

ckj_status ckj_layout_from_desc(ckj_gemm_desc *desc, ckj_error *error)
{
    for (const ckj_field *field = ckj_fields; field < ckj_fields + CKJ_FIELD_COUNT; field++) {
        int64_t *value = &CKJ_DESC_FIELD(desc, field);
        if (field->kind != CKJ_FIELD_SIZE && *value == 0)
            *value = CKJ_PACKED;
        else if (field->kind == CKJ_FIELD_STRIDE && *value == CKJ_BROADCAST)
            *value = 0;
        else if (*value != CKJ_DYNAMIC)
            CKJ_TRY(ckj_field_check(field, *value, error));
    }
    if (desc->preshuffle) {
        desc->b.order = CKJ_COL_MAJOR;
        desc->b.ld = CKJ_PACKED;
    }
    return ckj_layout_resolve(desc, error);
}

/* A launch calls this, so it is compiled as one piece. */
[[gnu::flatten]] ckj_status ckj_layout_bind(ckj_gemm_desc *desc, const ckj_gemm_args *args,
                                            ckj_error *error)
{
#pragma GCC unroll 10
    for (const ckj_field *field = ckj_fields; field < ckj_fields + CKJ_FIELD_COUNT; field++) {
        if (CKJ_DESC_FIELD(desc, field) == CKJ_DYNAMIC) {
            CKJ_TRY(ckj_field_check(field, CKJ_ARGS_FIELD(args, field), error));
            CKJ_DESC_FIELD(desc, field) = CKJ_ARGS_FIELD(args, field);
        }
    }
    return ckj_layout_resolve(desc, error);
}

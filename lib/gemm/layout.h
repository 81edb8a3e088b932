/* Where a GEMM's matrices lie in memory: checked once for what a description fixes, and again at
 * launch for what it left dynamic. */
#ifndef CKJ_GEMM_LAYOUT_H
#define CKJ_GEMM_LAYOUT_H

#include "lib/gemm/problem.h"
#include "lib/runtime/overlap.h"

/* A number that may be dynamic, and its byte offsets in the two structs. */
typedef struct {
    const char *name;
    enum { CKJ_FIELD_SIZE, CKJ_FIELD_LD, CKJ_FIELD_STRIDE } kind;
    size_t in_desc, in_args;
} ckj_field;

#define CKJ_FIELD(name, kind, member) \
    {#name, kind, offsetof(ckj_gemm_desc, member), offsetof(ckj_gemm_args, name)}

/* It is in the header so that a launch's loops over it fold into straight code. */
enum { CKJ_FIELD_COUNT = 10 };
static const ckj_field ckj_fields[CKJ_FIELD_COUNT] = {
    CKJ_FIELD(m, CKJ_FIELD_SIZE, m),
    CKJ_FIELD(n, CKJ_FIELD_SIZE, n),
    CKJ_FIELD(k, CKJ_FIELD_SIZE, k),
    CKJ_FIELD(batch, CKJ_FIELD_SIZE, batch),
    CKJ_FIELD(lda, CKJ_FIELD_LD, a.ld),
    CKJ_FIELD(ldb, CKJ_FIELD_LD, b.ld),
    CKJ_FIELD(ldc, CKJ_FIELD_LD, c.ld),
    CKJ_FIELD(stride_a, CKJ_FIELD_STRIDE, a.stride),
    CKJ_FIELD(stride_b, CKJ_FIELD_STRIDE, b.stride),
    CKJ_FIELD(stride_c, CKJ_FIELD_STRIDE, c.stride),
};

#define CKJ_DESC_FIELD(desc, field) (*(int64_t *)((char *)(desc) + (field)->in_desc))
#define CKJ_ARGS_FIELD(args, field) (*(int64_t *)((char *)(args) + (field)->in_args))

ckj_status ckj_field_check(const ckj_field *field, int64_t value, ckj_error *error);

/* The matrices that B holds, one for each batch or group. */
static inline int64_t ckj_b_count(const ckj_gemm_desc *desc)
{
    return desc->groups ? desc->groups : desc->batch;
}

/* A tile-major B's k_block, or its default; 0 for any other B. */
static inline int32_t ckj_k_block(const ckj_gemm_desc *desc)
{
    if (desc->k_block || desc->preshuffle != CKJ_TILE_MAJOR)
        return desc->k_block;
    return 128 * 8 / ckj_types[desc->b.type].bits;
}

/* Of one element of a matrix: an interleaved complex number has two parts. */
static inline int ckj_get_element_bits(const ckj_gemm_desc *desc, ckj_type type)
{
    return ckj_types[type].bits << (desc->complex_storage == CKJ_INTERLEAVED);
}

/* `count` matrices of `lines` contiguous rows or columns, each of `length` elements. */
typedef struct {
    int64_t count, lines, length, ld, stride;
} ckj_matrix_extents;

static inline ckj_matrix_extents ckj_get_matrix_extents(const ckj_matrix *matrix, int64_t count,
                                                        int64_t rows, int64_t columns)
{
    const bool row_major = matrix->order == CKJ_ROW_MAJOR;
    return (ckj_matrix_extents){count, row_major ? rows : columns, row_major ? columns : rows,
                                matrix->ld, matrix->stride};
}

/* The bytes from the first element to the end of the last. */
static inline size_t ckj_get_matrix_span(ckj_matrix_extents e, int element_bits)
{
    if (!e.count || !e.lines || !e.length)
        return 0;
    const size_t elements = (e.count - 1) * e.stride + (e.lines - 1) * e.ld + e.length;
    return (elements * element_bits + 7) / 8;
}

/* For extents that are not empty. Each line is one element of the region. */
ckj_region ckj_get_matrix_region(uintptr_t address, ckj_matrix_extents e, int element_bits);

/* The elements in one pre-shuffled B, for constant n and k. */
int64_t ckj_preshuffled_elements(const ckj_gemm_desc *desc);

/* Takes a description as the caller wrote it, and leaves its sizes, leading dimensions and strides
 * as ckj_problem describes them. */
ckj_status ckj_layout_from_desc(ckj_gemm_desc *desc, ckj_error *error);

/* Replaces CKJ_PACKED by a value wherever the sizes give one, and checks all that is known. */
ckj_status ckj_layout_resolve(ckj_gemm_desc *desc, ckj_error *error);

/* Replaces what is dynamic in a ckj_problem's description by the values in `args`. */
ckj_status ckj_layout_bind(ckj_gemm_desc *desc, const ckj_gemm_args *args, ckj_error *error);

#endif

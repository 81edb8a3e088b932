/* Work that threads share: a workgroup's copy of a tile, and a wave's product of matrix tiles. */
#ifndef CKJIT_TILE_H
#define CKJIT_TILE_H

#include <ckjit/builder.h>

enum { CKJ_MAX_SOURCES = 8, CKJ_MAX_STAGES = 16 };

/* Each thread moves blocks of read_width by write_width elements, or where the two dimensions are
 * one, runs of the greater width. The cluster's threads take adjacent blocks, and the cluster steps
 * across the tile. Threads past the cluster, and blocks past the tile, are masked. */
typedef struct ckj_copy_desc {
    int rank;
    int tile[CKJ_MAX_RANK];    /* lengths, in elements */
    int cluster[CKJ_MAX_RANK]; /* lengths, in threads */
    int order[CKJ_MAX_RANK];   /* of the cluster's dimensions, slowest first; default: 0, 1, ... */
    int read_dim, read_width;
    int write_dim, write_width;
    int sources; /* default: 1 */
    int stages;  /* sets of registers between reading and writing; default: 1 */

    /* Makes what is written of the sources' elements; it is then converted to the buffer's type. */
    const ckj_formula *formula;
    uint64_t reserved[4];
} ckj_copy_desc;

typedef struct ckj_tile_copy *ckj_copy;

CKJ_API ckj_copy ckj_copy_create(ckj_builder *builder, const ckj_copy_desc *desc);

/* The tile is a window of each view, at `origin`; NULL is all zeros. To move the window, make the
 * origin depend on a loop's variable. A stage keeps what was read until it is read into again. */
CKJ_API void ckj_copy_read(ckj_copy copy, int stage, const ckj_view *sources,
                           const ckj_index *origin);
CKJ_API void ckj_copy_write(ckj_copy copy, int stage, ckj_view destination, const ckj_index *origin,
                            ckj_update update);

/* Copies the window to all of a view of LDS, as ckj_copy_to_lds does. */
CKJ_API void ckj_copy_direct(ckj_copy copy, ckj_view source, const ckj_index *origin,
                             ckj_view destination);

/* A matrix instruction: C (m x n) += A (m x k) times the transpose of B (n x k). */
typedef const struct ckj_mma *ckj_matrix_op;

typedef enum ckj_operand { CKJ_A, CKJ_B, CKJ_C } ckj_operand;

/* The target's best instruction for these types with m = n = `edge`, 16 or 32. */
CKJ_API ckj_matrix_op ckj_matrix_find(ckj_builder *builder, ckj_type a, ckj_type b, int edge);
CKJ_API int ckj_matrix_depth(ckj_matrix_op op); /* its k */

/* A lane holds a fragment of each tile. These move the fragment of the tile at (row, column) of a
 * two-dimensional view, which for A and B is [m or n][k]. */
CKJ_API ckj_value ckj_fragment_read(ckj_matrix_op op, ckj_operand operand, ckj_view view,
                                    ckj_index row, ckj_index column);
CKJ_API void ckj_fragment_write(ckj_matrix_op op, ckj_view view, ckj_index row, ckj_index column,
                                ckj_value c, ckj_update update);
CKJ_API ckj_value ckj_fragment_zero(ckj_builder *builder, ckj_matrix_op op);

/* All lanes of the wave must take part. The two differ only on gfx90a, whose f16 and bf16
 * instructions read subnormals as zero: there the first uses f32 instructions, at a quarter of the
 * rate. */
CKJ_API ckj_value ckj_multiply(ckj_matrix_op op, ckj_value a, ckj_value b, ckj_value c);
CKJ_API ckj_value ckj_multiply_flushing(ckj_matrix_op op, ckj_value a, ckj_value b, ckj_value c);

#endif

/* What the pieces of the GEMM generator share.
 *
 *   tensors.c   parameters, and descriptors of whole tensors
 *   tiling.c    this workgroup's tile, and windows onto it; groups.c finds it among experts
 *   staging.c   operands from memory to LDS
 *   products.h  operands from LDS to the matrix unit; scales.c and nibbles.c add quantisation
 *   schedule.c  the K loop, from a pipeline's table
 *   epilogue.c  sums from lanes into wide vectors; chain.c takes those to memory
 *   finish.c    the second kernel of split-K */
#ifndef CKJ_GENERATOR_GENERATOR_H
#define CKJ_GENERATOR_GENERATOR_H

#include "lib/generator/generate.h"
#include "lib/generator/shape.h"
#include "lib/tile/tile.h"

enum { PLANES = 2 };

/* The problem's tensors, seen from one batch or group. */
typedef struct {
    ckj_builder *builder;
    const ckj_problem *problem;
    const ckj_gemm_desc *desc;
    const ckj_given *given; /* a user's own views of A, B and C; or NULL */
    ckj_index rows[SIDES];  /* m and n */
    ckj_index k, batches;
    ckj_index batch, group;
    ckj_index steps[3][2]; /* the leading dimension and the stride of A, B and C, once declared */
} ckj_tensors;

/* A view of [rows][k]. Along each it may have 2^shift elements for each of the problem's. */
typedef struct {
    ckj_view view;
    int shift[2];
    int row_run; /* if above 1, each line may be read on to a multiple of this many rows */
    int k_run;   /* likewise along k, where it is padded with zeros */
} ckj_operand_view;

/* A part of C, and the range of k that one workgroup sums for it. */
typedef struct {
    ckj_index first[SIDES], rows[SIDES]; /* the rows from `first` on that exist */
    ckj_index split, k_first, k_count;
} ckj_tile;

/* A K tile, by its place in the order of work. The one that may be ragged goes first, so that the
 * loop itself has no edges. */
typedef struct {
    ckj_index number;
    int phase; /* the number, modulo the loop's unrolling */
    bool ragged;
} ckj_k_tile;

typedef struct {
    ckj_operand_view sources[CKJ_MAX_SOURCES];
    int source_count;
    ckj_copy copy, ragged_copy;
    bool direct;
    ckj_buffer lds[CKJ_MOST_STAGES];
} ckj_staging;

typedef struct ckj_products ckj_products;
typedef struct ckj_scales ckj_scales;

typedef struct {
    ckj_builder *builder;
    const ckj_shape *shape;
    ckj_tensors tensors;
    ckj_tile tile;
    ckj_index wave[SIDES]; /* this wave's place along each */
    bool ragged;           /* whether the first K tile is */
    ckj_index k_tiles;     /* at least 1 */
    ckj_staging staging[SIDES];
    ckj_products *products;
    ckj_scales *scales;
} ckj_generator;

/* ---- tensors.c ---- */

/* Declares the sizes. `batch` and `group` are 0 until the caller sets them. */
void ckj_tensors_init(ckj_tensors *t, ckj_builder *b, const ckj_problem *problem,
                      const ckj_given *given);

/* Each declares its buffers, and so is called once. A `source` is a plane or a fused tensor. */
ckj_operand_view ckj_operand_of_side(ckj_tensors *t, int side, int source);
ckj_operand_view ckj_k_scales(ckj_tensors *t, int side, const char *name, ckj_type type, int rows,
                              int depth);

/* These are [m][n], with twice the elements along C's lines if it is interleaved. */
ckj_view ckj_c_view(ckj_tensors *t, int plane);
ckj_view ckj_broadcast_view(ckj_tensors *t, const char *name, ckj_type type, ckj_d_shape shape,
                            bool of_b);

/* [split][plane][m][n], with C's order and lines of whole 16 bytes; and a tile's part of it. */
ckj_view ckj_workspace_view(ckj_tensors *t, ckj_index splits);
ckj_view ckj_workspace_window(const ckj_tensors *t, ckj_view workspace, const ckj_tile *tile,
                              int plane);

/* ---- tiling.c and groups.c ---- */

void ckj_find_tile(ckj_generator *g);
void ckj_bound_tile(ckj_tile *tile, int side, ckj_index first, ckj_index end, int length);
void ckj_find_group(ckj_generator *g, ckj_index tile_row);

/* [the tile's rows][tile_k] of an operand. Rows past the edge repeat it or are zero, and k past
 * the edge is zero. */
ckj_view ckj_operand_window(const ckj_generator *g, const ckj_operand_view *x, int side,
                            ckj_k_tile tile);

/* The tile's part of a view like C, padded with invalid elements. Along its lines the view has
 * 2^shift elements for each of C's, and is whole up to a multiple of `run`. */
ckj_view ckj_c_window(const ckj_tile *tile, ckj_view view, int along, int shift, int run);

/* The first row of a wave's fragment. Waves take turns along the tile. */
ckj_index ckj_fragment_row(const ckj_generator *g, int side, int fragment);

/* ---- The steps of a pipeline ---- */

static inline int ckj_sixteenths(int count)
{
    return count * (CKJ_TRIP / 16);
}

/* The time of one of `count` things that are spread evenly over a step's window. */
static inline int ckj_time_within(const ckj_step *step, int rank, int count)
{
    return ckj_sixteenths(step->from) +
           (int)((int64_t)ckj_sixteenths(step->to - step->from) * rank / count);
}

void ckj_staging_init(ckj_generator *g, int index);
ckj_view ckj_lds_view(const ckj_generator *g, int index, int plane, ckj_k_tile tile);
void ckj_load_tile(ckj_generator *g, int side, ckj_k_tile tile);
void ckj_write_tile(ckj_generator *g, int side, ckj_k_tile tile);

/* These set the times of what they build, from the builder's time at the start of the trip. */
void ckj_products_init(ckj_generator *g);
void ckj_read_fragments(ckj_generator *g, const ckj_step *step, ckj_k_tile tile);
void ckj_fetch_fragments(ckj_generator *g, ckj_k_tile tile);
void ckj_multiply_tile(ckj_generator *g, ckj_k_tile tile);

/* Moves the high bits of each i32 sum into a second register, which leaves room for
 * CKJ_CARRY_INTERVAL more of k. */
enum { CKJ_CARRY_INTERVAL = 1 << 15 };
void ckj_carry_sums(const ckj_generator *g);

/* A finished fragment of C: one value for each plane. */
void ckj_sums_of(const ckj_generator *g, const int fragment[SIDES], ckj_value planes[PLANES]);

/* The layout of what one round of reads brings: the fragments of `pack` instructions. */
const ckj_fragment_layout *ckj_read_layout(const ckj_generator *g, int side);

void ckj_run_pipeline(ckj_generator *g);

/* ---- scales.c and nibbles.c ---- */

void ckj_scales_init(ckj_generator *g);
void ckj_fetch_scales(ckj_generator *g, ckj_k_tile tile);
void ckj_take_scales(ckj_generator *g, ckj_k_tile tile); /* for the products that follow */

/* `k` is where in the tile an instruction, or a read of several, starts. */
ckj_value ckj_dequantise(const ckj_generator *g, ckj_value word, int fragment, int element, int k);
ckj_value ckj_mx_scale(const ckj_generator *g, int side, int fragment, int k);
ckj_value ckj_block_scale(const ckj_generator *g, const int fragment[SIDES], int k);

/* Eight weights. */
typedef struct {
    ckj_value word;
    bool shuffled;         /* its nibbles hold k = 0, 2, 4, 6, 1, 3, 5, 7 */
    ckj_value scale, bias; /* the second is from ckj_int4_bias */
    ckj_value exponents;   /* the word 0x64006400 */
} ckj_int4;

/* Minus a zero point, and minus what unpacking for scales of this type adds to a weight. A `zero`
 * of NULL stands for 8. */
ckj_value ckj_int4_bias(ckj_builder *b, ckj_value zero, ckj_type type);

/* (q - zero) * scale, in the order of k, rounded to the scale's type. */
ckj_value ckj_unpack_int4(const ckj_int4 *weights);

/* x * y + z in unpacked instructions, since packed ones cannot overlap the matrix unit's. */
ckj_value ckj_fma_each(ckj_value x, ckj_value y, ckj_value z);

/* MX numbers times their scales, in a type that a chip without MX multiplies. */
ckj_value ckj_apply_mx(ckj_value x, ckj_type stored, ckj_value scales, ckj_type type);

/* ---- chain.c and epilogue.c ---- */

typedef struct ckj_chain ckj_chain;

/* What a kernel does with its sums. */
typedef enum {
    CKJ_CHAIN_WHOLE,   /* the problem's epilogue */
    CKJ_CHAIN_PARTIAL, /* leaves them in the workspace */
    CKJ_CHAIN_ATOMIC,  /* scales them and adds them to C */
    CKJ_CHAIN_BETA,    /* has none, and multiplies C by beta */
} ckj_chain_role;

/* Sums that follow one another along a line of C. */
typedef struct {
    ckj_index at[SIDES]; /* within the tile */
    ckj_value planes[PLANES];
} ckj_line;

/* `shape` is that of the kernel that multiplies, and NULL for the other. */
ckj_chain *ckj_chain_create(ckj_tensors *t, const ckj_tile *tile, ckj_chain_role role,
                            const ckj_shape *shape);

/* How many elements one store can move from any multiple of that, and a rough count of the
 * operations on each. */
int ckj_chain_width(const ckj_chain *chain);
int ckj_chain_cost(const ckj_chain *chain);

/* Reads the inputs of several lines before it works on any, so that they share one wait. */
void ckj_chain_run(ckj_chain *chain, const ckj_line *lines, int count);

void ckj_run_epilogue(ckj_generator *g);

#endif

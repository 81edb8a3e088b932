/* Index expressions and tensor descriptors: all the address arithmetic of a kernel.
 *
 * Both belong to a builder and live as long as it does. No call here reports an error: the builder
 * remembers the first one, later calls do nothing, and compiling the kernel reports it. */
#ifndef CKJIT_INDEX_H
#define CKJIT_INDEX_H

#include <ckjit/core.h>

enum {
    CKJ_MAX_RANK = 12,
    CKJ_MAX_TRANSFORMS = 256, /* in the chain of one descriptor */
    CKJ_MAX_DEPTH = 1024,     /* of an expression, once simplified */
};

typedef struct ckj_builder ckj_builder;

/* Starts a kernel for a target such as "gfx942". Never NULL. One thread at a time may use it. */
CKJ_API ckj_builder *ckj_builder_create(const char *target, const char *name);
CKJ_API void ckj_builder_destroy(ckj_builder *builder);

/* The first error so far. */
CKJ_API ckj_status ckj_builder_status(const ckj_builder *builder, ckj_error *error);

/* An integer with a known range. Expressions are simplified as they are made, and equal ones are
 * the same pointer. A condition is an expression that is 0 or 1. */
typedef struct ckj_expr *ckj_index;

CKJ_API ckj_index ckj_const(ckj_builder *builder, int64_t value);

/* Declares the kernel's next parameter: a multiple of `multiple`, a power of two, in [min, max]. */
CKJ_API ckj_index ckj_size(ckj_builder *builder, const char *name, int64_t min, int64_t max,
                           int64_t multiple);

/* Division rounds down, and its divisor must be positive over its whole range. Dividing by an
 * expression of parameters costs a multiplication: the launch works out the multiplier. */
CKJ_API ckj_index ckj_add(ckj_index x, ckj_index y);
CKJ_API ckj_index ckj_sub(ckj_index x, ckj_index y);
CKJ_API ckj_index ckj_mul(ckj_index x, ckj_index y);
CKJ_API ckj_index ckj_div(ckj_index x, ckj_index y);
CKJ_API ckj_index ckj_mod(ckj_index x, ckj_index y);
CKJ_API ckj_index ckj_xor(ckj_index x, ckj_index y);
CKJ_API ckj_index ckj_min(ckj_index x, ckj_index y);
CKJ_API ckj_index ckj_max(ckj_index x, ckj_index y);
CKJ_API ckj_index ckj_less(ckj_index x, ckj_index y);
CKJ_API ckj_index ckj_equal(ckj_index x, ckj_index y);
CKJ_API ckj_index ckj_and(ckj_index x, ckj_index y); /* of two conditions */
CKJ_API ckj_index ckj_select(ckj_index condition, ckj_index x, ckj_index y);

/* The same, with a number on the right. */
CKJ_API ckj_index ckj_addi(ckj_index x, int64_t y);
CKJ_API ckj_index ckj_muli(ckj_index x, int64_t y);
CKJ_API ckj_index ckj_divi(ckj_index x, int64_t y);
CKJ_API ckj_index ckj_modi(ckj_index x, int64_t y);
CKJ_API ckj_index ckj_mini(ckj_index x, int64_t y);
CKJ_API ckj_index ckj_maxi(ckj_index x, int64_t y);
CKJ_API ckj_index ckj_lessi(ckj_index x, int64_t y);
CKJ_API ckj_index ckj_ceil_divi(ckj_index x, int64_t y);

typedef struct ckj_binding {
    ckj_index symbol; /* a size, a block's index, the wave, the lane or a loop's variable */
    int64_t value;
} ckj_binding;

/* Computes an expression on the host. Fails if one of its symbols is unbound or out of range. */
CKJ_API ckj_status ckj_index_evaluate(ckj_index x, const ckj_binding *bindings, size_t count,
                                      int64_t *value, ckj_error *error);

/* The simplified expression as text, which the builder owns. */
CKJ_API const char *ckj_index_text(ckj_index x);

/* Maps coordinates to an offset in elements, and says whether an element is there at all. */
typedef const struct ckj_transform *ckj_descriptor;

CKJ_API ckj_descriptor ckj_strided(ckj_builder *builder, int rank, const ckj_index *lengths,
                                   const ckj_index *strides);
CKJ_API ckj_descriptor ckj_packed(ckj_builder *builder, int rank, const ckj_index *lengths);

/* A transform gives a new descriptor. The dimensions that it does not name pass through, and those
 * that it makes take the place of those that it uses. */

/* Dimension i of the result is dimension order[i] of `d`. */
CKJ_API ckj_descriptor ckj_permute(ckj_descriptor d, const int *order);

/* Adds invalid elements before and after. */
CKJ_API ckj_descriptor ckj_pad(ckj_descriptor d, int dim, ckj_index before, ckj_index after);

/* Pads to `length` with repeats of the last run of `run` elements, which needs no mask. */
CKJ_API ckj_descriptor ckj_pad_edge(ckj_descriptor d, int dim, ckj_index length, int64_t run);

/* Makes `count` dimensions of one: its coordinate is the sum of theirs times their steps. */
CKJ_API ckj_descriptor ckj_embed(ckj_descriptor d, int dim, int count, const ckj_index *lengths,
                                 const ckj_index *steps);

/* Makes one dimension of `count` adjacent ones, and the reverse. The last varies fastest. */
CKJ_API ckj_descriptor ckj_merge(ckj_descriptor d, int dim, int count);
CKJ_API ckj_descriptor ckj_unmerge(ckj_descriptor d, int dim, int count, const ckj_index *lengths);

CKJ_API ckj_descriptor ckj_slice(ckj_descriptor d, int dim, ckj_index begin, ckj_index length);

/* Fixes a coordinate, and removes its dimension. */
CKJ_API ckj_descriptor ckj_freeze(ckj_descriptor d, int dim, ckj_index at);

/* Replaces the column by column ^ (row % columns). Their count must be a constant power of two. */
CKJ_API ckj_descriptor ckj_xor_modulo(ckj_descriptor d, int row_dim, int column_dim);

/* Makes every element invalid unless the condition holds. */
CKJ_API ckj_descriptor ckj_valid_if(ckj_descriptor d, ckj_index condition);

CKJ_API int ckj_rank(ckj_descriptor d);
CKJ_API ckj_index ckj_length(ckj_descriptor d, int dim);

typedef struct ckj_place {
    ckj_index offset;
    ckj_index valid; /* in an argument, NULL means always */
} ckj_place;

/* Coordinates must lie within the lengths: pad a descriptor to reach past them. */
CKJ_API ckj_place ckj_locate(ckj_descriptor d, const ckj_index *coordinates);

/* The chain, and its offset and validity at (i0, i1, ...), as text that the builder owns. */
CKJ_API const char *ckj_descriptor_text(ckj_descriptor d);

#endif

/* C = epilogue(alpha * A * B + beta * C), where A is m x k, B is k x n and C is m x n.
 * Describe the problem, prepare it once, launch it often. */
#ifndef CKJIT_GEMM_H
#define CKJIT_GEMM_H

#include <ckjit/formula.h>
#include <ckjit/kernel.h>

enum {
    CKJ_DYNAMIC = -1,   /* a size, leading dimension or stride that arrives with each launch */
    CKJ_BROADCAST = -2, /* a batch stride of zero, since 0 asks for the packed stride */
    CKJ_MAX_FUSED = 3,  /* further tensors that A or B may be combined with */
    CKJ_MAX_D = 16,     /* tensors that an epilogue may read */
};

typedef enum ckj_order { CKJ_ROW_MAJOR, CKJ_COL_MAJOR } ckj_order;

typedef struct ckj_matrix {
    ckj_type type;
    ckj_order order;
    int64_t ld;     /* in elements; default: packed */
    int64_t stride; /* from one batch to the next, in elements; default: packed */
} ckj_matrix;

typedef enum ckj_scalar_kind {
    CKJ_SCALAR_AUTO,    /* the value, unless it is zero: then 1 for alpha and 0 for beta */
    CKJ_SCALAR_EXACT,   /* the value, even if it is zero */
    CKJ_SCALAR_DYNAMIC, /* arrives with each launch */
} ckj_scalar_kind;

typedef struct ckj_scalar {
    double re, im;
    int64_t kind; /* a ckj_scalar_kind */
} ckj_scalar;

typedef enum ckj_scale {
    CKJ_SCALE_NONE,
    CKJ_SCALE_TENSOR, /* one f32 each, in device memory */
    CKJ_SCALE_VALUE,  /* one number each, in the launch's arguments */
    CKJ_SCALE_ROWCOL, /* f32 [m] and [n] */
    CKJ_SCALE_BLOCK,  /* f32 [m][ceil(k/128)] and [ceil(n/128)][ceil(k/128)] */
    CKJ_SCALE_MX,     /* E8M0 [m][ceil(k/32)] and [n][ceil(k/32)] */
} ckj_scale;

typedef enum ckj_preshuffle {
    CKJ_PLAIN,
    CKJ_LANE_ORDERED, /* goes from memory straight to the matrix unit */
    CKJ_TILE_MAJOR,   /* [k / k_block][n][k_block] */
} ckj_preshuffle;

typedef enum ckj_complex { CKJ_REAL, CKJ_PLANAR, CKJ_INTERLEAVED } ckj_complex;

typedef enum ckj_d_shape {
    CKJ_LIKE_C,     /* with C's order, leading dimension and batch stride */
    CKJ_PER_COLUMN, /* [n], such as a bias */
    CKJ_PER_ROW,    /* [m] */
    CKJ_PER_TENSOR, /* [1] */
} ckj_d_shape;

typedef struct ckj_d_tensor {
    ckj_type type; /* default: C's */
    ckj_d_shape shape;
} ckj_d_tensor;

typedef enum ckj_gemm_flag {
    CKJ_CONJUGATE_A = 1 << 0,
    CKJ_CONJUGATE_B = 1 << 1,
    CKJ_ZERO_POINTS = 1 << 2,     /* u4 weights come with zero_b; otherwise their zero is 8 */
    CKJ_ATOMIC_SPLIT = 1 << 3,    /* split-K adds into C: no workspace, but bits may vary */
    CKJ_BATCH_INVARIANT = 1 << 4, /* a row's bits do not depend on m */
    CKJ_NO_WORKSPACE = 1 << 5,    /* choose among the plans that need none */
    CKJ_PER_BATCH = 1 << 6,       /* each batch has its own scales, zeros and D vectors, packed */

    /* Allows a matrix instruction that reads f16 and bf16 subnormals as zero. Only gfx90a has one,
     * with four times the rate of its exact instruction. */
    CKJ_FLUSH_SUBNORMALS = 1 << 7,
} ckj_gemm_flag;

typedef enum ckj_ordering {
    CKJ_PINNED, /* ck-jit interleaves the hot loop itself */
    CKJ_GROUPS, /* LLVM does, from sched.group.barrier groups */
} ckj_ordering;

typedef enum ckj_lds_layout { CKJ_SWIZZLED, CKJ_PADDED, CKJ_LINEAR } ckj_lds_layout;

/* How a problem is computed. The planner fills in whatever is left zero. */
typedef struct ckj_plan {
    int32_t tile_m, tile_n, tile_k;
    int32_t waves_m, waves_n;
    int32_t mma; /* the matrix instruction's edge: 16 or 32 */
    int32_t split_k;
    int32_t stages; /* K tiles in flight, for the pipelines that let it vary */
    ckj_ordering ordering;
    ckj_lds_layout lds;
    char pipeline[24]; /* "v1" to "v5", or a descriptive name */
    int32_t spare; /* registers of a lane to keep free, beyond those that it is expected to take */
    int32_t reserved[3];
} ckj_plan;

typedef struct ckj_gemm_desc {
    int64_t m, n, k;
    int64_t batch; /* default: 1 */
    ckj_matrix a, b, c;
    ckj_scalar alpha, beta;
    uint32_t flags; /* ckj_gemm_flag bits */

    /* The bytes that every pointer is promised to be a multiple of. By default nothing is promised,
     * and a small general kernel stands by for the launches that the fast ones cannot take. */
    int32_t align;

    /* Mixture of experts: the m rows of A and C fall into `groups` consecutive runs, whose lengths
     * are in device memory. Run g is multiplied by the g-th B, and has the g-th of B's scales,
     * zeros and per-column tensors. */
    int32_t groups;

    ckj_complex complex_storage; /* sizes and strides count complex elements */
    ckj_scale scale;
    int32_t group; /* the u4 weights along k that share a scale; default: the whole column */
    ckj_preshuffle preshuffle;
    int32_t k_block; /* of CKJ_TILE_MAJOR, in elements; default: 128 bytes' worth */

    /* Input 0 of a_formula is A, and its further inputs are tensors typed and laid out like A.
     * The result is rounded to A's type and multiplied in A's place. Likewise for B. */
    const ckj_formula *a_formula, *b_formula;

    /* Input 0 is alpha * A * B + beta * C, and input 1 + i is the tensor d[i]. */
    const ckj_formula *epilogue;
    const ckj_d_tensor *d;
    int32_t d_count;
    ckj_update store;

    ckj_plan plan;
    uint64_t reserved[4];
} ckj_gemm_desc;

/* Device pointers, and the values that the description left dynamic. Every other number must be
 * zero or the description's, and every other pointer NULL. */
typedef struct ckj_gemm_args {
    const void *a, *b;
    void *c;
    int64_t m, n, k, batch;
    int64_t lda, ldb, ldc;
    int64_t stride_a, stride_b, stride_c;
    double alpha, alpha_im, beta, beta_im;
    const void *a_im, *b_im; /* planar complex */
    void *c_im;
    const void *scale_a, *scale_b, *zero_b;
    double scale_a_value, scale_b_value;
    const void *a_fused[CKJ_MAX_FUSED], *b_fused[CKJ_MAX_FUSED];
    const void *d[CKJ_MAX_D];
    const int32_t *group_rows;
    void *workspace; /* 16-byte aligned; what it holds does not matter */
    size_t workspace_bytes;
    uint64_t reserved[8];
} ckj_gemm_args;

typedef struct ckj_gemm ckj_gemm;

/* May compile. Nothing that `desc` points to is kept. Preparing an equal description again is a
 * look-up; each prepare needs its own release. */
CKJ_API ckj_status ckj_gemm_prepare(ckj_context *context, const ckj_gemm_desc *desc,
                                    ckj_gemm **gemm, ckj_error *error);
CKJ_API void ckj_gemm_release(ckj_gemm *gemm);

/* Enough workspace for any launch of this operation. SIZE_MAX if there is no such amount, which
 * takes a split_k in the description and a dynamic m, n or batch. */
CKJ_API size_t ckj_gemm_workspace_bytes(const ckj_gemm *gemm);

/* Enough for a launch with the sizes in `args`; 0 if they are not legal. */
CKJ_API size_t ckj_gemm_workspace_for(const ckj_gemm *gemm, const ckj_gemm_args *args);

/* Only enqueues: it never allocates, synchronises or compiles. Thread-safe. */
CKJ_API ckj_status ckj_gemm_launch(const ckj_gemm *gemm, const ckj_gemm_args *args,
                                   ckj_stream stream, ckj_error *error);

/* ---- Preparing in the background ---- */

typedef struct ckj_pending ckj_pending;

/* Checks the description, copies it and queues it for the context's threads, of which there are at
 * most compile_jobs. */
CKJ_API ckj_status ckj_gemm_prepare_async(ckj_context *context, const ckj_gemm_desc *desc,
                                          ckj_pending **pending, ckj_error *error);
CKJ_API bool ckj_pending_is_ready(const ckj_pending *pending);

/* Waits, gives what ckj_gemm_prepare would have, and frees `pending`. Call it exactly once. `gemm`
 * may be NULL, to warm the caches only. After the context is destroyed it fails at once. */
CKJ_API ckj_status ckj_pending_finish(ckj_pending *pending, ckj_gemm **gemm, ckj_error *error);

/* ---- What an operation is made of ---- */

typedef enum ckj_role {
    CKJ_ROLE_FAST, /* the multiplication, for the launches up to max_m that no earlier one takes */
    CKJ_ROLE_FINISH,  /* the other kernel of split-K */
    CKJ_ROLE_GENERAL, /* stands by for arguments that the fast kernels cannot take */
    CKJ_ROLE_REALIGN, /* copies a large, misaligned A or B into the workspace for the fast ones */
} ckj_role;

typedef struct ckj_gemm_part {
    ckj_role role;
    int64_t max_m;
    ckj_plan plan;            /* with nothing left to choose; zero if it multiplies nothing */
    const ckj_kernel *kernel; /* the operation's own; NULL in an outline */
    uint64_t reserved[2];
} ckj_gemm_part;

enum { CKJ_MAX_PARTS = 16 };

/* The parts, in the order of their roles. There are none if m or n is the constant 0. */
CKJ_API size_t ckj_gemm_parts(const ckj_gemm *gemm, const ckj_gemm_part **parts);

/* The part that would multiply these arguments; NULL if they are illegal or leave nothing to do. */
CKJ_API const ckj_gemm_part *ckj_gemm_part_for(const ckj_gemm *gemm, const ckj_gemm_args *args);

/* The parts that preparing would make, without compiling them. */
CKJ_API ckj_status ckj_gemm_outline(ckj_context *context, const ckj_gemm_desc *desc,
                                    ckj_gemm_part parts[CKJ_MAX_PARTS], size_t *count,
                                    ckj_error *error);

/* The index of the part that would multiply these arguments, without compiling. A NULL pointer
 * counts as aligned, and a negative dynamic value as one that every part takes. */
CKJ_API ckj_status ckj_gemm_find_part(ckj_context *context, const ckj_gemm_desc *desc,
                                      const ckj_gemm_args *args, size_t *index, ckj_error *error);

/* A new builder that holds the kernel of the index-th part. The caller destroys it. */
CKJ_API ckj_status ckj_gemm_build(ckj_context *context, const ckj_gemm_desc *desc, size_t index,
                                  ckj_builder **builder, ckj_error *error);

#endif

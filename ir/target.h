/* The hardware, as tables. Passes ask these for a capability and never compare a chip's name. */
#ifndef CKJ_IR_TARGET_H
#define CKJ_IR_TARGET_H

#include "ir/type.h"

/* A coordinate is a list of bit fields, lowest first. Each takes `count` bits, from bit `first`,
 * of the lane's number or of an element's position within that lane. */
typedef struct {
    enum { CKJ_BITS_END, CKJ_BITS_LANE, CKJ_BITS_ELEMENT, CKJ_BITS_ZERO } source;
    uint8_t first, count;
} ckj_bits;

#define CKJ_LANE_BITS(first, count) {CKJ_BITS_LANE, first, count}
#define CKJ_ELEMENT_BITS(first, count) {CKJ_BITS_ELEMENT, first, count}
#define CKJ_ZERO_BITS(count) {CKJ_BITS_ZERO, 0, count}

enum { CKJ_MAX_FIELDS = 6 };

/* Which element of a matrix tile each lane holds where. For A and B, `row` runs along m or n and
 * `col` along k. For C, `row` runs along A's rows and `col` along B's. */
typedef struct {
    ckj_bits row[CKJ_MAX_FIELDS], col[CKJ_MAX_FIELDS];
} ckj_fragment_layout;

typedef enum {
    CKJ_MMA_MFMA,
    CKJ_MMA_MFMA_SCALED, /* takes the operands' formats and an MX scale for each */
    CKJ_MMA_WMMA,
    CKJ_MMA_SYNC, /* two of NVIDIA's m16n8 instructions, side by side */
    CKJ_MMA_DOT,  /* each lane's own dot product, by an instruction */
    CKJ_MMA_FMA,  /* the same, by multiply-adds */
} ckj_mma_form;

typedef struct ckj_mma {
    const char *intrinsic;
    ckj_mma_form form;
    ckj_type a_type, b_type, c_type;
    ckj_type carrier; /* the element type in which the intrinsic takes A and B */
    int m, n, k;
    int cycles; /* of one SIMD */
    const ckj_fragment_layout *a, *b, *c;
} ckj_mma;

/* Whether vector instructions do it, for lack of a matrix unit. */
static inline bool ckj_mma_is_in_lanes(const ckj_mma *mma)
{
    return mma->form == CKJ_MMA_DOT || mma->form == CKJ_MMA_FMA;
}

/* The lanes that LDS serves together, as masks over the first 32; the upper 32 repeat them. */
typedef struct {
    int banks;
    uint32_t groups[4]; /* ended by 0 if there are fewer */
} ckj_lane_groups;

/* An LDS read in which lanes receive what other lanes addressed. Lane s must address the element
 * that lane `lane(s)` wants at position `element(s)`, counted in 16-bit units. */
typedef struct ckj_shared_read {
    const char *name, *intrinsic;
    int bytes; /* for each lane */
    ckj_type carrier;
    ckj_bits lane[CKJ_MAX_FIELDS], element[CKJ_MAX_FIELDS];
} ckj_shared_read;

typedef enum { CKJ_ISA_AMDGPU, CKJ_ISA_PTX } ckj_isa;

/* How a wave waits for memory. */
typedef enum {
    CKJ_WAITS_GFX9, /* s_waitcnt, in three encodings */
    CKJ_WAITS_GFX10,
    CKJ_WAITS_GFX11,
    CKJ_WAITS_SPLIT,  /* one instruction for each counter */
    CKJ_WAITS_GROUPS, /* registers are tracked by the hardware, and copies in committed groups */
} ckj_wait_style;

enum { CKJ_CACHE_POLICIES = 4 };

/* The first major versions of LLVM that can do each of these. */
enum {
    CKJ_MIN_LLVM_VERSION = 18, /* read our IR */
    CKJ_LLVM_WITH_VECTOR_ATOMICS = 19,
    CKJ_LLVM_WITH_SGPR_HAZARD_WAITS = 20,
};

/* What the chips of one generation share. */
typedef struct {
    const char *name;
    ckj_isa isa;
    int wave_size;
    int simds;     /* in a compute unit, which on RDNA means a workgroup processor */
    int max_waves; /* on one SIMD */
    int vector_registers, matrix_registers;    /* that one lane can name */
    bool unified_registers;                    /* both kinds come out of one file */
    int lds_bytes;                             /* for one workgroup */
    int unit_lds_bytes, lds_granule;           /* in a compute unit */
    ckj_lane_groups lds_read[3], lds_write[3]; /* for up to 4, for 8 and for 16 bytes a lane */
    const ckj_shared_read *matrix_read, *transposing_read;
    int direct_bytes;     /* a mask of the sizes that one lane can copy from memory to LDS */
    bool direct_scatters; /* each lane of such a copy has its own LDS address */
    int wide_alignment;   /* the bytes to which a 16-byte access to memory must be aligned */
    uint32_t buffer_word; /* the last of a buffer resource; 0 if the chip has none */
    int buffer_immediate; /* the largest offset in an instruction */
    int cache_bits[CKJ_CACHE_POLICIES]; /* for each ckj_cache_policy */
    ckj_wait_style waits;
    const char
        *barrier; /* in assembly, where LLVM would wait for all loads at one that it knows of */
    int min_llvm_version;    /* if the family needs more than CKJ_MIN_LLVM_VERSION */
    bool flushes_subnormals; /* in f16 and bf16 matrix instructions */
    bool converts_bf16;      /* rounds f32 to bf16 in one instruction */
    bool takes_order; /* its compiler can be told the order of instructions, and waves a priority */
    const ckj_mma *const *mma; /* lists, each ended by a row with k = 0; the best rows first */
} ckj_family;

typedef struct ckj_target {
    const char *name;
    const ckj_family *family;
    int register_file, register_granule; /* for each lane of one SIMD */

    /* The usual part, for planning where no device can be asked. */
    int units, dies; /* compute units in all, and the dies they are dealt to, each with an L2 */
    double gigahertz, terabytes_per_second, l2_mebibytes;
} ckj_target;

/* Takes any letter case, and ignores feature suffixes such as ":xnack-". The error lists the
 * targets. */
ckj_status ckj_target_find(const char *name, const ckj_target **target, ckj_error *error);

/* The index-th of a target's matrix instructions, the best first; NULL past the last. */
const ckj_mma *ckj_target_mma(const ckj_target *target, size_t index);
bool ckj_target_has(const ckj_target *target, const ckj_mma *mma);

/* The waves that one SIMD holds at once of a kernel that needs these resources; 0 if it cannot run.
 */
int ckj_target_occupancy(const ckj_target *target, int threads, int registers, int lds_bytes);

/* The best instruction for these types whose m and n are `edge` and whose k divides `depth`; NULL
 * if there is none. */
const ckj_mma *ckj_target_mma_for(const ckj_target *target, ckj_type a, ckj_type b, int edge,
                                  int depth);

/* A coordinate for plain numbers. */
int ckj_bits_value(const ckj_bits *fields, int lane, int element);

/* How many values a coordinate takes within one lane, and how many of those are consecutive. */
int ckj_bits_elements(const ckj_bits *fields);
int ckj_bits_run(const ckj_bits *fields);

/* The number of elements that a lane holds of a tile. */
int ckj_fragment_elements(const ckj_fragment_layout *layout);

#endif

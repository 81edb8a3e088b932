/* The kernel IR, and the builder that holds it. docs/ir.md gives its text form.
 *
 * A kernel is a tree of regions, each a list of instructions. Addresses and conditions are index
 * expressions, which belong to no instruction: the emitter computes each where it first can.
 * Values are virtual registers that may be assigned again, and only the emitter makes SSA. */
#ifndef CKJ_IR_KERNEL_H
#define CKJ_IR_KERNEL_H

#include "ir/expr.h"
#include "ir/target.h"

#include <ckjit/tile.h>

struct ckj_register {
    ckj_builder *builder;
    ckj_type type;
    int count;
    int id;           /* from 0, for tables that passes keep */
    bool is_variable; /* from ckj_variable: its contents may change, so no result may alias it */
};

extern struct ckj_register ckj_no_value;

static inline int ckj_value_bytes(ckj_value x)
{
    return x->count * ckj_type_bytes(x->type);
}

typedef enum { CKJ_GLOBAL, CKJ_LDS, CKJ_REGISTERS } ckj_space;

/* XORs the `bits` bits of a byte offset from bit `from` into those from bit `to`. */
typedef struct {
    int from, to, bits;
} ckj_swizzle;

enum { CKJ_MAX_BUFFERS = 128, CKJ_SWIZZLE_TERMS = 3 };

struct ckj_memory {
    ckj_builder *builder;
    const char *name;
    ckj_space space;
    ckj_type type;
    int id; /* its place in the builder's list; a buffer under another policy has the same */
    int align;
    ckj_cache_policy policy;
    int64_t count;       /* of elements, unless it is global */
    ckj_value *elements; /* of registers */

    bool wants_swizzle;
    bool staged;                            /* a pipeline's: any read may see any thread's write */
    int64_t start;                          /* in LDS, in bytes; -1 until it is placed */
    ckj_swizzle swizzle[CKJ_SWIZZLE_TERMS]; /* that its offsets have been put through */
};

/* LDS buffers start and end on the longest line of banks, within which swizzles move things. */
enum { CKJ_LDS_LINE = 256 };

static inline int64_t ckj_lds_bytes(const struct ckj_memory *lds)
{
    return round_up(lds->count * ckj_type_bytes(lds->type), CKJ_LDS_LINE);
}

typedef enum {
    CKJ_I_CONST,    /* every element has the bits `number` */
    CKJ_I_PARAM,    /* the scalar parameter in slot `number` */
    CKJ_I_VALUE_OF, /* index[0] */
    CKJ_I_INDEX_OF, /* defines the symbol index[0] */
    CKJ_I_ASSIGN,
    CKJ_I_OP,   /* the ckj_op `number` */
    CKJ_I_EXP2, /* these two are the chip's own, for f32, good to about one unit in the last place
                 */
    CKJ_I_RECIPROCAL,
    CKJ_I_CONVERT,
    CKJ_I_BITCAST,
    CKJ_I_PICK,
    CKJ_I_MULTIPLY, /* a, b, c, and perhaps an MX scale for each of a and b */

    CKJ_I_LOAD,
    CKJ_I_STORE, /* with the ckj_update `number` */
    CKJ_I_COPY,  /* `number` elements from `access` to `lds` */
    CKJ_I_AWAIT, /* this wave's copies to lds.buffer */
    CKJ_I_BARRIER,

    CKJ_I_FOR, /* the symbol index[0] runs from index[1] to before index[2] */
    CKJ_I_IF,  /* index[0] */
    CKJ_I_NOTE,

    CKJ_I_PRIORITY, /* of this wave, `number` */
    CKJ_I_FENCE,    /* the compiler moves nothing across it */
    CKJ_I_GROUP,    /* asks the compiler for `number` instructions of the ckj_unit `unit` next */
    CKJ_I_WAIT,     /* until at most `number` operations of `unit` are pending */
    CKJ_I_COMMIT,   /* makes one operation, for waits, of the copies so far */
    CKJ_OPCODE_COUNT
} ckj_opcode;

/* Where an instruction is carried out. */
typedef enum {
    CKJ_UNIT_NONE,
    CKJ_UNIT_MATRIX,
    CKJ_UNIT_MEMORY,
    CKJ_UNIT_LDS,
    CKJ_UNIT_COUNT
} ckj_unit;

extern const char *const ckj_opcode_names[CKJ_OPCODE_COUNT];
extern const char *const ckj_unit_names[CKJ_UNIT_COUNT];
extern const char *const ckj_policy_names[CKJ_CACHE_POLICIES];

/* At first just a buffer, an offset in elements and a validity. The addresses pass sets `base`, and
 * from then on the address in bytes is base + scalar + offset + immediate. */
typedef struct {
    ckj_buffer buffer;
    ckj_index offset, valid;
    ckj_index base, scalar; /* the same in all lanes */
    int64_t immediate;
    ckj_index enabled; /* set if it goes through a buffer resource: the whole wave's validity */
} ckj_access;

typedef struct ckj_inst ckj_inst;

struct ckj_inst {
    ckj_inst *next;
    ckj_opcode opcode;
    ckj_value result;
    ckj_value *operands;
    int operand_count;
    int time; /* in a timed region, when it should be issued: CKJ_TRIP for each K tile */
    int64_t number;
    ckj_unit unit;
    ckj_index index[3];
    ckj_access access, lds;
    const ckj_shared_read *shared; /* of a load */
    const ckj_mma *mma;
    const int *positions; /* of a pick */
    const char *text;     /* of a note */
    ckj_inst *body;
};

enum { CKJ_TRIP = 1 << 16 };

/* A region's `number`: whether its instructions have times, and how their order is then enforced.
 */
typedef enum { CKJ_UNTIMED, CKJ_TIMED_PINNED, CKJ_TIMED_GROUPS } ckj_timing;

/* A descriptor that a kernel's author named, for tools to show. */
typedef struct ckj_named_descriptor {
    const struct ckj_named_descriptor *next;
    const char *name;
    ckj_descriptor descriptor;
} ckj_named_descriptor;

enum { CKJ_BUCKET_BITS = 12, CKJ_SMALL_CONSTANTS = 257 };

struct ckj_builder {
    ckj_error error; /* the first */
    size_t used;     /* of the arena, which starts with this struct */
    const ckj_target *target;
    const ckj_family *family;
    ckj_signature *signature; /* its name, threads and parameters; lowering fills in the rest */

    ckj_index *buckets;
    ckj_index small[CKJ_SMALL_CONSTANTS]; /* found without hashing */
    int index_count, value_count, inst_count, symbol_count, visits;
    ckj_index lane, wave, block[3], blocks[3];
    ckj_index probes[2][8]; /* for proofs about vectors, by the logarithm of their length */

    ckj_buffer buffers[CKJ_MAX_BUFFERS];
    int buffer_count;
    const ckj_named_descriptor *descriptors;

    ckj_inst *body;
    ckj_inst **cursor;                   /* the link at which the next instruction goes */
    ckj_inst *last;                      /* that was added */
    ckj_inst *open[CKJ_MAX_NESTING + 1]; /* a pass may put a condition around an access */
    int nesting;
    int time; /* that new instructions get */

    bool sums_apart; /* the kernel needs the matrix registers for its sums */
    int passes_run;
};

/* ---- Errors and memory (builder.c) ---- */

/* A builder that has failed for lack of memory, and that nothing writes to. */
extern ckj_builder ckj_no_builder;

static inline bool ckj_failed(const ckj_builder *b)
{
    return !b || b->error.status != CKJ_OK;
}

/* Records that the kernel is invalid, unless there is an error already. */
void ckj_refuse(ckj_builder *b, const char *format, ...) CKJ_PRINTF(2, 3);

/* Refuses unless `condition` holds. True if it does, and there has been no error. */
#define ckj_require(b, condition, ...) \
    ((condition) ? !ckj_failed(b) : (ckj_refuse(b, __VA_ARGS__), false))

/* Zeroed memory that lasts as long as the builder. It is never NULL: once half of the arena is used
 * the builder fails, and the other half serves the calls that are under way. */
void *ckj_allocate(ckj_builder *b, size_t bytes);
void *ckj_keep(ckj_builder *b, const void *bytes, size_t size);
const char *ckj_format(ckj_builder *b, const char *format, ...) CKJ_PRINTF(2, 3); /* a short name */

#define CKJ_NEW(b, type, count) ((type *)ckj_allocate(b, sizeof(type) * (size_t)(count)))

typedef struct {
    FILE *out;
    char *bytes;
    size_t size;
} ckj_text;

/* Opening fails if the builder has. Closing gives malloc'ed bytes; keeping gives the builder's. */
bool ckj_text_open(ckj_builder *b, ckj_text *text);
bool ckj_text_close(ckj_builder *b, ckj_text *text);
const char *ckj_text_keep(ckj_builder *b, ckj_text *text);

/* A size parameter's name in index expressions: with the suffix ".param" if it is a keyword. */
const char *ckj_get_size_symbol_name(ckj_builder *b, const char *name);

/* Declares the next parameter, and gives its slot. */
int ckj_declare(ckj_builder *b, const char *name, ckj_param param);
bool ckj_check_name(ckj_builder *b, const char *name);

/* The most workgroups that a launch may have along an axis of `count` workgroups. */
int64_t ckj_get_max_blocks(ckj_index count);

/* ---- Instructions ---- */

/* Copies an instruction, with its operands, to the cursor. Gives its result, if it has one. */
ckj_value ckj_append(ckj_builder *b, ckj_inst inst);
ckj_value ckj_new_value(ckj_builder *b, ckj_type type, int count);

/* The builder of the values; NULL if it has failed, or if they are not all its own. */
ckj_builder *ckj_builder_of_values(const char *operation, const ckj_value *values, int count);
ckj_builder *ckj_descriptor_builder(ckj_descriptor d);

ckj_value ckj_bits_constant(ckj_builder *b, ckj_type type, int count, uint64_t bits);
ckj_value ckj_native(ckj_opcode opcode, ckj_value x);
ckj_value ckj_operate(ckj_op op, ckj_value *operands, int arity); /* may replace the operands */
ckj_value ckj_repeat(ckj_value x, int times);                     /* each element */
ckj_value ckj_every(ckj_value x, int first, int step, int count);
ckj_value ckj_interleave(ckj_value even, ckj_value odd);

/* An operation whose second operand is a number, or has these bits, of the first one's type. */
ckj_value ckj_with_number(ckj_op op, ckj_value x, double number);
ckj_value ckj_with_bits(ckj_op op, ckj_value x, uint64_t bits);

/* The same as ckj_index_of, for an i32 that is known to be the same in all lanes. */
ckj_index ckj_uniform_index_of(ckj_value x, int64_t min, int64_t max);

/* ckj_variable and ckj_assign for the library's own registers, which no-op calls may alias. */
ckj_value ckj_copy_value(ckj_value x);
void ckj_overwrite_value(ckj_value destination, ckj_value x);

/* Puts what the last instruction gave in `*slot`: as a new value if that is NULL, else by assigning
 * to it in place, so that its register carries round a loop with no copy. */
void ckj_keep_in(ckj_value *slot, ckj_value x);

ckj_unit ckj_unit_of(const ckj_inst *inst);

/* When a loop's or a condition's body is run at all, and whether it may be run again. */
ckj_index ckj_entry_condition(const ckj_inst *region);
bool ckj_may_repeat(const ckj_inst *region);

/* The bytes that one lane moves in a load, store or copy. */
int ckj_access_bytes(const ckj_inst *inst);

/* The index-th of the expressions that an instruction has room for; NULL past the last. */
ckj_index *ckj_index_slot(ckj_inst *inst, int index);

void ckj_name_descriptor(const char *name, ckj_descriptor d);

/* Checks what the builder's calls cannot see one at a time. A fault is left in `last`. */
void ckj_verify(ckj_builder *b);

/* ---- Single accesses (buffer.c) ---- */

/* Refuses an operation unless its buffer belongs to `owner`, the builder of another `part` of it.
 */
bool ckj_check_owner(const char *operation, ckj_buffer buffer, const char *part,
                     ckj_builder *owner);

/* The most of `count` elements that one access at `offset` can move. */
int ckj_widest_access(ckj_buffer buffer, ckj_index offset, int count);

/* The caller knows these to be aligned. */
ckj_value ckj_load_piece(ckj_buffer buffer, ckj_place place, int count);
ckj_value ckj_load_shared(ckj_buffer lds, ckj_index offset, const ckj_shared_read *shared);
void ckj_store_piece(ckj_buffer buffer, ckj_place place, ckj_value x, ckj_update update);

/* x where `valid` holds, else `fill`. Assumes that x is zero there. */
ckj_value ckj_fill_invalid(ckj_value x, ckj_index valid, double fill);

/* ---- Vectors in views (view.c) ---- */

/* How elements that follow one another in a view lie in memory: in pieces of `width`, each of which
 * is one access, or else is one element over and over. */
typedef struct {
    int width;
    bool repeats;
} ckj_run;

bool ckj_check_view(const char *operation, ckj_view view, int dim, int count);
ckj_run ckj_probe(ckj_view view, const ckj_index *coordinates, int dim, int count);

/* `step` counts elements along `dim`. */
ckj_place ckj_place_along(ckj_view view, const ckj_index *coordinates, int dim, int step);
ckj_value ckj_read_piece(ckj_view view, const ckj_index *coordinates, int dim, int step,
                         ckj_run run);
ckj_value ckj_join_pieces(const ckj_value *pieces, ckj_run run, int count);
void ckj_write_pieces(ckj_view view, const ckj_index *coordinates, int dim, ckj_value x,
                      ckj_run run, ckj_update update);

/* ---- Matrix instructions (matrix.c) ---- */

/* `operands` are a, b and c, and with a count of 5 also an E8M0 scale for each of a and b. Four-bit
 * operands are passed as bytes. */
ckj_value ckj_multiply_all(const ckj_mma *mma, const ckj_value *operands, int count);

/* The f32 instruction that computes `mma` exactly where that flushes subnormals; else NULL. */
const ckj_mma *ckj_find_exact_mma(const ckj_target *target, const ckj_mma *mma);

/* A coordinate of a fragment's layout. */
ckj_index ckj_bits_index(const ckj_bits *fields, ckj_index lane, ckj_index element);

#endif

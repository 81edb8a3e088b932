/* Writes a kernel as LLVM IR text, in the dialect that LLVM 19 to 22 all read. The text is already
 * as clean as the middle end would make it, so only the code generator has to run. */
#ifndef CKJ_PASSES_LLVM_EMIT_H
#define CKJ_PASSES_LLVM_EMIT_H

#include "passes/pass.h"

/* Also completes the builder's signature. */
void ckj_write_llvm(ckj_builder *b, FILE *out);

/* An LLVM operand. */
typedef struct {
    const char *type, *name;
} ll;

/* No kernel or parameter can have this name, and it is a valid identifier in PTX. */
#define LL_LDS_SYMBOL "@lds$"

#define LL_EMPTY_NODE "!1"

enum { LL_MAX_DECLARATIONS = 128, LL_REMEMBERED = 4096 };

/* A region that is being written. Each has its own text, so that code can still be added to the
 * regions around it, ahead of its first instruction. */
typedef struct {
    ckj_text text;
    const char *label; /* of its last block */
    int start;         /* the position of the instruction that opens it */
} ll_scope;

/* The result of a matrix instruction, which nothing yet holds in its place. */
typedef struct {
    const char *name;
    int position;
} ll_product;

/* Something made of a buffer and indices, which stays at hand while those are in scope. */
typedef struct ll_memo {
    const struct ll_memo *next;
    const void *keys[4];
    ll value;
} ll_memo;

typedef struct emitter emitter;

/* What differs between instruction sets. */
typedef struct {
    const char *triple, *convention;
    const char *thread, *block; /* intrinsics; an axis's letter follows */
    const char *exp2, *reciprocal;
    bool lds_comes_with_launch, sinks_products;
    ll (*uniform)(emitter *e, ll x);
    ll (*lane_anew)(emitter *e); /* from no register; NULL if there is no such way */
    ll (*permute_bytes)(emitter *e, ll low, ll high, const int bytes[4]);
    ll (*multiply)(emitter *e, const ckj_inst *inst);
    ll (*shared_read)(emitter *e, const ckj_inst *inst, ll pointer);
    ll (*resource_access)(emitter *e, const ckj_inst *inst, ckj_type unit, int count, ll stored);
    void (*copy)(emitter *e, const ckj_inst *inst);
    void (*steer)(emitter *e, const ckj_inst *inst); /* barriers, waits and scheduling */
    const char *device_scope;
    const char *atomic_promises; /* unless the memory may be fine-grained */
    void (*attributes)(const emitter *e, FILE *out);
} ll_isa;

extern const ll_isa ll_amdgpu, ll_ptx;

struct emitter {
    ckj_builder *builder;
    const ll_isa *isa;
    ll_scope scopes[CKJ_MAX_NESTING + 2];
    int level; /* of the scope that is written to */
    int names, visit;
    ll *values;
    int *last_use, position; /* by value, and now: counts of instructions */
    ll_product *products;    /* by value; NULL if no branch could draw them in */
    const char *types[CKJ_TYPE_COUNT][10];
    const ll_memo *memos[LL_REMEMBERED];
    const char *declared[LL_MAX_DECLARATIONS];
    int declared_count;
    ckj_text declarations;
    ckj_index divisors[CKJ_MAX_PARAMS / 2]; /* each has two derived arguments */
    int divisor_count;
    char places[CKJ_MAX_VECTOR]; /* their addresses serve as keys for numbers */
    int era;                     /* what depends on the lane is computed anew in each */
    int min_llvm_version;
    bool has_copies, diverges;
};

/* ---- Text (text.c). Formats take $v for an ll, $n for its name alone, $s, $d and $l. ---- */

void ll_line(emitter *e, const char *format, ...);
ll ll_define(emitter *e, const char *type, const char *format, ...);

/* Calls, and declares, the intrinsic llvm.`name`. A type of NULL is void. */
ll ll_call_with(emitter *e, const char *type, const char *name, const ll *args, int count,
                const char *suffix);
#define LL_CALL(e, type, name, ...) \
    ll_call_with(e, type, name, (ll[]){__VA_ARGS__}, COUNT_OF(((ll[]){__VA_ARGS__})), "")

ll ll_integer(emitter *e, const char *type, int64_t value);
ll ll_i32(emitter *e, int64_t value);
ll ll_cast(emitter *e, ll x, const char *type); /* keeps the bits, or a lone byte's */

/* The type of a vector as arithmetic sees it, where bf16 and fp8 are integers; and as it is held,
 * where narrow elements are packed in words, which LLVM would otherwise take apart. A lone byte has
 * a word to itself, which its load clears for nothing. */
const char *ll_type(emitter *e, ckj_type type, int count);
const char *ll_held_type(emitter *e, ckj_type type, int count);
const char *ll_suffix(emitter *e, ckj_type type, int count); /* of an overloaded intrinsic */
const char *ll_bfloat_type(emitter *e, int count);           /* where LLVM insists on it */

/* x is a vector of `count` elements of this type; with a count of 1, a plain one. */
ll ll_element(emitter *e, ll x, ckj_type type, int count, int index);
ll ll_run(emitter *e, ll x, ckj_type type, int first, int count); /* of several elements */
ll ll_vector(emitter *e, const ll *elements, ckj_type type, int count);

/* The memo for these keys, whose value has a NULL name if it is new. */
ll *ll_remember(emitter *e, const void *a, const void *b, const void *c, const void *d);

/* ---- Indices (indices.c), each computed once, in the outermost scope that can ---- */

ll ll_index(emitter *e, ckj_index x); /* i32 if its range allows, else i64 */
ll ll_index_as(emitter *e, ckj_index x, const char *type);
ll ll_condition(emitter *e, ckj_index x);
void ll_bind(emitter *e, ckj_index symbol, ll value);
const char *ll_index_type(ckj_index x);

/* Writes the signature's program for the grid and the derived arguments (launch.c). */
void ll_plan_launch(const emitter *e);

/* Whether the axis may take several dispatches, and so has the argument %first_block.AXIS. */
bool ll_has_first_block(const emitter *e, int axis);

/* ---- Instructions (values.c, pick.c, memory.c) ---- */

ll ll_operand(emitter *e, ckj_value x); /* as arithmetic sees it */
ll ll_operand_as(emitter *e, ckj_value x, ckj_type carrier);
ll ll_compute(emitter *e, const ckj_inst *inst);
ll ll_pick(emitter *e, const ckj_inst *inst);
ll ll_access(emitter *e, const ckj_inst *inst);
ll ll_pointer(emitter *e, const ckj_access *access);

/* Called before and after an instruction is written (anchors.c). */
void ll_anchor_operands(emitter *e, const ckj_inst *inst);
void ll_note_product(emitter *e, const ckj_inst *inst);

/* What ends the line of a memory instruction: its metadata, and a comment that names it. */
const char *ll_remarks(emitter *e, const ckj_inst *inst);
void ll_write_metadata(const emitter *e, FILE *out);

#endif

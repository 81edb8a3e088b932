/* A kernel in the form in which the host runs it.
 *
 * A wave runs a list of steps in lockstep, each for all of its active lanes. A step is either a
 * stretch of the kernel's own arithmetic, which LLVM has compiled, or one instruction that reaches
 * beyond its lane: a memory access, an intrinsic, a branch. Steps hand values to each other in the
 * wave's registers. So a wave can stop at a barrier without needing a stack of its own. */
#ifndef CKJ_HOST_PROGRAM_H
#define CKJ_HOST_PROGRAM_H

#include "lib/device/host/chip.h"
#include "lib/device/host/executor.h"

enum {
    MAX_THREADS = 1024,
    MAX_LANES = 64,
    MAX_WAVES = 32,
    MAX_OPERANDS = 10,
    MAX_VALUE_BYTES = 1024
};

typedef struct wave wave;
typedef struct step step;
typedef void operation(wave *w, const step *s);

/* Where in a wave's registers a value is. Kernel arguments and constants have stride 0. */
typedef struct {
    uint32_t offset;
    uint16_t stride, size; /* from lane to lane, and of one lane's value */
} slot;

/* The kernel argument that an address derives from is given by its index, or as one of these. */
enum { NO_POINTER = -1, UNKNOWN_POINTER = -2 };

struct step {
    operation *run;
    slot result, args[MAX_OPERANDS];
    const void *detail;   /* from its row in the table of intrinsics */
    int variant;          /* likewise, or a segment's number, or an atomic's kind */
    number_format format; /* of a floating-point atomic */
    int align;            /* that a plain access promises */
    int pointer;          /* behind its global address */
    int targets[2];       /* the steps that a branch goes to, if true and if false */
    int instruction;      /* its position among the kernel's instructions */
    bool whole_wave;      /* needs every lane */
    bool in_lds;          /* a plain or atomic access to LDS */
};

/* Runs one segment of arithmetic for one lane. */
typedef void lane_function(char *registers, int64_t lane, int32_t segment);

/* Segment 0 puts the constants into the registers. Argument i is expected at byte 8 * i. */
enum { CONSTANTS_SEGMENT };

typedef struct ckj_host_program {
    const chip *chip;
    const ckj_signature *signature;
    const char *text;
    step *steps;
    int step_count, argument_count;
    size_t register_bytes; /* of one wave */
    lane_function *arithmetic;
    struct LLVMOrcOpaqueLLJIT *jit; /* owns that function */
} program;

/* What an intrinsic's name stands for. */
typedef struct {
    const char *pattern; /* follows "llvm."; may hold wildcards */
    int isas;
    operation *run; /* NULL for a hint that changes no result */
    int variant;
    bool whole_wave;
    const void *detail;
} intrinsic;

/* NULL if the host does not know it. */
const intrinsic *find_intrinsic(const char *name);

/* Copies the line of IR that holds the instruction at this position, for a message. */
enum { QUOTE_BYTES = 300 };
void quote_line(const program *kernel, int position, char quote[QUOTE_BYTES]);

ckj_status run_program(const program *kernel, const ckj_launch *launch, const ckj_host_heap *heap,
                       ckj_error *error);

#endif

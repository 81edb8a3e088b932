/* The state of one kernel's translation, from LLVM IR for a GPU to a program for the host. */
#ifndef CKJ_HOST_TRANSLATE_H
#define CKJ_HOST_TRANSLATE_H

#include "lib/device/host/program.h"

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>

enum { LDS_SPACE = 3, SLOT_ALIGNMENT = 64, STRIDE_CLASSES = 11 };

/* What is known of one of the kernel's values, blocks or callees. */
typedef struct {
    LLVMValueRef key;
    slot home;         /* of size 0 until it has one */
    slot incoming;     /* where a phi's predecessors leave its next value */
    int ready;         /* the number of steps after which it exists; for a block, its first step */
    int pointer;       /* the argument that it derives from */
    LLVMValueRef copy; /* itself, in the host's code */
    int copy_segment;  /* where that is */
    const intrinsic *row;
} facts;

typedef struct {
    program *kernel;
    LLVMTargetDataRef layout;
    facts *table; /* open addressing, never full */
    size_t table_size;
    int instruction; /* the position of the one at hand */

    /* The host's function, which switches to one block for each segment. */
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMValueRef function, dispatch, lane_bases[STRIDE_CLASSES];
    LLVMBasicBlockRef constants, open_block;
    int segment_count;
    int open_step; /* the step of the segment that may still grow, or -1 */
    int open_length;

    ckj_status status; /* the first refusal sticks */
    ckj_error *error;
} translator;

/* Fills in the program's steps, and `module` with a lane_function of this name. */
#define ARITHMETIC_NAME "arithmetic"
ckj_status translate(LLVMValueRef source, program *kernel, LLVMModuleRef module, ckj_error *error);

/* values.c */
void refuse(translator *t, const char *format, ...) CKJ_PRINTF(2, 3);
facts *facts_of(translator *t, LLVMValueRef value);
bool is_supported_type(const translator *t, LLVMTypeRef type);
uint16_t size_of(const translator *t, LLVMValueRef value);
slot new_slot(translator *t, LLVMValueRef value);
step *add_step(translator *t, operation *run);

/* Works out which argument each value derives from; `pointer_behind` then tells it for the
 * operands of an instruction. */
void trace_pointers(translator *t, LLVMValueRef source);
int pointer_behind(translator *t, LLVMValueRef instruction);

/* segments.c */
void start_arithmetic(translator *t);
bool is_arithmetic(LLVMValueRef instruction);
void add_arithmetic(translator *t, LLVMValueRef instruction);

/* The value's place in the registers, to which its segment is made to store it if need be. */
slot home_of(translator *t, LLVMValueRef value);

/* aliases.c. Makes the instruction a name for the bytes at this offset from another value. */
void add_alias(translator *t, LLVMValueRef instruction, LLVMValueRef other, int64_t offset);

/* Does so if the instruction's result already lies in the registers. */
bool add_as_alias(translator *t, LLVMValueRef instruction);

/* A call's arguments, without the callee; else all of the operands. */
static inline unsigned operand_count(LLVMValueRef instruction)
{
    return LLVMIsACallInst(instruction) ? LLVMGetNumArgOperands(instruction)
                                        : (unsigned)LLVMGetNumOperands(instruction);
}

static inline const char *name_of(LLVMValueRef value)
{
    size_t length;
    return LLVMGetValueName2(value, &length);
}

#define FOR_BLOCKS(block, function)                                         \
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block; \
         (block) = LLVMGetNextBasicBlock(block))

#define FOR_INSTRUCTIONS(instruction, block)                                     \
    for (LLVMValueRef instruction = LLVMGetFirstInstruction(block); instruction; \
         (instruction) = LLVMGetNextInstruction(instruction))

#endif

/* Moves the kernel's arithmetic, instruction for instruction, into a function for the host.
 *
 * Each segment is one block of that function. It loads what it needs from the wave's registers,
 * and stores only what some other step turns out to need. Arithmetic joins the latest segment
 * whenever its operands exist by then, so a run of memory accesses shares one for its addresses. */
#include "lib/device/host/translate.h"
#include "lib/device/host/wave.h"

/* LLVM takes more than linear time over a block. */
enum { MAX_SEGMENT_LENGTH = 100 };

static LLVMContextRef context_of(const translator *t)
{
    return LLVMGetModuleContext(t->module);
}

static LLVMValueRef integer(const translator *t, unsigned bits, uint64_t value)
{
    return LLVMConstInt(LLVMIntTypeInContext(context_of(t), bits), value, false);
}

static LLVMBasicBlockRef add_block(translator *t)
{
    LLVMBasicBlockRef block = LLVMAppendBasicBlockInContext(context_of(t), t->function, "");
    LLVMPositionBuilderAtEnd(t->builder, block);
    LLVMBuildRetVoid(t->builder);
    LLVMAddCase(t->dispatch, integer(t, 32, (uint64_t)t->segment_count++), block);
    return block;
}

void start_arithmetic(translator *t)
{
    LLVMContextRef context = context_of(t);
    LLVMTypeRef params[] = {LLVMPointerTypeInContext(context, 0), LLVMInt64TypeInContext(context),
                            LLVMInt32TypeInContext(context)};
    t->function = LLVMAddFunction(t->module, ARITHMETIC_NAME,
                                  LLVMFunctionType(LLVMVoidTypeInContext(context), params, 3, 0));
    const unsigned no_unwind = LLVMGetEnumAttributeKindForName("nounwind", strlen("nounwind"));
    LLVMAddAttributeAtIndex(t->function, LLVMAttributeFunctionIndex,
                            LLVMCreateEnumAttribute(context, no_unwind, 0));

    LLVMBasicBlockRef entry = LLVMAppendBasicBlockInContext(context, t->function, "");
    LLVMBasicBlockRef nowhere = LLVMAppendBasicBlockInContext(context, t->function, "");
    LLVMPositionBuilderAtEnd(t->builder, nowhere);
    LLVMBuildUnreachable(t->builder);
    LLVMPositionBuilderAtEnd(t->builder, entry);
    t->dispatch = LLVMBuildSwitch(t->builder, LLVMGetParam(t->function, 2), nowhere, 0);
    t->constants = add_block(t);
}

static LLVMValueRef advance(const translator *t, LLVMValueRef pointer, LLVMValueRef bytes)
{
    return LLVMBuildGEP2(t->builder, LLVMInt8TypeInContext(context_of(t)), pointer, &bytes, 1, "");
}

/* The registers, plus the lane times the stride; worked out once, on entry. */
static LLVMValueRef lane_base(translator *t, unsigned stride)
{
    LLVMValueRef registers = LLVMGetParam(t->function, 0), lane = LLVMGetParam(t->function, 1);
    if (stride == 0)
        return registers;
    LLVMValueRef *base = &t->lane_bases[__builtin_ctz(stride)];
    if (!*base) {
        LLVMPositionBuilderBefore(t->builder, t->dispatch);
        *base = advance(t, registers, LLVMBuildMul(t->builder, lane, integer(t, 64, stride), ""));
    }
    return *base;
}

/* Leaves the builder just before `next`. */
static LLVMValueRef address_of(translator *t, slot home, LLVMValueRef next)
{
    LLVMValueRef base = lane_base(t, home.stride);
    LLVMPositionBuilderBefore(t->builder, next);
    return advance(t, base, integer(t, 64, home.offset));
}

static void store_before(translator *t, LLVMValueRef value, slot home, LLVMValueRef next)
{
    LLVMValueRef address = address_of(t, home, next);
    LLVMSetAlignment(LLVMBuildStore(t->builder, value, address), 1);
}

slot home_of(translator *t, LLVMValueRef value)
{
    facts *known = facts_of(t, value);
    if (known->home.size)
        return known->home;
    known->home = new_slot(t, value);
    if (LLVMIsConstant(value))
        store_before(t, value, known->home, LLVMGetLastInstruction(t->constants));
    else if (known->copy)
        store_before(t, known->copy, known->home, LLVMGetNextInstruction(known->copy));
    else
        refuse(t, "a value is used above the line that defines it");
    return known->home;
}

/* The value, as the open segment has it. */
static LLVMValueRef copy_of(translator *t, LLVMValueRef value)
{
    if (LLVMIsConstant(value))
        return value;
    facts *known = facts_of(t, value);
    if (!known->copy || known->copy_segment != t->segment_count - 1) {
        LLVMValueRef end = LLVMGetLastInstruction(t->open_block);
        LLVMValueRef address = address_of(t, home_of(t, value), end);
        known->copy = LLVMBuildLoad2(t->builder, LLVMTypeOf(value), address, "");
        known->copy_segment = t->segment_count - 1;
        LLVMSetAlignment(known->copy, 1);
    }
    return known->copy;
}

/* Only what every CPU's back end is sure to compile, as LLVM would otherwise end the process. */
static bool is_generic_intrinsic(const char *name)
{
    static const char *const known[] = {
        "abs",  "bswap",   "ceil",   "copysign", "ctlz",   "ctpop",  "cttz",      "exp",  "exp2",
        "fabs", "floor",   "fma",    "fmuladd",  "fptosi", "fptoui", "fshl",      "fshr", "ldexp",
        "log2", "maximum", "maxnum", "minimum",  "minnum", "rint",   "roundeven", "sadd", "smax",
        "smin", "sqrt",    "ssub",   "trunc",    "uadd",   "umax",   "umin",      "usub",
    };
    if (strncmp(name, "llvm.", strlen("llvm.")) != 0)
        return false;
    name += strlen("llvm.");
    const size_t length = strcspn(name, ".");
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strlen(known[i]) == length && strncmp(name, known[i], length) == 0)
            return true;
    return false;
}

bool is_arithmetic(LLVMValueRef instruction)
{
    if (LLVMIsACallInst(instruction)) {
        LLVMValueRef callee = LLVMGetCalledValue(instruction);
        return LLVMIsAFunction(callee) && LLVMGetIntrinsicID(callee) &&
               is_generic_intrinsic(name_of(callee));
    }
    if (LLVMIsACastInst(instruction))
        return !LLVMIsAAddrSpaceCastInst(instruction);
    return LLVMIsABinaryOperator(instruction) || LLVMIsAUnaryOperator(instruction) ||
           LLVMIsACmpInst(instruction) || LLVMIsASelectInst(instruction) ||
           LLVMIsAGetElementPtrInst(instruction) || LLVMIsAFreezeInst(instruction) ||
           LLVMIsAExtractElementInst(instruction) || LLVMIsAInsertElementInst(instruction) ||
           LLVMIsAShuffleVectorInst(instruction) || LLVMIsAExtractValueInst(instruction) ||
           LLVMIsAInsertValueInst(instruction);
}

static bool fits_open_segment(translator *t, LLVMValueRef instruction)
{
    for (unsigned i = 0; i < operand_count(instruction); i++)
        if (facts_of(t, LLVMGetOperand(instruction, i))->ready > t->open_step)
            return false;
    return t->open_step >= 0 && t->open_length < MAX_SEGMENT_LENGTH;
}

static void open_segment(translator *t)
{
    t->open_step = t->kernel->step_count;
    t->open_length = 0;
    add_step(t, run_segment)->variant = t->segment_count;
    t->open_block = add_block(t);
}

static LLVMValueRef declare_for_host(const translator *t, LLVMValueRef callee)
{
    LLVMValueRef declared = LLVMGetNamedFunction(t->module, name_of(callee));
    return declared ? declared
                    : LLVMAddFunction(t->module, name_of(callee), LLVMGlobalGetValueType(callee));
}

/* A GPU gives some number for a division by zero, where a CPU would raise a signal. */
static void guard_division(const translator *t, LLVMValueRef copy)
{
    const LLVMOpcode opcode = LLVMGetInstructionOpcode(copy);
    if (opcode != LLVMUDiv && opcode != LLVMURem && opcode != LLVMSDiv && opcode != LLVMSRem)
        return;
    LLVMValueRef divisor = LLVMGetOperand(copy, 1);
    LLVMValueRef is_zero = LLVMBuildIsNull(t->builder, divisor, "");
    LLVMValueRef one = LLVMBuildNeg(t->builder, LLVMConstAllOnes(LLVMTypeOf(divisor)), "");
    LLVMSetOperand(copy, 1, LLVMBuildSelect(t->builder, is_zero, one, divisor, ""));
}

void add_arithmetic(translator *t, LLVMValueRef instruction)
{
    if (!fits_open_segment(t, instruction))
        open_segment(t);
    LLVMValueRef copy = LLVMInstructionClone(instruction);
    const unsigned count = operand_count(instruction);
    for (unsigned i = 0; i < count; i++)
        LLVMSetOperand(copy, i, copy_of(t, LLVMGetOperand(instruction, i)));
    if (LLVMIsACallInst(copy))
        LLVMSetOperand(copy, count, declare_for_host(t, LLVMGetCalledValue(instruction)));
    LLVMPositionBuilderBefore(t->builder, LLVMGetLastInstruction(t->open_block));
    guard_division(t, copy);
    LLVMInsertIntoBuilder(t->builder, copy);

    facts *known = facts_of(t, instruction);
    known->copy = copy;
    known->copy_segment = t->segment_count - 1;
    known->ready = t->open_step;
    t->open_length++;
}

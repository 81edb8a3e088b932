/* Much of a GEMM takes vectors apart and puts their pieces together again. Where the result already
 * lies in the registers, it only needs a name there: nothing is compiled, and nothing runs. Such a
 * name is as aligned as its size, and is safe because a slot holds one value and no other. */
#include "lib/device/host/translate.h"

void add_alias(translator *t, LLVMValueRef instruction, LLVMValueRef other, int64_t offset)
{
    const slot home = home_of(t, other);
    facts *known = facts_of(t, instruction);
    known->home = (slot){(uint32_t)(home.offset + offset), home.stride, size_of(t, instruction)};
    known->ready = facts_of(t, other)->ready;
}

/* As opposed to a constant, or a value that a segment would first have to store. */
static bool is_in_registers(translator *t, LLVMValueRef value)
{
    return !LLVMIsConstant(value) && facts_of(t, value)->home.size;
}

/* Where an element starts, in bytes; negative if there is none such, or not at a whole byte. */
static int64_t element_offset(const translator *t, LLVMValueRef vector, int64_t index)
{
    LLVMTypeRef type = LLVMTypeOf(vector);
    const int64_t bits = (int64_t)LLVMSizeOfTypeInBits(t->layout, LLVMGetElementType(type));
    return index >= 0 && index < LLVMGetVectorSize(type) && bits % 8 == 0 ? index * bits / 8 : -1;
}

static int64_t constant_index(LLVMValueRef index)
{
    const bool fits = LLVMIsAConstantInt(index) && LLVMGetIntTypeWidth(LLVMTypeOf(index)) <= 64;
    return fits ? (int64_t)LLVMConstIntGetZExtValue(index) : -1;
}

/* The first index of a shuffle that picks one aligned run of its first operand; else -1. */
static int64_t start_of_run(LLVMValueRef shuffle)
{
    const int64_t start = LLVMGetMaskValue(shuffle, 0), count = LLVMGetNumMaskElements(shuffle);
    for (unsigned i = 0; i < count; i++)
        if (LLVMGetMaskValue(shuffle, i) != start + i)
            return -1;
    const bool inside = start + count <= LLVMGetVectorSize(LLVMTypeOf(LLVMGetOperand(shuffle, 0)));
    return inside && is_pow2(count) && start % count == 0 ? start : -1;
}

/* Where in its first operand the instruction's result lies; else negative. */
static int64_t offset_in_operand(const translator *t, LLVMValueRef instruction)
{
    LLVMValueRef whole = LLVMGetOperand(instruction, 0);
    switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMBitCast:
        return 0;
    case LLVMExtractElement:
        return element_offset(t, whole, constant_index(LLVMGetOperand(instruction, 1)));
    case LLVMShuffleVector:
        return element_offset(t, whole, start_of_run(instruction));
    case LLVMExtractValue:
        if (LLVMGetNumIndices(instruction) > 1)
            return -1;
        return (int64_t)LLVMOffsetOfElement(t->layout, LLVMTypeOf(whole),
                                            *LLVMGetIndices(instruction));
    default:
        return -1;
    }
}

/* Whether the element lies where the insertion would put it, in a vector at `start`. A vector of
 * poison may hold anything, and so may be laid over the element's neighbours. */
static bool is_in_place(translator *t, LLVMValueRef vector, slot element, int64_t start)
{
    const slot home = facts_of(t, vector)->home;
    if (!LLVMIsUndef(vector))
        return is_in_registers(t, vector) && home.offset == start && home.stride == element.stride;
    const int64_t size = size_of(t, vector);
    return is_pow2(size) && size <= min64(element.stride, SLOT_ALIGNMENT) && start % size == 0;
}

static bool add_insertion_as_alias(translator *t, LLVMValueRef insertion)
{
    LLVMValueRef vector = LLVMGetOperand(insertion, 0), element = LLVMGetOperand(insertion, 1);
    const int64_t offset = element_offset(t, vector, constant_index(LLVMGetOperand(insertion, 2)));
    const slot home = facts_of(t, element)->home;
    if (offset < 0 || !is_in_registers(t, element) ||
        !is_in_place(t, vector, home, home.offset - offset))
        return false;
    add_alias(t, insertion, element, -offset);
    return true;
}

bool add_as_alias(translator *t, LLVMValueRef instruction)
{
    if (LLVMIsAInsertElementInst(instruction))
        return add_insertion_as_alias(t, instruction);
    const int64_t offset = offset_in_operand(t, instruction);
    if (offset < 0 || !is_in_registers(t, LLVMGetOperand(instruction, 0)))
        return false;
    add_alias(t, instruction, LLVMGetOperand(instruction, 0), offset);
    return true;
}

/* What is particular to NVIDIA's chips in LLVM IR: mma.sync, ldmatrix and cp.async. */
#include "passes/llvm/emit.h"

static ll uniform(emitter *e, ll x)
{
    (void)e;
    return x;
}

static ll permute_bytes(emitter *e, ll low, ll high, const int bytes[4])
{
    return LL_CALL(e, "i32", "nvvm.prmt", low, high,
                   ll_i32(e, bytes[0] | bytes[1] << 4 | bytes[2] << 8 | bytes[3] << 12));
}

/* These intrinsics give their four results as a struct. */
static void call_for_four(emitter *e, const char *intrinsic, ckj_type type, const ll *args,
                          int count, const char *remarks, ll *results)
{
    const char *one = ll_type(e, type, 1);
    const ll all = ll_call_with(e, ckj_format(e->builder, "{%s, %s, %s, %s}", one, one, one, one),
                                ckj_format(e->builder, "nvvm.%s", intrinsic), args, count, remarks);
    for (int i = 0; i < 4; i++)
        results[i] = ll_define(e, one, "extractvalue $v, $d", all, i);
}

static ll word_of(emitter *e, const ckj_inst *inst, int side, int index)
{
    const ckj_type carrier = inst->mma->carrier;
    const ll word = ll_element(e, e->values[inst->operands[side]->id], CKJ_I32, 4, index);
    return ll_cast(e, word, ll_type(e, carrier, 4 / ckj_type_bytes(carrier)));
}

static ll multiply(emitter *e, const ckj_inst *inst)
{
    const ckj_type type = inst->mma->c_type;
    ll args[10], sums[8];
    for (int i = 0; i < 4; i++)
        args[i] = word_of(e, inst, 0, i);
    for (int half = 0; half < 2; half++) {
        for (int i = 0; i < 2; i++)
            args[4 + i] = word_of(e, inst, 1, 2 * half + i);
        for (int i = 0; i < 4; i++)
            args[6 + i] = ll_element(e, e->values[inst->operands[2]->id], type, 8, 4 * half + i);
        call_for_four(e, inst->mma->intrinsic, type, args, COUNT_OF(args), "",
                      half ? sums + 4 : sums);
    }
    return ll_vector(e, sums, type, 8);
}

static ll shared_read(emitter *e, const ckj_inst *inst, ll pointer)
{
    ll words[4];
    call_for_four(e, inst->shared->intrinsic, CKJ_I32, &pointer, 1, ll_remarks(e, inst), words);
    return ll_vector(e, words, CKJ_I32, 4);
}

/* Whether an offset steps between lines that start in the middle of one of L2's sectors. */
static bool splits_sectors(ckj_index offset)
{
    enum { SECTOR_BYTES = 32 };
    ckj_sum sum;
    ckj_sum_of(&sum, offset);
    for (const ckj_addend *a = sum.addends; a < sum.addends + sum.count; a++)
        if (a->factor > SECTOR_BYTES && a->factor % SECTOR_BYTES && a->atom->multiple == 1)
            return true;
    return false;
}

/* Copies pass L1 by, unless it is needed to join the halves of sectors.
 * An invalid lane reads no bytes, and the rest of its copy is filled with zeros. */
static void copy(emitter *e, const ckj_inst *inst)
{
    const int bytes = ckj_access_bytes(inst);
    const bool masked = !ckj_is(inst->access.valid, 1);
    const ll to = ll_pointer(e, &inst->lds), from = ll_pointer(e, &inst->access);
    const ll args[] = {to, from, ll_index(e, ckj_muli(inst->access.valid, bytes))};
    ll_call_with(e, NULL,
                 ckj_format(e->builder, "nvvm.cp.async.%s.shared.global.%d%s",
                            bytes == 16 && !splits_sectors(inst->access.offset) ? "cg" : "ca",
                            bytes, masked ? ".s" : ""),
                 args, 2 + masked, ll_remarks(e, inst));
}

static void steer(emitter *e, const ckj_inst *inst)
{
    if (inst->opcode == CKJ_I_BARRIER)
        LL_CALL(e, NULL, "nvvm.barrier.cta.sync.aligned.all", ll_i32(e, 0));
    else if (inst->opcode == CKJ_I_COMMIT)
        ll_call_with(e, NULL, "nvvm.cp.async.commit.group", NULL, 0, "");
    else if (inst->opcode == CKJ_I_WAIT)
        LL_CALL(e, NULL, "nvvm.cp.async.wait.group", ll_i32(e, inst->number));
}

static void attributes(const emitter *e, FILE *out)
{
    fprintf(out, "attributes #0 = { nounwind \"nvvm.maxntid\"=\"%d\" }\n\n",
            e->builder->signature->threads);
}

const ll_isa ll_ptx = {
    .triple = "nvptx64-nvidia-cuda",
    .convention = "ptx_kernel",
    .thread = "nvvm.read.ptx.sreg.tid.",
    .block = "nvvm.read.ptx.sreg.ctaid.",
    .exp2 = "nvvm.ex2.approx.ftz.f32",
    .reciprocal = "nvvm.rcp.approx.ftz.f",
    .lds_comes_with_launch = true,
    .device_scope = " syncscope(\"device\")",
    .atomic_promises = "",
    .uniform = uniform,
    .permute_bytes = permute_bytes,
    .multiply = multiply,
    .shared_read = shared_read,
    .copy = copy,
    .steer = steer,
    .attributes = attributes,
};

/* What is particular to AMD's chips in LLVM IR: buffer resources, matrix intrinsics and waits. */
#include "passes/llvm/emit.h"

/* LLVM 18 knows only the name without a type suffix, and later versions upgrade it. */
static ll uniform(emitter *e, ll x)
{
    return LL_CALL(e, "i32", "amdgcn.readfirstlane", x);
}

static ll lane_anew(emitter *e)
{
    const ll low = LL_CALL(e, "i32", "amdgcn.mbcnt.lo", ll_i32(e, -1), ll_i32(e, 0));
    return e->builder->family->wave_size == 32
               ? low
               : LL_CALL(e, "i32", "amdgcn.mbcnt.hi", ll_i32(e, -1), low);
}

static ll permute_bytes(emitter *e, ll low, ll high, const int bytes[4])
{
    return LL_CALL(e, "i32", "amdgcn.perm", high, low,
                   ll_i32(e, bytes[0] | bytes[1] << 8 | bytes[2] << 16 | bytes[3] << 24));
}

/* ---- Matrix instructions ---- */

static ll matrix_operand(emitter *e, const ckj_inst *inst, int side)
{
    ckj_value x = inst->operands[side];
    if (inst->mma->carrier == CKJ_BF16)
        return ll_cast(e, e->values[x->id], ll_bfloat_type(e, x->count));
    return ll_operand_as(e, x, inst->mma->carrier);
}

static ll mx_format(emitter *e, ckj_type type)
{
    return ll_i32(e, type == CKJ_E4M3 ? 0 : type == CKJ_E5M2 ? 1 : 4);
}

/* With both scales the constant 0, LLVM picks the instruction that has none. */
static ll mx_scale(emitter *e, const ckj_inst *inst, int side)
{
    return inst->operand_count == 3 ? ll_i32(e, 0) : e->values[inst->operands[3 + side]->id];
}

static ll multiply(emitter *e, const ckj_inst *inst)
{
    const ckj_mma *mma = inst->mma;
    const char *name = ckj_format(e->builder, "amdgcn.%s", mma->intrinsic);
    const ll a = matrix_operand(e, inst, 0), b = matrix_operand(e, inst, 1);
    const ll c = ll_operand(e, inst->operands[2]), zero = ll_i32(e, 0), yes = {"i1", "true"};
    if (mma->form == CKJ_MMA_MFMA)
        return LL_CALL(e, c.type, name, a, b, c, zero, zero, zero);
    if (mma->form == CKJ_MMA_WMMA && mma->a_type == CKJ_I8) /* signed, and not clamped */
        return LL_CALL(e, c.type, name, yes, a, yes, b, c, {"i1", "false"});
    if (mma->form == CKJ_MMA_WMMA)
        return LL_CALL(e, c.type, name, a, b, c);
    name = ckj_format(e->builder, "%s.v%di32.v%di32", name, ckj_value_bytes(inst->operands[0]) / 4,
                      ckj_value_bytes(inst->operands[1]) / 4);
    const ll scale_a = mx_scale(e, inst, 0), scale_b = mx_scale(e, inst, 1);
    return LL_CALL(e, c.type, name, a, b, c, mx_format(e, mma->a_type), mx_format(e, mma->b_type),
                   zero, scale_a, zero, scale_b);
}

/* ---- Memory ---- */

static ll shared_read(emitter *e, const ckj_inst *inst, ll pointer)
{
    const ckj_shared_read *read = inst->shared;
    return ll_call_with(e, ll_type(e, read->carrier, read->bytes / ckj_type_bytes(read->carrier)),
                        ckj_format(e->builder, "amdgcn.%s", read->intrinsic), &pointer, 1,
                        ll_remarks(e, inst));
}

/* A resource with no range yet. A base has 48 bits; the 16 above them are a stride, kept 0. */
static ll empty_resource(emitter *e, const ckj_access *access)
{
    const ckj_access corner = {.buffer = access->buffer, .base = access->base};
    const ll address = ll_define(e, "i64", "ptrtoint $v to i64", ll_pointer(e, &corner));
    const ll low = ll_define(e, "i64", "and $v, $l", address, (INT64_C(1) << 48) - 1);
    const ll halves =
        ll_define(e, "<2 x i64>", "insertelement <2 x i64> <i64 0, i64 $l>, $v, i32 0",
                  (int64_t)e->builder->family->buffer_word << 32, low);
    return ll_cast(e, halves, "<4 x i32>");
}

static ll resource(emitter *e, const ckj_access *access)
{
    ckj_builder *b = e->builder;
    const int level = e->level;
    ll *empty = ll_remember(e, access->base, access->buffer->name, NULL, NULL);
    ll *whole = ll_remember(e, access->base, access->buffer->name, access->enabled, NULL);
    e->level = access->base->level;
    if (!empty->name)
        *empty = empty_resource(e, access);
    e->level = (int)max64(e->level, access->enabled->level);
    if (!whole->name) {
        ckj_index range =
            ckj_select(access->enabled, ckj_const(b, CKJ_RESOURCE_BYTES), ckj_const(b, 0));
        *whole =
            ll_define(e, empty->type, "insertelement $v, $v, i32 2", *empty, ll_index(e, range));
    }
    e->level = level;
    return *whole;
}

static ll cache_bits(emitter *e, const ckj_access *access)
{
    return ll_i32(e, e->builder->family->cache_bits[access->buffer->policy]);
}

static ll resource_access(emitter *e, const ckj_inst *inst, ckj_type unit, int count, ll stored)
{
    const ckj_access *access = &inst->access;
    const bool loads = inst->opcode == CKJ_I_LOAD;
    ll offset = ll_index_as(e, access->offset, "i32");
    if (access->immediate)
        offset = ll_define(e, "i32", "add nuw $v, $l", offset, access->immediate);
    const ll scalar = ll_index_as(e, access->scalar, "i32");
    const ll args[] = {stored, resource(e, access), offset, scalar, cache_bits(e, access)};
    const char *name = ckj_format(e->builder, "amdgcn.raw.buffer.%s.%s",
                                  ckj_opcode_names[inst->opcode], ll_suffix(e, unit, count));
    return ll_call_with(e, loads ? ll_type(e, unit, count) : NULL, name, args + loads,
                        (int)COUNT_OF(args) - loads, ll_remarks(e, inst));
}

static void copy(emitter *e, const ckj_inst *inst)
{
    ckj_builder *b = e->builder;
    const int bytes = ckj_access_bytes(inst);
    ckj_access first_lane = inst->lds;
    first_lane.offset = ckj_sub(first_lane.offset, ckj_muli(b->lane, bytes));
    const ll to = ll_pointer(e, &first_lane), offset = ll_index_as(e, inst->access.offset, "i32");
    const ll scalar = ll_index_as(e, inst->access.scalar, "i32");
    const ll args[] = {
        resource(e, &inst->access),  to, ll_i32(e, bytes), offset, scalar, ll_i32(e, 0),
        cache_bits(e, &inst->access)};
    ll_call_with(e, NULL, "amdgcn.raw.buffer.load.lds", args, COUNT_OF(args), ll_remarks(e, inst));
}

/* ---- Waits and scheduling ---- */

/* The operand of s_waitcnt, in which a counter of all ones is not waited for. */
static int64_t encode_wait(ckj_wait_style style, int64_t memory, int64_t lds)
{
    if (style == CKJ_WAITS_GFX11)
        return memory << 10 | lds << 4 | 0x7;
    lds = min64(lds, style == CKJ_WAITS_GFX9 ? 15 : 63);
    return (memory >> 4) << 14 | lds << 8 | 0x70 | (memory & 15);
}

static void wait_for(emitter *e, ckj_unit unit, int64_t allowed)
{
    enum { ALL_ONES = 63 };
    const ckj_wait_style style = e->builder->family->waits;
    const bool memory = unit == CKJ_UNIT_MEMORY;
    allowed = min64(allowed, !memory && style == CKJ_WAITS_GFX9 ? 14 : ALL_ONES - 1);
    if (style == CKJ_WAITS_SPLIT)
        LL_CALL(e, NULL, memory ? "amdgcn.s.wait.loadcnt" : "amdgcn.s.wait.dscnt",
                ll_integer(e, "i16", allowed));
    else
        LL_CALL(e, NULL, "amdgcn.s.waitcnt",
                ll_i32(e, encode_wait(style, memory ? allowed : ALL_ONES,
                                      memory ? ALL_ONES : allowed)));
}

static void steer(emitter *e, const ckj_inst *inst)
{
    static const int masks[CKJ_UNIT_COUNT] = {
        [CKJ_UNIT_MATRIX] = 0x8, [CKJ_UNIT_MEMORY] = 0x10, [CKJ_UNIT_LDS] = 0x80};
    if (inst->opcode == CKJ_I_BARRIER && e->builder->family->barrier)
        ll_define(e, NULL, "call void asm sideeffect \"$s\", \"~{memory}\"()",
                  e->builder->family->barrier);
    else if (inst->opcode == CKJ_I_BARRIER)
        ll_call_with(e, NULL, "amdgcn.s.barrier", NULL, 0, "");
    else if (inst->opcode == CKJ_I_WAIT)
        wait_for(e, inst->unit, inst->number);
    else if (inst->opcode == CKJ_I_PRIORITY)
        LL_CALL(e, NULL, "amdgcn.s.setprio", ll_integer(e, "i16", inst->number));
    else if (inst->opcode == CKJ_I_FENCE)
        LL_CALL(e, NULL, "amdgcn.sched.barrier", ll_i32(e, 0));
    else if (inst->opcode == CKJ_I_GROUP)
        LL_CALL(e, NULL, "amdgcn.sched.group.barrier", ll_i32(e, masks[inst->unit]),
                ll_i32(e, inst->number), ll_i32(e, 0));
}

static bool has_fine_grained_atomics(const ckj_inst *inst)
{
    bool found = false;
    for (; inst && !found; inst = inst->next)
        found = has_fine_grained_atomics(inst->body) ||
                (inst->opcode == CKJ_I_STORE && inst->number != CKJ_SET &&
                 inst->access.buffer->policy == CKJ_CACHE_SYSTEM);
    return found;
}

/* No pass works out what the kernel does not use, so the attributes say it. Where LLVM 19 and 22
 * spell something differently, each ignores the other's spelling. */
static void attributes(const emitter *e, FILE *out)
{
    static const char *const unused[] = {"completion-action",  "default-queue",     "dispatch-id",
                                         "dispatch-ptr",       "flat-scratch-init", "heap-ptr",
                                         "hostcall-ptr",       "implicitarg-ptr",   "lds-kernel-id",
                                         "multigrid-sync-arg", "queue-ptr",         "workitem-id-y",
                                         "workitem-id-z"};
    const ckj_builder *b = e->builder;
    const int threads = b->signature->threads;
    fprintf(out,
            "attributes #0 = { nounwind \"amdgpu-flat-work-group-size\"=\"%d,%d\" "
            "\"uniform-work-group-size\"=\"true\"",
            threads, threads);
    for (size_t i = 0; i < COUNT_OF(unused); i++)
        fprintf(out, " \"amdgpu-no-%s\"", unused[i]);
    if (!has_fine_grained_atomics(b->body))
        fputs(" \"amdgpu-unsafe-fp-atomics\"=\"true\"", out);
    if (b->family->unified_registers && !b->sums_apart)
        fprintf(out,
                " \"amdgpu-no-agpr\" \"amdgpu-agpr-alloc\"=\"0\" \"amdgpu-waves-per-eu\"=\"%d\"",
                (int)max64(2, ceil_div(threads, (int64_t)b->family->wave_size * b->family->simds)));
    fputs(" }\n\n!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"amdhsa_code_object_version\", i32 "
          "500}\n",
          out);
}

const ll_isa ll_amdgpu = {
    .triple = "amdgcn-amd-amdhsa",
    .convention = "amdgpu_kernel",
    .thread = "amdgcn.workitem.id.",
    .block = "amdgcn.workgroup.id.",
    .exp2 = "amdgcn.exp2.f32",
    .reciprocal = "amdgcn.rcp.f32",
    .sinks_products = true,
    .device_scope = " syncscope(\"agent\")",
    .atomic_promises = ", !amdgpu.no.fine.grained.memory " LL_EMPTY_NODE
                       ", !amdgpu.ignore.denormal.mode " LL_EMPTY_NODE,
    .uniform = uniform,
    .lane_anew = lane_anew,
    .permute_bytes = permute_bytes,
    .multiply = multiply,
    .shared_read = shared_read,
    .resource_access = resource_access,
    .copy = copy,
    .steer = steer,
    .attributes = attributes,
};

/* Counts the bank conflicts of an access to LDS, from its offset and the target's lane groups.
 *
 * LDS serves one group of lanes at a time. A group takes as many cycles as the most different
 * words that it asks of any one bank. */
#include "passes/pass.h"

ckj_access *ckj_lds_access(ckj_inst *inst)
{
    if (inst->opcode == CKJ_I_COPY)
        return &inst->lds;
    return ckj_unit_of(inst) == CKJ_UNIT_LDS ? &inst->access : NULL;
}

void ckj_lds_pattern_of(ckj_builder *b, ckj_inst *inst, ckj_lds_pattern *pattern)
{
    const ckj_access *access = ckj_lds_access(inst);
    const ckj_family *family = b->family;
    const int bytes = ckj_access_bytes(inst);
    const ckj_lane_groups *by_width =
        inst->opcode == CKJ_I_LOAD ? family->lds_read : family->lds_write;
    *pattern = (ckj_lds_pattern){family->wave_size, bytes, &by_width[bytes / 8], 0, {0}};

    const int unit = access->base ? 1 : ckj_type_bytes(access->buffer->type);
    for (int lane = 0; lane < family->wave_size; lane++) {
        const ckj_binding binding = {b->lane, lane};
        if (access->valid && !ckj_sample(access->valid, &binding, 1))
            continue;
        pattern->active |= UINT64_C(1) << lane;
        pattern->addresses[lane] =
            (uint32_t)(ckj_sample(access->offset, &binding, 1) * unit + access->immediate);
    }
}

/* Accesses are aligned, so two that share any bank share their first. */
static int group_conflicts(const ckj_lds_pattern *pattern, uint64_t lanes)
{
    enum { MOST_BANKS = 64, MOST_LANES = 32 };
    uint32_t asked[MOST_BANKS][MOST_LANES];
    uint8_t count[MOST_BANKS] = {0};
    int conflicts = 0;
    for (; lanes; lanes &= lanes - 1) {
        const uint32_t word = pattern->addresses[__builtin_ctzll(lanes)] / 4;
        const uint32_t bank = word & (uint32_t)(pattern->groups->banks - 1);
        int at = 0;
        while (at < count[bank] && asked[bank][at] != word)
            at++;
        asked[bank][at] = word;
        count[bank] += at == count[bank];
        conflicts = (int)max64(conflicts, at);
    }
    return conflicts;
}

int ckj_bank_conflicts(const ckj_lds_pattern *pattern)
{
    const uint32_t *groups = pattern->groups->groups;
    int conflicts = 0;
    for (int first = 0; first < pattern->lanes; first += 32)
        for (size_t g = 0; g < COUNT_OF(pattern->groups->groups) && groups[g]; g++)
            conflicts += group_conflicts(pattern, (uint64_t)groups[g] << first & pattern->active);
    return conflicts;
}

uint32_t ckj_swizzled(ckj_swizzle swizzle, uint32_t address)
{
    return address ^ (address >> swizzle.from & ((1U << swizzle.bits) - 1)) << swizzle.to;
}

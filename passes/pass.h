/* What the passes share. A pass changes the builder's kernel in place, and leaves errors there. */
#ifndef CKJ_PASSES_PASS_H
#define CKJ_PASSES_PASS_H

#include "ir/kernel.h"

void ckj_check_hazards(ckj_builder *b);
void ckj_swizzle_lds(ckj_builder *b);
void ckj_place_lds(ckj_builder *b);
void ckj_expand_math(ckj_builder *b);
void ckj_expand_conversions(ckj_builder *b);
void ckj_order_regions(ckj_builder *b);
void ckj_split_addresses(ckj_builder *b);
void ckj_branch_on_masks(ckj_builder *b);
void ckj_insert_waits(ckj_builder *b);
void ckj_merge_waits(ckj_builder *b);

/* The range of every buffer resource that is not empty. */
enum { CKJ_RESOURCE_BYTES = INT32_MAX - 4095 };

/* Visits each instruction, a region's head before its body. Meanwhile the builder's `open` holds
 * the regions around it, and whatever is built goes just before it, at its time, unvisited. */
void ckj_each_inst(ckj_builder *b, void (*visit)(ckj_builder *b, ckj_inst *inst, void *user),
                   void *user);

/* From a visit: puts the value that was just built in place of the instruction's result. */
void ckj_replace(ckj_inst *inst, ckj_value x);

/* From a visit: removes the instruction. */
void ckj_remove(ckj_builder *b, ckj_inst *inst);

/* ---- LDS banks (banks.c) ---- */

enum { CKJ_MAX_LANES = 64 };

/* Where each lane of the first wave goes in one access to LDS. */
typedef struct {
    int lanes, bytes;
    const ckj_lane_groups *groups;
    uint64_t active;
    uint32_t addresses[CKJ_MAX_LANES]; /* in bytes */
} ckj_lds_pattern;

/* An instruction's access to LDS, or NULL. */
ckj_access *ckj_lds_access(ckj_inst *inst);

/* Loops' variables are taken at their first values. Works before and after any pass. */
void ckj_lds_pattern_of(ckj_builder *b, ckj_inst *inst, ckj_lds_pattern *pattern);

/* The cycles that the access takes beyond one for each group of lanes. */
int ckj_bank_conflicts(const ckj_lds_pattern *pattern);

uint32_t ckj_swizzled(ckj_swizzle swizzle, uint32_t address);

#endif

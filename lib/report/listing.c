/* Reads assembly, AMD's or PTX, far enough to tell each instruction's kind and to find the loops.
 */
#include "lib/report/report.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

const char *const ckj_kind_names[] = {"matrix", "valu", "lds", "vmem", "barrier", "wait", "salu"};

/* The first row that a mnemonic starts with decides. PTX has no scalar unit. */
static const struct {
    const char *prefix;
    ckj_instruction_kind kind;
} kinds[] = {
    {"v_mfma", CKJ_KIND_MATRIX},
    {"v_wmma", CKJ_KIND_MATRIX},
    {"ds_", CKJ_KIND_LDS},
    {"buffer_", CKJ_KIND_VMEM},
    {"global_", CKJ_KIND_VMEM},
    {"flat_", CKJ_KIND_VMEM},
    {"scratch_", CKJ_KIND_VMEM},
    {"s_barrier_wait", CKJ_KIND_WAIT},
    {"s_barrier", CKJ_KIND_BARRIER},
    {"s_wait", CKJ_KIND_WAIT},
    {"s_nop", CKJ_KIND_WAIT},
    {"s_delay", CKJ_KIND_WAIT},
    {"s_clause", CKJ_KIND_WAIT},
    {"s_", CKJ_KIND_SALU},

    {"mma.", CKJ_KIND_MATRIX},
    {"ldmatrix.", CKJ_KIND_LDS},
    {"ld.shared", CKJ_KIND_LDS},
    {"st.shared", CKJ_KIND_LDS},
    {"cp.async.wait", CKJ_KIND_WAIT},
    {"cp.async.commit", CKJ_KIND_WAIT},
    {"cp.async", CKJ_KIND_VMEM},
    {"ld.", CKJ_KIND_VMEM},
    {"st.", CKJ_KIND_VMEM},
    {"bar", CKJ_KIND_BARRIER},

    {"", CKJ_KIND_VALU},
};

typedef struct label {
    const struct label *previous;
    const char *name;
    int instruction;
} label;

static ckj_instruction_kind kind_of(const char *text)
{
    size_t row = 0;
    while (strncmp(text, kinds[row].prefix, strlen(kinds[row].prefix)) != 0)
        row++;
    return kinds[row].kind;
}

/* The first three numbers in a row with one letter between them: 16x16x32, or m16n8k16. */
static void read_shape(ckj_listed *inst)
{
    for (const char *at = inst->text; *at && !inst->k; at++) {
        char *end;
        if (!isdigit((unsigned char)*at))
            continue;
        inst->m = (int)strtol(at, &end, 10);
        inst->n = *end == 'x' || *end == 'n' ? (int)strtol(end + 1, &end, 10) : 0;
        inst->k = inst->n && (*end == 'x' || *end == 'k') ? (int)strtol(end + 1, &end, 10) : 0;
    }
}

/* Only the labels so far are known, so a forward branch finds none. */
static int target_of(const char *text, const label *labels)
{
    const char *name = strstr(text, ".L") ? strstr(text, ".L") : strstr(text, "$L");
    const size_t length = name ? strcspn(name, "; \t") : 0;
    for (; name && labels; labels = labels->previous)
        if (strncmp(labels->name, name, length) == 0 && labels->name[length] == ':')
            return labels->instruction;
    return -1;
}

static const char *without_comment(ckj_builder *b, const char *text)
{
    size_t length = strcspn(text, "/\n");
    while (length && text[length - 1] == ' ')
        length--;
    return memcpy(ckj_allocate(b, length + 1), text, length);
}

static const char *next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return *end ? end + 1 : end;
}

static bool is_instruction(const char *line)
{
    return line[0] == '\t' && (islower((unsigned char)line[1]) || line[1] == '@');
}

ckj_listing ckj_listing_read(ckj_builder *b, const char *assembly)
{
    int count = 0;
    for (const char *line = assembly; *line; line = next_line(line))
        count += is_instruction(line);
    ckj_listed *all = CKJ_NEW(b, ckj_listed, count), *inst = all;
    const label *labels = NULL;
    for (const char *line = assembly; *line && !ckj_failed(b); line = next_line(line)) {
        if (*line == '.' || *line == '$')
            labels = ckj_keep(b, &(label){labels, line, (int)(inst - all)}, sizeof *labels);
        if (!is_instruction(line))
            continue;
        const char *text = without_comment(b, line + 1);
        *inst = (ckj_listed){line, text, kind_of(text), .target = target_of(text, labels)};
        inst->loads = strstr(text, "_load") || strstr(text, "_read") || !strncmp(text, "ld", 2);
        if (inst->kind == CKJ_KIND_MATRIX)
            read_shape(inst);
        inst++;
    }
    return (ckj_listing){all, (int)(inst - all)};
}

int64_t ckj_listing_work(ckj_listing listing)
{
    int64_t work = 0;
    for (const ckj_listed *inst = listing.at; inst < listing.at + listing.count; inst++)
        work += INT64_C(2) * inst->m * inst->n * inst->k;
    return work;
}

/* A loop is passed over if one within it does matrix work, or if neither does. */
ckj_listing ckj_listing_hot_loop(ckj_listing all)
{
    ckj_listing best = {all.at, 0};
    int64_t most = 0;
    int latest_start[2] = {-1, -1}; /* of a loop so far: any, and one with matrix work */
    for (int end = 0; end < all.count; end++) {
        const int start = all.at[end].target;
        if (start < 0)
            continue;
        const ckj_listing loop = {all.at + start, end + 1 - start};
        const int64_t work = ckj_listing_work(loop);
        if (start > latest_start[work > 0] && (work > most || (!most && loop.count > best.count))) {
            best = loop;
            most = work;
        }
        for (int i = 0; i <= (work > 0); i++)
            latest_start[i] = (int)max64(latest_start[i], start);
    }
    return best;
}

/* Pictures of LDS: the bank that each part of a buffer lies in, and what each access asks of them.
 */
#include "lib/report/html.h"

enum { CELL_BYTES = 16, MOST_ROWS = 16, MOST_ACCESSES = 16 };

static void write_layout(FILE *out, const struct ckj_memory *lds, int banks)
{
    const int line = 4 * banks;
    const int64_t bytes = min64(ckj_lds_bytes(lds), (int64_t)MOST_ROWS * line);
    fprintf(out, "<figure><figcaption><b>%s</b>, %s</figcaption><table>", lds->name,
            lds->swizzle[0].bits ? "swizzled" : "not swizzled");
    for (uint32_t offset = 0; offset < bytes; offset += CELL_BYTES) {
        uint32_t address = offset;
        for (int t = 0; t < CKJ_SWIZZLE_TERMS; t++)
            address = ckj_swizzled(lds->swizzle[t], address);
        const int bank = (int)((lds->start + address) / 4 % banks);
        if (offset % line == 0)
            fprintf(out, "\n<tr><th>%u", offset);
        ckj_html_cell(out, bank, banks);
        fprintf(out, ">%d", bank);
    }
    fputs("</table></figure>\n", out);
}

/* The lanes of a group that ask a bank for different words; of those that share one, the first. */
static int lanes_asking(const ckj_lds_pattern *pattern, uint64_t group, int bank, int *lanes)
{
    const uint32_t banks = (uint32_t)pattern->groups->banks;
    uint32_t words[CKJ_MAX_LANES];
    int count = 0;
    for (group &= pattern->active; group; group &= group - 1) {
        lanes[count] = __builtin_ctzll(group);
        const uint32_t first = pattern->addresses[lanes[count]] / 4;
        const uint32_t further = ((uint32_t)bank - first) % banks;
        words[count] = first + further;
        int same = 0;
        while (words[same] != words[count])
            same++;
        count += same == count && further < ceil_div(pattern->bytes, 4);
    }
    return count;
}

static void write_group(FILE *out, const ckj_lds_pattern *pattern, uint64_t group)
{
    fputs("\n<tr>", out);
    for (int bank = 0; bank < pattern->groups->banks; bank += (int)ceil_div(pattern->bytes, 4)) {
        int lanes[CKJ_MAX_LANES];
        const int count = lanes_asking(pattern, group, bank, lanes);
        ckj_html_cell(out, bank, pattern->groups->banks);
        fputs(count == 0 ? " class=\"idle\">" : count > 1 ? " class=\"conflict\">" : ">", out);
        for (int i = 0; i < count; i++)
            fprintf(out, "%s%d", i ? "<br>" : "", lanes[i]);
    }
}

static void write_access(FILE *out, const ckj_lds_report *access, const ckj_lds_pattern *pattern)
{
    const uint32_t *groups = pattern->groups->groups;
    fprintf(out, "<figure><figcaption>%s <b>%s</b>, %d bytes<br>%d conflicts%s</figcaption><table>",
            access->operation, access->buffer, access->bytes, access->conflicts,
            access->in_hot_loop ? ", hot loop" : "");
    for (int first = 0; first < pattern->lanes; first += 32)
        for (size_t g = 0; g < COUNT_OF(pattern->groups->groups) && groups[g]; g++)
            write_group(out, pattern, (uint64_t)groups[g] << first);
    fputs("</table></figure>\n", out);
}

/* Those of the hot loop come first. */
static void write_accesses(FILE *out, const ckj_analysis *a)
{
    int shown = 0;
    for (int hot = 1; hot >= 0; hot--)
        for (size_t i = 0; i < a->report.lds_count; i++)
            if (a->report.lds[i].in_hot_loop == hot && shown++ < MOST_ACCESSES)
                write_access(out, &a->report.lds[i], &a->patterns[i]);
}

void ckj_html_banks(FILE *out, const ckj_analysis *a)
{
    const ckj_builder *b = a->builder;
    if (!a->report.lds_count)
        return;
    fprintf(out,
            "<h2>LDS by bank</h2>\n<p>The start of each buffer, by its offset in bytes before any "
            "swizzle. A cell is %d bytes, and shows the first of its banks.\n<p>",
            CELL_BYTES);
    for (int i = 0; i < b->buffer_count; i++)
        if (b->buffers[i]->space == CKJ_LDS && b->buffers[i]->start >= 0)
            write_layout(out, b->buffers[i], b->family->lds_read[2].banks);
    fputs("<p>One access of each kind. A row is a group of lanes that LDS serves together, and a "
          "cell names the lanes that ask its banks for different words. More than one is a "
          "conflict.\n<p>",
          out);
    write_accesses(out, a);
}

/* Reads the CSV whose columns are gfx, cus, family, preshuffled, m, n, k, us, library, split_k and
 * kernel, as filtered from the tuning tables of ROCm/aiter; or the times and plans that
 * bench/cuda/plans.py writes. */
#include "bench/planner/table.h"

#include <ckjit/problem.h>
#include <errno.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { GFX, CUS, FAMILY, PRESHUFFLED, M, N, K, US, LIBRARY, SPLIT_K, KERNEL, COLUMNS };

/* Where each library's names hold the tile; the first that matches counts. CK's put the number of
 * threads before it. */
#define SIDES "([0-9]+)x([0-9]+)"
static const char *const patterns[] = {"_[0-9]+x" SIDES "x[0-9]+_", "_t?" SIDES "x[0-9]+_",
                                       "_" SIDES "[E_]"};

static void find_tile(const regex_t *forms, const char *kernel, measurement *row)
{
    regmatch_t found[3];
    for (size_t i = 0; i < COUNT_OF(patterns) && !row->tile_m; i++) {
        if (regexec(&forms[i], kernel, COUNT_OF(found), found, 0) == 0) {
            row->tile_m = (int)strtol(kernel + found[1].rm_so, NULL, 10);
            row->tile_n = (int)strtol(kernel + found[2].rm_so, NULL, 10);
        }
    }
}

/* The table does not say which 8-bit type was used. All take the same time. */
static ckj_status describe(char *const *cells, measurement *row, ckj_error *error)
{
    const bool halves = strcmp(cells[FAMILY], "bf16") == 0;
    const bool blocks = strcmp(cells[FAMILY], "8bit_blockscale") == 0;
    if (!halves && !blocks && strcmp(cells[FAMILY], "8bit_rowcol") != 0)
        return tool_fail(error, CKJ_INVALID, "unknown family '%s'", cells[FAMILY]);
    const bool fnuz = ckj_target_mma_for(row->target, CKJ_E4M3FNUZ, CKJ_E4M3FNUZ, 16, 128);
    const ckj_type input = halves ? CKJ_BF16 : fnuz ? CKJ_E4M3FNUZ : CKJ_E4M3;
    row->desc = (ckj_gemm_desc){
        .m = strtol(cells[M], NULL, 10),
        .n = strtol(cells[N], NULL, 10),
        .k = strtol(cells[K], NULL, 10),
        .a = {.type = input},
        .b = {.type = input, .order = CKJ_COL_MAJOR},
        .c = {.type = CKJ_BF16},
        .align = 16,
        .scale = halves   ? CKJ_SCALE_NONE
                 : blocks ? CKJ_SCALE_BLOCK
                          : CKJ_SCALE_ROWCOL,
        .preshuffle = cells[PRESHUFFLED][0] == '1' ? CKJ_LANE_ORDERED : CKJ_PLAIN,
    };
    snprintf(row->family, sizeof row->family, "%s", cells[FAMILY]);
    return CKJ_OK;
}

/* A hash of the pair picks half of them. */
static bool is_held_out(const ckj_gemm_desc *desc)
{
    return ((uint64_t)desc->n << 32 | (uint64_t)desc->k) * UINT64_C(0x9E3779B97F4A7C15) >> 63;
}

static ckj_status read_row(char *line, const regex_t *forms, measurement *row, ckj_error *error)
{
    char *cells[COLUMNS];
    for (int i = 0; i < COLUMNS; i++)
        cells[i] = strsep(&line, ",");
    if (!cells[KERNEL])
        return tool_fail(error, CKJ_INVALID, "expected %d columns", COLUMNS);
    *row = (measurement){.units = (int)strtol(cells[CUS], NULL, 10),
                         .microseconds = strtod(cells[US], NULL)};
    TRY(ckj_target_find(cells[GFX], &row->target, error));
    TRY(describe(cells, row, error));
    if (row->units < 1 || row->desc.m < 1 || row->desc.n < 1 || !(row->microseconds > 0))
        return tool_fail(error, CKJ_INVALID, "cus, m, n and us must be numbers above 0");
    find_tile(forms, cells[KERNEL], row);
    row->held_out = is_held_out(&row->desc);
    return CKJ_OK;
}

static ckj_status read_timed_plan(const char *line, measurement *row, ckj_error *error)
{
    char *problem = NULL;
    ckj_gemm_case *parsed = NULL;
    const double microseconds = strtod(line, &problem);
    TRY(ckj_gemm_parse(problem, &parsed, error));
    *row = (measurement){.desc = parsed->desc, .microseconds = microseconds};
    ckj_free(parsed);
    const ckj_gemm_desc *desc = &row->desc;
    if (!(microseconds > 0) || desc->m < 1 || desc->epilogue || desc->a_formula || desc->b_formula)
        return tool_fail(error, CKJ_INVALID, "expected a time, a constant m and no formulas");
    return ckj_target_find("sm_90", &row->target, error);
}

static ckj_status read_rows(FILE *file, const regex_t *forms, table *t, ckj_error *error)
{
    char line[4096];
    for (size_t number = 1; fgets(line, sizeof line, file); number++) {
        if (number == 1 || !line[strspn(line, " \t\r\n")])
            continue;
        measurement *rows = reallocarray(t->rows, t->count + 1, sizeof *rows);
        if (!rows)
            return tool_fail(error, CKJ_NO_MEMORY, "out of memory");
        t->rows = rows;
        ckj_error cause;
        measurement *row = &rows[t->count++];
        if ((strstr(line, "gemm m=") ? read_timed_plan(line, row, &cause)
                                     : read_row(line, forms, row, &cause)) != CKJ_OK)
            return tool_fail(error, cause.status, "line %zu: %s", number, cause.message);
    }
    return t->count ? CKJ_OK : tool_fail(error, CKJ_INVALID, "the table has no rows");
}

ckj_status table_read(const char *path, table *t, ckj_error *error)
{
    *t = (table){0};
    FILE *file = fopen(path, "r");
    if (!file)
        return tool_fail(error, CKJ_IO_FAILED, "cannot read %s: %s", path, strerror(errno));
    regex_t forms[COUNT_OF(patterns)];
    size_t made = 0;
    while (made < COUNT_OF(forms) && regcomp(&forms[made], patterns[made], REG_EXTENDED) == 0)
        made++;
    const ckj_status status = made == COUNT_OF(forms)
                                  ? read_rows(file, forms, t, error)
                                  : tool_fail(error, CKJ_NO_MEMORY, "out of memory");
    while (made)
        regfree(&forms[--made]);
    fclose(file);
    return status;
}

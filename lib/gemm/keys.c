#include "lib/gemm/keys.h"
#include "lib/formula/formula.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define AT(type) ((type *)((char *)draft + key->offset))
#define EXPECTED(what) ckj_fail(error, CKJ_INVALID, "%s=%.40s: expected %s", key->name, value, what)

typedef struct ckj_choice choice;

int ckj_item_length(const char *list)
{
    int length = (int)strcspn(list, ",");
    while (length && isspace((unsigned char)list[length - 1]))
        length--;
    return length;
}

bool ckj_item_is(const char *list, const char *name)
{
    return (size_t)ckj_item_length(list) == strlen(name) && !strncasecmp(list, name, strlen(name));
}

const char *ckj_next_item(const char *list)
{
    const char *comma = strchr(list, ',');
    return comma ? comma + 1 + strspn(comma + 1, CKJ_SPACES) : NULL;
}

/* Reads decimal digits, and gives what follows; NULL if there are none, or they pass `limit`. */
static const char *read_digits(const char *text, int64_t limit, int64_t *number)
{
    char *end = NULL;
    *number = strtoll(text, &end, 10);
    return isdigit((unsigned char)*text) && *number < limit ? end : NULL;
}

/* ---- Sizes, leading dimensions and strides: `detail` is the position in ckj_fields ---- */

static ckj_status read_field(const ckj_text_key *key, const char *value, ckj_draft *draft,
                             ckj_error *error)
{
    const ckj_field *field = &ckj_fields[key->detail];
    int64_t *number = &CKJ_ARGS_FIELD(&draft->head.args, field);
    const char *end = read_digits(value, INT64_MAX, number);
    if (!end || *end)
        return EXPECTED("a whole number, not negative, of at most 63 bits");
    return ckj_field_check(field, *number, error);
}

static void write_field(const ckj_text_key *key, const ckj_draft *draft, FILE *out)
{
    const int64_t number = CKJ_ARGS_FIELD(&draft->head.args, &ckj_fields[key->detail]);
    if (number >= 0)
        fprintf(out, " %s=%" PRId64, key->name, number);
}

/* ---- Counts, such as 4 or 128x128x64: `detail` is how many. Of several, _ leaves one open ---- */

static ckj_status read_counts_from(int min_count, const ckj_text_key *key, const char *value,
                                   ckj_draft *draft, ckj_error *error)
{
    const char *form = key->detail == 1   ? "a count"
                       : key->detail == 2 ? "two counts, as in 2x2"
                                          : "three counts, as in 128x128x64";
    const char *at = value;
    for (int i = 0; i < key->detail; i++, at++) {
        int64_t count = 0;
        const bool is_open = *at == '_' && key->detail > 1;
        at = is_open ? at + 1 : read_digits(at, INT32_MAX, &count);
        if (!at || tolower((unsigned char)*at) != (i + 1 < key->detail ? 'x' : 0))
            return EXPECTED(form);
        if (count < min_count && !is_open)
            return EXPECTED("no count of 0; leave the key out for the planner's choice");
        AT(int32_t)[i] = (int32_t)count;
    }
    return CKJ_OK;
}

static ckj_status read_counts(const ckj_text_key *key, const char *value, ckj_draft *draft,
                              ckj_error *error)
{
    return read_counts_from(0, key, value, draft, error);
}

static ckj_status read_plan_counts(const ckj_text_key *key, const char *value, ckj_draft *draft,
                                   ckj_error *error)
{
    return read_counts_from(!draft->allows_zero_counts, key, value, draft, error);
}

static void write_counts(const ckj_text_key *key, const ckj_draft *draft, FILE *out)
{
    static const int32_t zeros[3];
    if (memcmp(AT(int32_t), zeros, key->detail * sizeof zeros[0]) == 0)
        return;
    fprintf(out, " %s", key->name);
    for (int i = 0; i < key->detail; i++)
        fprintf(out, AT(int32_t)[i] ? "%c%d" : "%c_", i ? 'x' : '=', AT(int32_t)[i]);
}

/* ---- One of a few names: `detail` is the value that need not be written ---- */

static ckj_status choose(const ckj_text_key *key, const char *item, int *chosen, ckj_error *error)
{
    char names[128] = "";
    for (const choice *c = key->choices; c->name; c++) {
        if (ckj_item_is(item, c->name)) {
            *chosen = c->value;
            return CKJ_OK;
        }
        const size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", used ? ", " : "", c->name);
    }
    return ckj_fail(error, CKJ_INVALID, "%s: '%.*s' is none of %s", key->name,
                    (int)min64(ckj_item_length(item), 40), item, names);
}

static const char *name_of(const choice *choices, int value)
{
    while (choices->name && choices->value != value)
        choices++;
    return choices->name;
}

static ckj_status read_choice(const ckj_text_key *key, const char *value, ckj_draft *draft,
                              ckj_error *error)
{
    return ckj_next_item(value) ? EXPECTED("one value") : choose(key, value, AT(int), error);
}

static void write_choice(const ckj_text_key *key, const ckj_draft *draft, FILE *out)
{
    if (*AT(int) && *AT(int) != key->detail)
        fprintf(out, " %s=%s", key->name, name_of(key->choices, *AT(int)));
}

/* ---- Flags: `detail` is the bit ---- */

static ckj_status read_flag(const ckj_text_key *key, const char *value, ckj_draft *draft,
                            ckj_error *error)
{
    if (strcmp(value, "0") != 0 && strcmp(value, "1") != 0)
        return EXPECTED("0 or 1");
    draft->head.desc.flags |= *value == '1' ? key->detail : 0;
    return CKJ_OK;
}

static void write_flag(const ckj_text_key *key, const ckj_draft *draft, FILE *out)
{
    if (draft->head.desc.flags & key->detail)
        fprintf(out, " %s=1", key->name);
}

/* ---- TYPE[:CHOICE], for a matrix, whose default order is `detail`, and for D tensors ---- */

static ckj_status read_typed(const ckj_text_key *key, const char *item, ckj_type *type, int *chosen,
                             ckj_error *error)
{
    const size_t length = (size_t)min64((int64_t)strcspn(item, ":"), ckj_item_length(item));
    *type = ckj_type_find(item, length);
    if (!*type)
        return ckj_fail(error, CKJ_INVALID,
                        "%s: unknown type '%.*s'; the types are f16, bf16, f32, f64, i8, i32, "
                        "e4m3, e5m2, e4m3fnuz, e5m2fnuz, e2m1 and u4",
                        key->name, (int)min64((int64_t)length, 40), item);
    return item[length] == ':' ? choose(key, item + length + 1, chosen, error) : CKJ_OK;
}

static ckj_status read_matrix(const ckj_text_key *key, const char *value, ckj_draft *draft,
                              ckj_error *error)
{
    if (ckj_next_item(value))
        return EXPECTED("one type");
    return read_typed(key, value, &AT(ckj_matrix)->type, (int *)&AT(ckj_matrix)->order, error);
}

static void write_matrix(const ckj_text_key *key, const ckj_draft *draft, FILE *out)
{
    const ckj_matrix *matrix = AT(ckj_matrix);
    if (matrix->type != CKJ_F16 || (int)matrix->order != key->detail)
        fprintf(out, " %s=%s:%s", key->name, ckj_type_name(matrix->type),
                name_of(key->choices, (int)matrix->order));
}

static ckj_status read_d(const ckj_text_key *key, const char *value, ckj_draft *draft,
                         ckj_error *error)
{
    int count = 0;
    for (const char *item = value; item; item = ckj_next_item(item), count++) {
        if (count == CKJ_MAX_D)
            return ckj_fail(error, CKJ_INVALID, "d lists more than %d tensors", CKJ_MAX_D);
        CKJ_TRY(read_typed(key, item, &draft->d[count].type, (int *)&draft->d[count].shape, error));
    }
    if (draft->has_steps)
        return ckj_fail(error, CKJ_INVALID, "d goes with an epilogue formula, not with steps");
    draft->head.desc.d_count = count;
    return CKJ_OK;
}

static void write_d(const ckj_text_key *key, const ckj_draft *draft, FILE *out)
{
    for (int i = 0; i < draft->head.desc.d_count; i++)
        fprintf(out, "%s%s:%s", i ? "," : " d=", ckj_type_name(draft->d[i].type),
                name_of(key->choices, (int)draft->d[i].shape));
}

/* ---- Alpha and beta, such as 2 or 0.5-1i: `detail` is the default ---- */

static bool is_imaginary_unit(const char *text)
{
    return *text && strchr("ijIJ", *text) && !text[1];
}

static ckj_status read_scalar(const ckj_text_key *key, const char *value, ckj_draft *draft,
                              ckj_error *error)
{
    ckj_scalar *scalar = AT(ckj_scalar);
    const char *first_end = NULL, *second_end = NULL;
    const double first = ckj_read_number(value, &first_end);
    const double second = ckj_read_number(first_end, &second_end);
    const bool imaginary = is_imaginary_unit(first_end);
    const bool both = strspn(first_end, "+-") && is_imaginary_unit(second_end);
    if (first_end == value || (*first_end && !imaginary && !both))
        return EXPECTED("a number, such as 0.5 or 1-2i");
    scalar->re = imaginary ? 0 : first;
    scalar->im = imaginary ? first : second;
    return CKJ_OK;
}

static void write_scalar(const ckj_text_key *key, const ckj_draft *draft, FILE *out)
{
    const ckj_scalar *scalar = AT(ckj_scalar);
    if (scalar->re == key->detail && scalar->im == 0)
        return;
    fprintf(out, " %s=", key->name);
    ckj_write_number(out, scalar->re);
    if (scalar->im != 0) {
        fputs(scalar->im > 0 ? "+" : "", out);
        ckj_write_number(out, scalar->im);
        fputc('i', out);
    }
}

/* ---- Formulas. The epilogue, which has a `detail`, may be steps: those hold no digit ---- */

static ckj_status read_formula(const ckj_text_key *key, const char *value, ckj_draft *draft,
                               ckj_error *error)
{
    if (strcasecmp(value, "none") == 0)
        return CKJ_OK;
    if (key->detail && !strpbrk(value, "0123456789("))
        return ckj_read_steps(value, draft, error);
    ckj_error cause;
    if (ckj_formula_parse(value, AT(ckj_formula), &cause) != CKJ_OK)
        return ckj_fail(error, cause.status, "%s: %s", key->name, cause.message);
    return CKJ_OK;
}

static void write_formula(const ckj_text_key *key, const ckj_draft *draft, FILE *out)
{
    const ckj_formula *formula = AT(ckj_formula);
    if (!formula->count)
        return;
    const bool looks_like_steps = formula->terms[formula->count - 1].kind == CKJ_TERM_NUMBER;
    fprintf(out, " %s=%s", key->name, looks_like_steps ? "(" : "");
    ckj_formula_write(out, formula);
    fputs(looks_like_steps ? ")" : "", out);
}

/* ---- The list of what is dynamic ---- */

static bool mark_dynamic(const char *item, ckj_gemm_desc *desc)
{
    for (const ckj_field *field = ckj_fields; field < ckj_fields + CKJ_FIELD_COUNT; field++) {
        if (ckj_item_is(item, field->name)) {
            CKJ_DESC_FIELD(desc, field) = CKJ_DYNAMIC;
            return true;
        }
    }
    ckj_scalar *scalar = ckj_item_is(item, "alpha")  ? &desc->alpha
                         : ckj_item_is(item, "beta") ? &desc->beta
                                                     : NULL;
    if (scalar)
        scalar->kind = CKJ_SCALAR_DYNAMIC;
    return scalar != NULL;
}

static ckj_status read_dynamic(const ckj_text_key *key, const char *value, ckj_draft *draft,
                               ckj_error *error)
{
    for (const char *item = value; item; item = ckj_next_item(item))
        if (!mark_dynamic(item, &draft->head.desc))
            return EXPECTED("some of m, n, k, batch, lda, ldb, ldc, stride_a, stride_b, stride_c, "
                            "alpha and beta");
    return CKJ_OK;
}

static void write_dynamic(const ckj_text_key *key, const ckj_draft *draft, FILE *out)
{
    const ckj_gemm_desc *desc = &draft->head.desc;
    const char *names[CKJ_FIELD_COUNT + 2];
    int count = 0;
    for (const ckj_field *field = ckj_fields; field < ckj_fields + CKJ_FIELD_COUNT; field++)
        if (CKJ_DESC_FIELD(desc, field) == CKJ_DYNAMIC)
            names[count++] = field->name;
    if (desc->alpha.kind == CKJ_SCALAR_DYNAMIC)
        names[count++] = "alpha";
    if (desc->beta.kind == CKJ_SCALAR_DYNAMIC)
        names[count++] = "beta";
    if (count)
        fprintf(out, " %s", key->name);
    for (int i = 0; i < count; i++)
        fprintf(out, "%c%s", i ? ',' : '=', names[i]);
}

/* ---- The pipeline's name, which only the generator can judge ---- */

static ckj_status read_pipeline(const ckj_text_key *key, const char *value, ckj_draft *draft,
                                ckj_error *error)
{
    ckj_plan *plan = &draft->head.desc.plan;
    if (strlen(value) >= sizeof plan->pipeline)
        return EXPECTED("the name of a pipeline");
    for (size_t i = 0; value[i]; i++)
        plan->pipeline[i] = (char)tolower((unsigned char)value[i]);
    return CKJ_OK;
}

static void write_pipeline(const ckj_text_key *key, const ckj_draft *draft, FILE *out)
{
    if (*draft->head.desc.plan.pipeline)
        fprintf(out, " %s=%s", key->name, draft->head.desc.plan.pipeline);
}

/* ---- The table ---- */

static const ckj_key_kind field_kind = {read_field, write_field, CKJ_ONE_WORD};
static const ckj_key_kind counts = {read_counts, write_counts, CKJ_ONE_WORD};
static const ckj_key_kind plan_counts = {read_plan_counts, write_counts, CKJ_ONE_WORD};
static const ckj_key_kind one_of = {read_choice, write_choice, CKJ_ONE_WORD};
static const ckj_key_kind flag = {read_flag, write_flag, CKJ_ONE_WORD};
static const ckj_key_kind matrix_kind = {read_matrix, write_matrix, CKJ_ONE_WORD};
static const ckj_key_kind d_list = {read_d, write_d, CKJ_COMMA_LIST};
static const ckj_key_kind scalar_kind = {read_scalar, write_scalar, CKJ_ONE_WORD};
static const ckj_key_kind formula_kind = {read_formula, write_formula, CKJ_FREE_TEXT};
static const ckj_key_kind dynamic = {read_dynamic, write_dynamic, CKJ_COMMA_LIST};
static const ckj_key_kind pipeline = {read_pipeline, write_pipeline, CKJ_ONE_WORD};

static const choice orders[] = {{"row", CKJ_ROW_MAJOR}, {"col", CKJ_COL_MAJOR}, {0}};
static const choice storages[] = {{"planar", CKJ_PLANAR}, {"interleaved", CKJ_INTERLEAVED}, {0}};
static const choice scales[] = {{"none", CKJ_SCALE_NONE},
                                {"tensor", CKJ_SCALE_TENSOR},
                                {"value", CKJ_SCALE_VALUE},
                                {"rowcol", CKJ_SCALE_ROWCOL},
                                {"block", CKJ_SCALE_BLOCK},
                                {"mx", CKJ_SCALE_MX},
                                {0}};
static const choice shuffles[] = {{"0", CKJ_PLAIN},
                                  {"1", CKJ_LANE_ORDERED},
                                  {"lane", CKJ_LANE_ORDERED},
                                  {"tile", CKJ_TILE_MAJOR},
                                  {0}};
static const choice shapes[] = {
    {"mn", CKJ_LIKE_C}, {"n", CKJ_PER_COLUMN}, {"m", CKJ_PER_ROW}, {"1", CKJ_PER_TENSOR}, {0}};
static const choice stores[] = {{"set", CKJ_SET},
                                {"add", CKJ_ACCUMULATE},
                                {"atomic_add", CKJ_ATOMIC_ADD},
                                {"atomic_max", CKJ_ATOMIC_MAX},
                                {0}};
static const choice orderings[] = {{"pinned", CKJ_PINNED}, {"groups", CKJ_GROUPS}, {0}};
static const choice layouts[] = {
    {"swizzled", CKJ_SWIZZLED}, {"padded", CKJ_PADDED}, {"linear", CKJ_LINEAR}, {0}};

#define IN_DESC(member) .offset = offsetof(ckj_draft, head.desc.member)

const ckj_text_key ckj_text_keys[] = {
    {"m", &field_kind, .detail = 0},
    {"n", &field_kind, .detail = 1},
    {"k", &field_kind, .detail = 2},
    {"batch", &field_kind, .detail = 3},
    {"a", &matrix_kind, IN_DESC(a), CKJ_ROW_MAJOR, orders},
    {"b", &matrix_kind, IN_DESC(b), CKJ_COL_MAJOR, orders},
    {"c", &matrix_kind, IN_DESC(c), CKJ_ROW_MAJOR, orders},
    {"lda", &field_kind, .detail = 4},
    {"ldb", &field_kind, .detail = 5},
    {"ldc", &field_kind, .detail = 6},
    {"stride_a", &field_kind, .detail = 7},
    {"stride_b", &field_kind, .detail = 8},
    {"stride_c", &field_kind, .detail = 9},
    {"alpha", &scalar_kind, IN_DESC(alpha), .detail = 1},
    {"beta", &scalar_kind, IN_DESC(beta), .detail = 0},
    {"dynamic", &dynamic, .detail = 0},
    {"align", &counts, IN_DESC(align), .detail = 1},
    {"groups", &counts, IN_DESC(groups), .detail = 1},
    {"complex", &one_of, IN_DESC(complex_storage), CKJ_PLANAR, storages},
    {"conj_a", &flag, .detail = CKJ_CONJUGATE_A},
    {"conj_b", &flag, .detail = CKJ_CONJUGATE_B},
    {"scale", &one_of, IN_DESC(scale), .choices = scales},
    {"group", &counts, IN_DESC(group), .detail = 1},
    {"zeros", &flag, .detail = CKJ_ZERO_POINTS},
    {"per_batch", &flag, .detail = CKJ_PER_BATCH},
    {"preshuffle", &one_of, IN_DESC(preshuffle), .choices = shuffles},
    {"k_block", &counts, IN_DESC(k_block), .detail = 1},
    {"a_formula", &formula_kind, .offset = offsetof(ckj_draft, formulas[0])},
    {"b_formula", &formula_kind, .offset = offsetof(ckj_draft, formulas[1])},
    {"epilogue", &formula_kind, .offset = offsetof(ckj_draft, formulas[2]), .detail = 1},
    {"d", &d_list, .choices = shapes},
    {"store", &one_of, IN_DESC(store), .choices = stores},
    {"atomic_split", &flag, .detail = CKJ_ATOMIC_SPLIT},
    {"batch_invariant", &flag, .detail = CKJ_BATCH_INVARIANT},
    {"flush_subnormals", &flag, .detail = CKJ_FLUSH_SUBNORMALS},
    {"no_workspace", &flag, .detail = CKJ_NO_WORKSPACE},
    {"tile", &plan_counts, IN_DESC(plan.tile_m), .detail = 3},
    {"waves", &plan_counts, IN_DESC(plan.waves_m), .detail = 2},
    {"mma", &plan_counts, IN_DESC(plan.mma), .detail = 1},
    {"pipeline", &pipeline, .detail = 0},
    {"stages", &plan_counts, IN_DESC(plan.stages), .detail = 1},
    {"split_k", &plan_counts, IN_DESC(plan.split_k), .detail = 1},
    {"spare", &counts, IN_DESC(plan.spare), .detail = 1},
    {"ordering", &one_of, IN_DESC(plan.ordering), .choices = orderings},
    {"lds", &one_of, IN_DESC(plan.lds), .choices = layouts},
    {0},
};

ckj_draft ckj_draft_empty(void)
{
    ckj_draft draft = {.head.desc = {
                           .a = {.type = CKJ_F16},
                           .b = {.type = CKJ_F16, .order = CKJ_COL_MAJOR},
                           .c = {.type = CKJ_F16},
                           .alpha = {.re = 1, .kind = CKJ_SCALAR_EXACT},
                           .beta = {.kind = CKJ_SCALAR_EXACT},
                       }};
    for (const ckj_field *field = ckj_fields; field < ckj_fields + CKJ_FIELD_COUNT; field++)
        CKJ_ARGS_FIELD(&draft.head.args, field) = CKJ_NOT_GIVEN;
    return draft;
}

/* Reads a problem's text: first its words into a draft, then the draft into a checked case. */
#include "lib/gemm/keys.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The key that `word` sets, or NULL. */
static const ckj_text_key *key_of(const char *word)
{
    for (const ckj_text_key *key = ckj_text_keys; key->name; key++) {
        const size_t length = strlen(key->name);
        if (strncasecmp(word, key->name, length) == 0 && word[length] == '=')
            return key;
    }
    return NULL;
}

/* Ends the word at `at` with a NUL, and gives the next. Free text runs up to the next key, and a
 * list may have spaces around its commas. */
static char *cut_word(char *at, const ckj_text_key *key)
{
    const int syntax = key ? key->kind->syntax : CKJ_ONE_WORD;
    for (;;) {
        char *end = at + strcspn(at, CKJ_SPACES);
        at = end + strspn(end, CKJ_SPACES);
        const bool continues =
            syntax == CKJ_FREE_TEXT || (syntax == CKJ_COMMA_LIST && (end[-1] == ',' || *at == ','));
        if (!continues || !*at || key_of(at)) {
            *end = 0;
            return at;
        }
    }
}

static ckj_status read_settings(char *word, ckj_draft *draft, ckj_error *error)
{
    uint64_t seen = 0;
    for (char *next = NULL; *word; word = next) {
        const ckj_text_key *key = key_of(word);
        next = cut_word(word, key);
        if (!key && !strchr(word, '='))
            return ckj_fail(error, CKJ_INVALID, "expected key=value, not '%.40s'", word);
        if (!key)
            return ckj_fail(error, CKJ_INVALID, "unknown key '%.*s'",
                            (int)min64(strchr(word, '=') - word, 40), word);
        const uint64_t bit = UINT64_C(1) << (key - ckj_text_keys);
        const char *value = word + strlen(key->name) + 1;
        if (seen & bit || !*value)
            return ckj_fail(error, CKJ_INVALID, "%s %s", key->name,
                            *value ? "is given twice" : "has no value");
        seen |= bit;
        CKJ_TRY(key->kind->read(key, value, draft, error));
    }
    return CKJ_OK;
}

static ckj_status read_words(char *text, ckj_draft *draft, ckj_error *error)
{
    char *operator_name = text + strspn(text, CKJ_SPACES);
    char *settings = cut_word(operator_name, NULL);
    const bool is_complex = strcasecmp(operator_name, "cgemm") == 0;
    if (!is_complex && strcasecmp(operator_name, "gemm") != 0)
        return ckj_fail(error, CKJ_INVALID, "a problem starts with gemm or cgemm, not '%.40s'",
                        operator_name);
    CKJ_TRY(read_settings(settings, draft, error));
    ckj_complex *storage = &draft->head.desc.complex_storage;
    if (*storage && !is_complex)
        return ckj_fail(error, CKJ_INVALID, "the key complex needs cgemm");
    if (is_complex && !*storage)
        *storage = CKJ_PLANAR;
    return CKJ_OK;
}

/* Moves the numbers that are not dynamic into the description. */
static ckj_status fix_constants(ckj_gemm_case *parsed, ckj_error *error)
{
    ckj_gemm_desc *desc = &parsed->desc;
    if (parsed->args.batch == CKJ_NOT_GIVEN)
        parsed->args.batch = 1;
    if (parsed->args.batch == 0 && desc->batch != CKJ_DYNAMIC)
        return ckj_fail(error, CKJ_INVALID, "batch must be at least 1, unless it is dynamic");
    for (const ckj_field *field = ckj_fields; field < ckj_fields + CKJ_FIELD_COUNT; field++) {
        const int64_t value = CKJ_ARGS_FIELD(&parsed->args, field);
        int64_t *fixed = &CKJ_DESC_FIELD(desc, field);
        if (*fixed != CKJ_DYNAMIC && value != CKJ_NOT_GIVEN)
            *fixed = field->kind == CKJ_FIELD_STRIDE && value == 0 ? CKJ_BROADCAST : value;
        else if (*fixed != CKJ_DYNAMIC && field->kind == CKJ_FIELD_SIZE)
            return ckj_fail(error, CKJ_INVALID, "%s is required", field->name);
    }
    if (desc->preshuffle && desc->b.stride > 0)
        desc->b.stride = 0; /* the text's is that of plain B */
    return CKJ_OK;
}

/* Fills in the arguments that the text leaves out, and checks that they make a legal launch. */
static ckj_status complete_args(ckj_gemm_case *parsed, ckj_error *error)
{
    ckj_gemm_args *args = &parsed->args;
    ckj_gemm_desc launch = parsed->desc;
    launch.preshuffle = CKJ_PLAIN;
    for (const ckj_field *field = ckj_fields; field < ckj_fields + CKJ_FIELD_COUNT; field++)
        CKJ_DESC_FIELD(&launch, field) = CKJ_ARGS_FIELD(args, field);
    CKJ_TRY(ckj_layout_resolve(&launch, error));
    for (const ckj_field *field = ckj_fields; field < ckj_fields + CKJ_FIELD_COUNT; field++)
        CKJ_ARGS_FIELD(args, field) = CKJ_DESC_FIELD(&launch, field);
    args->alpha = launch.alpha.re;
    args->alpha_im = launch.alpha.im;
    args->beta = launch.beta.re;
    args->beta_im = launch.beta.im;
    return CKJ_OK;
}

static ckj_status read_case(char *text, bool allows_zero_counts, ckj_draft *draft, ckj_error *error)
{
    *draft = ckj_draft_empty();
    draft->allows_zero_counts = allows_zero_counts;
    CKJ_TRY(read_words(text, draft, error));
    CKJ_TRY(fix_constants(&draft->head, error));
    ckj_gemm_desc *desc = &draft->head.desc;
    desc->a_formula = draft->formulas[0].count ? &draft->formulas[0] : NULL;
    desc->b_formula = draft->formulas[1].count ? &draft->formulas[1] : NULL;
    desc->epilogue = draft->formulas[2].count ? &draft->formulas[2] : NULL;
    desc->d = draft->d;
    ckj_problem problem;
    CKJ_TRY(ckj_problem_from_desc(desc, &problem, error));
    memcpy(draft->d, problem.d, sizeof draft->d);
    return complete_args(&draft->head, error);
}

static ckj_status parse_problem(const char *text, bool allows_zero_counts, ckj_gemm_case **parsed,
                                ckj_error *error)
{
    if (!text || !parsed)
        return ckj_fail(error, CKJ_INVALID, "the text or the place for the result is NULL");
    *parsed = NULL;
    if (strnlen(text, CKJ_MAX_PROBLEM_BYTES + 1) > CKJ_MAX_PROBLEM_BYTES)
        return ckj_fail(error, CKJ_INVALID, "a problem's text may have at most %d bytes",
                        CKJ_MAX_PROBLEM_BYTES);
    char *words = strdup(text);
    ckj_draft *draft = malloc(sizeof *draft);
    const ckj_status status = words && draft ? read_case(words, allows_zero_counts, draft, error)
                                             : ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
    free(words);
    if (status == CKJ_OK)
        *parsed = &draft->head;
    else
        free(draft);
    return status;
}

ckj_status ckj_gemm_parse(const char *text, ckj_gemm_case **parsed, ckj_error *error)
{
    return parse_problem(text, false, parsed, error);
}

ckj_status ckj_parse_tuned_problem(const char *text, ckj_gemm_case **parsed, ckj_error *error)
{
    return parse_problem(text, true, parsed, error);
}

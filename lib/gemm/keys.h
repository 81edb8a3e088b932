/* The keys of a problem's text. Each kind of key has one function that reads it and one that writes
 * it, side by side, so that the two cannot drift apart. */
#ifndef CKJ_GEMM_KEYS_H
#define CKJ_GEMM_KEYS_H

#include "lib/gemm/layout.h"

#include <ckjit/problem.h>
#include <stdio.h>

#define CKJ_SPACES " \t\r\n\v\f"

/* A problem as its text has it. In `args`, a number that the text leaves out is CKJ_NOT_GIVEN. */
typedef struct {
    ckj_gemm_case head;
    ckj_formula formulas[3]; /* A's, B's and the epilogue */
    ckj_d_tensor d[CKJ_MAX_D];
    bool has_steps;          /* the epilogue came as steps, which bring their own d tensors */
    bool allows_zero_counts; /* in the plan, where they leave the choice to the planner */
} ckj_draft;

/* ckj_gemm_parse for an entry of a tuning file, whose version 1 allows zero counts. */
ckj_status ckj_parse_tuned_problem(const char *text, ckj_gemm_case **parsed, ckj_error *error);

enum { CKJ_NOT_GIVEN = CKJ_PACKED };

typedef struct ckj_text_key ckj_text_key;

typedef struct {
    ckj_status (*read)(const ckj_text_key *key, const char *value, ckj_draft *draft,
                       ckj_error *error);
    /* Writes " name=value", unless that is the default. */
    void (*write)(const ckj_text_key *key, const ckj_draft *draft, FILE *out);
    enum { CKJ_ONE_WORD, CKJ_COMMA_LIST, CKJ_FREE_TEXT } syntax;
} ckj_key_kind;

struct ckj_text_key {
    const char *name;
    const ckj_key_kind *kind;
    size_t offset; /* in a ckj_draft */
    int detail;    /* what the kind makes of it */
    const struct ckj_choice {
        const char *name;
        int value;
    } *choices;
};

/* In the order in which they are written; the last has no name. */
extern const ckj_text_key ckj_text_keys[];

/* A draft with the text's defaults. */
ckj_draft ckj_draft_empty(void);

/* Reads an epilogue that is written as steps, such as "bias,gelu". */
ckj_status ckj_read_steps(const char *steps, ckj_draft *draft, ckj_error *error);

/* Lists such as "m,lda": the length of the first item, whether it is `name` in any letter case, and
 * the rest of the list, or NULL. */
int ckj_item_length(const char *list);
bool ckj_item_is(const char *list, const char *name);
const char *ckj_next_item(const char *list);

#endif

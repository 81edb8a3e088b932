/* ck-jit-run's command line, once read. */
#ifndef CKJ_RUN_COMMAND_H
#define CKJ_RUN_COMMAND_H

#include "tools/run/trial.h"

typedef struct {
    const char *tensor, *path;
    bool is_input;
} tensor_file;

typedef struct {
    ckj_options context;
    operand_options operands;
    trial_options trial;

    tensor_file files[2 * TENSOR_COUNT];
    size_t file_count;

    const char *list; /* many problems: those of a file, or `sweep` random ones */
    int64_t sweep;
    int features;
    bool print_only;

    bool tunes;
    int candidates; /* 0 for the default */

    char *const *words; /* or one problem */
    int word_count;
} command;

/* Exits on bad usage. */
void command_read(int argc, char **argv, command *c);

#endif

/* Reads and writes tuning files. Every release must open the files of every earlier one, so an
 * entry is matched by what its problem means, never by its text, and members that this release does
 * not know are ignored and kept. */
#include "lib/plan/tuning.h"
#include "ir/float_mode.h"
#include "lib/gemm/keys.h"
#include "lib/generator/generate.h"
#include "lib/runtime/runtime.h"

#include <ckjit/plan.h>
#include <ckjit/problem.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <jansson.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define FORMAT "ck-jit tuning"
enum { VERSION = 1, MAX_FILE_BYTES = 16 << 20 };

struct ckj_tuning {
    size_t count;
    ckj_tuned entries[];
};

/* ---- Entries ---- */

static void forget_packing(ckj_matrix *matrix, int64_t rows, int64_t columns)
{
    if (matrix->ld == (matrix->order == CKJ_ROW_MAJOR ? columns : rows))
        matrix->ld = CKJ_PACKED;
    matrix->stride = 0;
}

/* Leaves out m and what may follow from it. */
static ckj_key family_of(const ckj_problem *problem)
{
    ckj_problem family = *problem;
    ckj_gemm_desc *desc = &family.desc;
    forget_packing(&desc->a, desc->m, desc->k);
    forget_packing(&desc->c, desc->m, desc->n);
    desc->m = desc->align = 0;
    family.is_large = false;
    return ckj_key_of(&family, sizeof family);
}

static ckj_status read_problem(const ckj_target *target, const char *text, ckj_tuned *tuned,
                               ckj_error *error)
{
    ckj_gemm_case *parsed = NULL;
    ckj_problem problem;
    CKJ_TRY(ckj_parse_tuned_problem(text, &parsed, error));
    *tuned = (ckj_tuned){.m = parsed->args.m, .plan = parsed->desc.plan};
    const ckj_status status = ckj_problem_from_desc(&parsed->desc, &problem, error);
    free(parsed);
    CKJ_TRY(status);
    if (tuned->m < 1 || !tuned->plan.tile_m || !tuned->plan.tile_n || !tuned->plan.tile_k)
        return ckj_fail(error, CKJ_INVALID, "a tuned problem needs a tile, and an m above 0");
    ckj_realign(&problem, target);
    tuned->family = family_of(&problem);
    return CKJ_OK;
}

static int units_of(const ckj_context *context)
{
    return context->units ? context->units : context->target->units;
}

/* Release 0.1.0 recorded some GPUs under the name of an earlier target. */
static bool is_same_gpu(const ckj_target *recorded, const ckj_target *target)
{
    static const struct {
        const char *recorded, *target;
    } renames[] = {{"sm_80", "sm_86"}, {"sm_80", "sm_89"}, {"sm_90", "sm_120"}};
    bool is_same = recorded == target;
    for (size_t i = 0; i < COUNT_OF(renames); i++)
        is_same |= strcmp(recorded->name, renames[i].recorded) == 0 &&
                   strcmp(target->name, renames[i].target) == 0;
    return is_same;
}

/* Whether they differ by one inserted, deleted or replaced character, or by a swap of two. */
static bool is_one_edit_apart(const char *x, const char *y)
{
    while (*x && tolower((unsigned char)*x) == *y)
        x++, y++;
    if (!*x || !*y)
        return strlen(x) + strlen(y) <= 1;
    return strcasecmp(x + 1, y) == 0 || strcasecmp(x, y + 1) == 0 ||
           strcasecmp(x + 1, y + 1) == 0 ||
           (x[0] == y[1] && x[1] == y[0] && strcasecmp(x + 2, y + 2) == 0);
}

/* A file may be shared with a later release that knows more targets. So an unknown target is an
 * error only where the entry seems to be meant for this GPU. */
static ckj_status check_unknown_target(const ckj_context *context, const char *name, int64_t units,
                                       ckj_error *error)
{
    char plain_name[32];
    snprintf(plain_name, sizeof plain_name, "%.*s", (int)strcspn(name, ":"), name);
    const bool is_well_formed = fnmatch("gfx[0-9]*", plain_name, FNM_CASEFOLD) == 0 ||
                                fnmatch("sm_[0-9]*", plain_name, FNM_CASEFOLD) == 0;
    if (units == units_of(context) &&
        (!is_well_formed || is_one_edit_apart(plain_name, context->target->name)))
        return ckj_fail(error, CKJ_INVALID, "unknown target '%s'; this context's target is %s",
                        plain_name, context->target->name);
    ckj_log(context, "not using the plan that was tuned for the unknown target '%s'", plain_name);
    return CKJ_OK;
}

/* An entry for another chip has an m of 0, and its problem is not read. */
static ckj_status read_entry(const ckj_context *context, json_t *entry, ckj_tuned *tuned,
                             ckj_error *error)
{
    const char *target = NULL, *problem = NULL;
    json_int_t units = 0;
    json_error_t fault;
    if (json_unpack_ex(entry, &fault, 0, "{s:s, s:I, s:s}", "target", &target, "compute_units",
                       &units, "problem", &problem))
        return ckj_fail(error, CKJ_INVALID, "%s", fault.text);
    const ckj_target *found = NULL;
    tuned->m = 0;
    if (ckj_target_find(target, &found, NULL) != CKJ_OK)
        return check_unknown_target(context, target, units, error);
    if (!is_same_gpu(found, context->target) || units != units_of(context))
        return CKJ_OK;
    return read_problem(context->target, problem, tuned, error);
}

static int compare_problems(const ckj_tuned *x, const ckj_tuned *y)
{
    const int order = memcmp(&x->family, &y->family, sizeof x->family);
    return order ? order : (x->m > y->m) - (x->m < y->m);
}

static int compare_entries(const void *left, const void *right)
{
    const ckj_tuned *x = left, *y = right;
    const int order = compare_problems(x, y);
    return order ? order : (x->position > y->position) - (x->position < y->position);
}

/* Of two entries for one problem, the later counts. */
static void sort_entries(ckj_tuning *tuning)
{
    ckj_tuned *entries = tuning->entries;
    qsort(entries, tuning->count, sizeof *entries, compare_entries);
    size_t kept = 0;
    for (size_t i = 0; i < tuning->count; i++)
        if (i + 1 == tuning->count || compare_problems(&entries[i], &entries[i + 1]))
            entries[kept++] = entries[i];
    tuning->count = kept;
}

static ckj_status read_entries(const ckj_context *context, const char *path, const json_t *root,
                               ckj_tuning **result, ckj_error *error)
{
    const json_t *entries = json_object_get(root, "entries");
    ckj_tuning *tuning = calloc(1, sizeof *tuning + json_array_size(entries) * sizeof(ckj_tuned));
    if (!tuning)
        return ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
    for (size_t i = 0; i < json_array_size(entries); i++) {
        ckj_tuned *tuned = &tuning->entries[tuning->count];
        ckj_error cause;
        if (read_entry(context, json_array_get(entries, i), tuned, &cause) != CKJ_OK) {
            free(tuning);
            return ckj_fail(error, cause.status, "tuning file %s, entry %zu: %s", path, i + 1,
                            cause.message);
        }
        tuned->position = i;
        tuning->count += tuned->m > 0;
    }
    sort_entries(tuning);
    *result = tuning;
    return CKJ_OK;
}

ckj_tuned_list ckj_tuning_find(const ckj_tuning *tuning, const ckj_problem *problem)
{
    if (!tuning)
        return (ckj_tuned_list){0};
    const ckj_key family = family_of(problem);
    const ckj_tuned *first = tuning->entries, *const last = first + tuning->count;
    while (first < last && !ckj_key_equal(first->family, family))
        first++;
    const ckj_tuned *end = first;
    while (end < last && ckj_key_equal(end->family, family))
        end++;
    return (ckj_tuned_list){first, end};
}

/* ---- Reading ---- */

static ckj_status io_failure(const char *verb, const char *path, ckj_error *error)
{
    return ckj_fail(error, CKJ_IO_FAILED, "cannot %s the tuning file %s: %s", verb, path,
                    strerror(errno));
}

static ckj_status check_header(const char *path, const json_t *root, ckj_error *error)
{
    const char *format = json_string_value(json_object_get(root, "format"));
    const json_int_t version = json_integer_value(json_object_get(root, "version"));
    if (!format || strcasecmp(format, FORMAT) != 0)
        return ckj_fail(error, CKJ_INVALID,
                        "%s is not a tuning file: its \"format\" is not \"" FORMAT "\"", path);
    if (version > VERSION)
        return ckj_fail(error, CKJ_INVALID,
                        "tuning file %s has version %lld, which needs a later release of ck-jit",
                        path, version);
    if (version < 1 || !json_is_array(json_object_get(root, "entries")))
        return ckj_fail(error, CKJ_INVALID,
                        "tuning file %s needs a \"version\" from 1 up and a list of \"entries\"",
                        path);
    return CKJ_OK;
}

/* `text` ends with a zero byte. A file with nothing in it has no entries. */
static ckj_status parse(const char *path, const char *text, size_t size, json_t **root,
                        ckj_error *error)
{
    if (strncmp(text, "\xFF\xFE", 2) == 0 || strncmp(text, "\xFE\xFF", 2) == 0)
        return ckj_fail(error, CKJ_INVALID, "tuning file %s is UTF-16, and must be UTF-8", path);
    const size_t mark = strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    json_error_t fault = {0};
    if (mark + strspn(text + mark, " \t\r\n") == size)
        *root = json_pack("{s:s, s:i, s:[]}", "format", FORMAT, "version", VERSION, "entries");
    else
        *root = json_loadb(text + mark, size - mark, JSON_REJECT_DUPLICATES, &fault);
    if (!*root && (!fault.text[0] || json_error_code(&fault) == json_error_out_of_memory))
        return ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
    if (!*root)
        return ckj_fail(error, CKJ_INVALID, "tuning file %s, line %d: %s", path, fault.line,
                        fault.text);
    return check_header(path, *root, error);
}

/* The caller releases `root`, even on failure. */
static ckj_status load(const char *path, int file, json_t **root, ckj_error *error)
{
    struct stat facts;
    if (fstat(file, &facts) != 0)
        return io_failure("read", path, error);
    if (!S_ISREG(facts.st_mode) || facts.st_size > MAX_FILE_BYTES)
        return ckj_fail(error, CKJ_INVALID, "tuning file %s must be a plain file of at most %d MiB",
                        path, MAX_FILE_BYTES >> 20);
    char *text = calloc(facts.st_size + 1, 1);
    if (!text)
        return ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
    const ssize_t size = read(file, text, facts.st_size);
    const ckj_status status =
        size < 0 ? io_failure("read", path, error) : parse(path, text, size, root, error);
    free(text);
    return status;
}

ckj_status ckj_tuning_read(const ckj_context *context, const char *path, ckj_tuning **tuning,
                           ckj_error *error)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return io_failure("open", path, error);
    json_t *root = NULL;
    ckj_status status = load(path, file, &root, error);
    close(file);
    if (status == CKJ_OK)
        status = read_entries(context, path, root, tuning, error);
    json_decref(root);
    return status;
}

/* ---- Writing ---- */

/* A writer replaces the file that it has locked, so one that waited must check that it still holds
 * the file at `path`. Gives -1 on failure. */
static int open_locked(const char *path, struct stat *held)
{
    for (;;) {
        struct stat named;
        const int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
        if (file < 0)
            return -1;
        const bool locked = flock(file, LOCK_EX) == 0 && fstat(file, held) == 0;
        if (locked && stat(path, &named) == 0 && named.st_ino == held->st_ino)
            return file;
        const int cause = errno;
        close(file);
        errno = cause;
        if (!locked && cause != EINTR)
            return -1;
    }
}

/* Writes beside the file itself, should `path` be a link to it, and renames. */
static ckj_status save(const char *path, mode_t mode, const json_t *root, ckj_error *error)
{
    const size_t style = JSON_INDENT(2) | JSON_REAL_PRECISION(6);
    if (json_dumpb(root, NULL, 0, style) >= MAX_FILE_BYTES)
        return ckj_fail(error, CKJ_INVALID, "tuning file %s is full: it may hold %d MiB", path,
                        MAX_FILE_BYTES >> 20);
    char real[PATH_MAX], draft[PATH_MAX + sizeof ".XXXXXX"];
    if (!realpath(path, real))
        return io_failure("find", path, error);
    snprintf(draft, sizeof draft, "%s.XXXXXX", real);
    const int file = mkostemp(draft, O_CLOEXEC);
    if (file < 0)
        return io_failure("write", path, error);
    char *text = json_dumps(root, style);
    const bool saved = text && dprintf(file, "%s\n", text) > 0 && fchmod(file, mode & 0777) == 0 &&
                       fsync(file) == 0 && rename(draft, real) == 0;
    const ckj_status status = saved ? CKJ_OK : io_failure("write", path, error);
    if (!saved)
        unlink(draft);
    close(file);
    free(text);
    return status;
}

/* Puts `entry` in place of the one for the same problem, or else last. */
static ckj_status merge(const ckj_context *context, const ckj_tuning *held, json_t *entry,
                        json_t *entries, ckj_error *error)
{
    ckj_tuned added;
    CKJ_TRY(read_entry(context, entry, &added, error));
    const ckj_tuned *same = held->entries, *const end = same + held->count;
    while (same < end && compare_problems(same, &added))
        same++;
    if (same < end ? json_array_set(entries, same->position, entry)
                   : json_array_append(entries, entry))
        return ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
    return CKJ_OK;
}

static ckj_status update(const ckj_context *context, const char *path, json_t *entry,
                         ckj_error *error)
{
    struct stat facts;
    const int file = open_locked(path, &facts);
    if (file < 0)
        return io_failure("open", path, error);
    json_t *root = NULL;
    ckj_tuning *held = NULL;
    ckj_status status = load(path, file, &root, error);
    if (status == CKJ_OK)
        status = read_entries(context, path, root, &held, error);
    if (status == CKJ_OK && entry)
        status = merge(context, held, entry, json_object_get(root, "entries"), error);
    if (status == CKJ_OK)
        status = save(path, facts.st_mode, root, error);
    free(held);
    json_decref(root);
    close(file);
    return status;
}

/* The problem's text has a constant m, and leaves out the values of what else is dynamic. */
static ckj_status make_entry(const ckj_context *context, ckj_gemm_desc desc, double microseconds,
                             json_t **entry, ckj_error *error)
{
    if (!(microseconds > 0) || !isfinite(microseconds))
        return ckj_fail(error, CKJ_INVALID, "a tuned plan's time must be above 0");
    char *text = NULL;
    CKJ_TRY(ckj_gemm_print(&desc, NULL, &text, error));
    *entry = json_pack("{s:s, s:i, s:s, s:f}", "target", context->target->name, "compute_units",
                       units_of(context), "problem", text, "microseconds", microseconds);
    free(text);
    return *entry ? CKJ_OK : ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
}

ckj_status ckj_tuning_record(ckj_context *context, const char *path, const ckj_gemm_desc *desc,
                             int64_t m, const ckj_plan *plan, double microseconds, ckj_error *error)
{
    CKJ_USE_DEFAULT_FLOAT_MODE();
    if (!context || !path || (desc && !plan))
        return ckj_fail(error, CKJ_INVALID, "a pointer that the call needs is NULL");
    if (context->device_kind != CKJ_DEVICE_HIP && context->device_kind != CKJ_DEVICE_CUDA)
        return ckj_fail(error, CKJ_UNAVAILABLE,
                        "tuning needs a GPU: the host device's times are not a GPU's");
    json_t *entry = NULL;
    if (desc) {
        ckj_gemm_desc tuned = *desc;
        tuned.m = desc->m == CKJ_DYNAMIC ? m : desc->m;
        tuned.plan = *plan;
        CKJ_TRY(make_entry(context, tuned, microseconds, &entry, error));
    }
    const ckj_status status = update(context, path, entry, error);
    json_decref(entry);
    return status;
}

/* Lines, types and operands of LLVM IR. */
#include "passes/llvm/emit.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

static void write_field(FILE *out, char field, va_list *args)
{
    if (field == 'v' || field == 'n') {
        const ll x = va_arg(*args, ll);
        if (field == 'v') {
            fputs_unlocked(x.type, out);
            fputc_unlocked(' ', out);
        }
        fputs_unlocked(x.name, out);
    } else if (field == 's') {
        fputs_unlocked(va_arg(*args, const char *), out);
    } else {
        fprintf(out, "%" PRId64, field == 'l' ? va_arg(*args, int64_t) : va_arg(*args, int));
    }
}

static void write_formatted(FILE *out, const char *format, va_list *args)
{
    for (; *format; format++) {
        if (*format == '$')
            write_field(out, *++format, args);
        else
            fputc_unlocked(*format, out);
    }
}

static void put(FILE *out, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    write_formatted(out, format, &args);
    va_end(args);
}

/* There are thousands of these, and printf would take a third of the emitter's time. */
static const char *next_name(emitter *e)
{
    enum { ROOM = 16 };
    char *name = CKJ_NEW(e->builder, char, ROOM) + ROOM - 1;
    for (int rest = ++e->names; rest; rest /= 10)
        *--name = (char)('0' + rest % 10);
    *--name = '.';
    *--name = '%';
    return name;
}

/* Starts an instruction, which has a result unless the type is NULL. */
static ll begin(emitter *e, FILE *out, const char *type)
{
    const ll result = {type ? type : "void", type ? next_name(e) : ""};
    put(out, type ? "  $n = " : "  ", result);
    return result;
}

void ll_line(emitter *e, const char *format, ...)
{
    FILE *out = e->scopes[e->level].text.out;
    va_list args;
    va_start(args, format);
    write_formatted(out, format, &args);
    va_end(args);
    fputc_unlocked('\n', out);
}

ll ll_define(emitter *e, const char *type, const char *format, ...)
{
    FILE *out = e->scopes[e->level].text.out;
    const ll result = begin(e, out, type);
    va_list args;
    va_start(args, format);
    write_formatted(out, format, &args);
    va_end(args);
    fputc_unlocked('\n', out);
    return result;
}

static void declare(emitter *e, const char *type, const char *name, const ll *args, int count)
{
    for (int i = e->declared_count - 1; i >= 0; i--)
        if (strcmp(e->declared[i], name) == 0)
            return;
    if (e->declared_count == LL_MAX_DECLARATIONS) {
        ckj_refuse(e->builder, "the kernel uses more than %d intrinsics", LL_MAX_DECLARATIONS);
        return;
    }
    e->declared[e->declared_count++] = name;
    put(e->declarations.out, "declare $s @llvm.$s(", type, name);
    for (int i = 0; i < count; i++)
        put(e->declarations.out, i ? ", $s" : "$s", args[i].type);
    put(e->declarations.out, ")\n");
}

ll ll_call_with(emitter *e, const char *type, const char *name, const ll *args, int count,
                const char *suffix)
{
    FILE *out = e->scopes[e->level].text.out;
    const ll result = begin(e, out, type);
    declare(e, result.type, name, args, count);
    put(out, "call $s @llvm.$s(", result.type, name);
    for (int i = 0; i < count; i++)
        put(out, i ? ", $v" : "$v", args[i]);
    put(out, ")$s\n", suffix);
    return result;
}

ll ll_integer(emitter *e, const char *type, int64_t value)
{
    return (ll){type, value ? ckj_format(e->builder, "%" PRId64, value) : "0"};
}

ll ll_i32(emitter *e, int64_t value)
{
    return ll_integer(e, "i32", (int32_t)value);
}

ll ll_cast(emitter *e, ll x, const char *type)
{
    if (strcmp(x.type, type) == 0)
        return x;
    const char *how = strcmp(x.type, "i8") == 0 ? "zext"
                      : strcmp(type, "i8") == 0 ? "trunc"
                                                : "bitcast";
    ll *known = ll_remember(e, e->scopes[e->level].label, x.name, type, x.type);
    return *known = known->name ? *known : ll_define(e, type, "$s $v to $s", how, x, type);
}

static bool is_llvm_float(ckj_type type)
{
    return type == CKJ_F16 || type == CKJ_F32 || type == CKJ_F64;
}

const char *ll_type(emitter *e, ckj_type type, int count)
{
    static const char *const floats[] = {
        [CKJ_F16] = "half", [CKJ_F32] = "float", [CKJ_F64] = "double"};
    const char **name = &e->types[type][log2_of(count)];
    if (!*name && count > 1)
        *name = ckj_format(e->builder, "<%d x %s>", count, ll_type(e, type, 1));
    else if (!*name)
        *name = is_llvm_float(type) ? floats[type]
                                    : ckj_format(e->builder, "i%d", ckj_types[type].bits);
    return *name;
}

const char *ll_held_type(emitter *e, ckj_type type, int count)
{
    const int bits = ckj_types[type].bits;
    if (bits * count == 8 && type != CKJ_BOOL)
        return "i32";
    const bool packed = type != CKJ_BOOL && bits < 32 && bits * count >= 32;
    return packed ? ll_type(e, CKJ_I32, bits * count / 32) : ll_type(e, type, count);
}

const char *ll_suffix(emitter *e, ckj_type type, int count)
{
    const char kind = is_llvm_float(type) ? 'f' : 'i';
    return count > 1 ? ckj_format(e->builder, "v%d%c%d", count, kind, ckj_types[type].bits)
                     : ckj_format(e->builder, "%c%d", kind, ckj_types[type].bits);
}

static ll *element_memo(emitter *e, ll x, int index)
{
    return ll_remember(e, e->scopes[e->level].label, x.name, x.type, &e->places[index]);
}

ll ll_element(emitter *e, ll x, ckj_type type, int count, int index)
{
    if (count == 1)
        return x;
    ll *known = element_memo(e, x, index);
    return *known = known->name
                        ? *known
                        : ll_define(e, ll_type(e, type, 1), "extractelement $v, i32 $d", x, index);
}

/* Its keys come in another order than an element's, since constants of all types share a name. */
ll ll_run(emitter *e, ll x, ckj_type type, int first, int count)
{
    const char *run_type = ll_type(e, type, count);
    ll *known = ll_remember(e, e->scopes[e->level].label, x.name, &e->places[first], run_type);
    if (known->name)
        return *known;
    FILE *out = e->scopes[e->level].text.out;
    *known = begin(e, out, run_type);
    put(out, "shufflevector $v, $s poison, <$d x i32> <", x, x.type, count);
    for (int i = 0; i < count; i++)
        put(out, i + 1 < count ? "i32 $d, " : "i32 $d>\n", first + i);
    return *known;
}

ll ll_vector(emitter *e, const ll *elements, ckj_type type, int count)
{
    if (count == 1)
        return elements[0];
    ll vector = {ll_type(e, type, count), "poison"};
    for (int i = 0; i < count; i++)
        vector = ll_define(e, vector.type, "insertelement $v, $v, i32 $d", vector, elements[i], i);
    for (int i = 0; i < count; i++)
        *element_memo(e, vector, i) = elements[i];
    return vector;
}

ll *ll_remember(emitter *e, const void *a, const void *b, const void *c, const void *d)
{
    ll_memo wanted = {.keys = {a, b, c, d}};
    const uintptr_t hash = (uintptr_t)a + 3 * (uintptr_t)b + 5 * (uintptr_t)c + 7 * (uintptr_t)d;
    const ll_memo **bucket = &e->memos[hash / 16 % LL_REMEMBERED];
    const ll_memo *memo = wanted.next = *bucket;
    while (memo &&
           memcmp((const void *)memo->keys, (const void *)wanted.keys, sizeof wanted.keys) != 0)
        memo = memo->next;
    if (!memo)
        memo = *bucket = ckj_keep(e->builder, &wanted, sizeof wanted);
    return (ll *)&memo->value;
}

const char *ll_bfloat_type(emitter *e, int count)
{
    return count > 1 ? ckj_format(e->builder, "<%d x bfloat>", count) : "bfloat";
}

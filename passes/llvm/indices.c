/* Index expressions in LLVM IR. Each is computed once, at its first use, but in the outermost scope
 * that has its symbols: that is all the code motion that a kernel needs. */
#include "passes/llvm/emit.h"

#include <string.h>

/* The forms of an expression that have been computed so far. */
typedef struct {
    ll own, other_width, condition;
    int era;
} forms;

static forms *forms_of(emitter *e, ckj_index x)
{
    static const forms unwritten = {{"i32", "0"}, {"i64", "0"}, {"i1", "0"}, 0};
    if (ckj_failed(e->builder))
        return (forms *)&unwritten;
    const bool renewable =
        x->depends & CKJ_ON_LANE && (x->op != CKJ_X_SYMBOL || x == e->builder->lane);
    if (x->visit != e->visit || (renewable && ((forms *)x->memo.data)->era != e->era)) {
        x->visit = e->visit;
        x->memo.data = ckj_keep(e->builder, &(forms){.era = e->era}, sizeof(forms));
    }
    return x->memo.data;
}

static bool is_narrow(ckj_index x)
{
    return x->min >= INT32_MIN && x->max <= INT32_MAX;
}

const char *ll_index_type(ckj_index x)
{
    return is_narrow(x) ? "i32" : "i64";
}

static const char *common_type(ckj_index x)
{
    return is_narrow(x->operand[0]) && is_narrow(x->operand[1]) ? "i32" : "i64";
}

/* Converts `value`, which is x's, to an integer type. */
static ll resize(emitter *e, ckj_index x, ll value, const char *type)
{
    if (strcmp(value.type, type) == 0)
        return value;
    const char *how = strcmp(value.type, "i64") == 0 ? "trunc" : x->min >= 0 ? "zext" : "sext";
    return ll_define(e, type, "$s $v to $s", how, value, type);
}

static ll binary(emitter *e, const char *opcode, ll x, ll y)
{
    return ll_define(e, x.type, "$s $v, $n", opcode, x, y);
}

/* The last term goes onto the sum of those before it, which may then be shared or hoisted. */
static ll sum(emitter *e, ckj_index x)
{
    const char *type = ll_index_type(x);
    ckj_sum rest;
    ckj_sum_of(&rest, x);
    ckj_index last = ckj_const(e->builder, x->constant);
    if (x->constant == 0) {
        const ckj_addend term = rest.addends[--rest.count];
        if (rest.count == 0)
            return binary(e, "mul", ll_index_as(e, term.atom, type),
                          ll_index_as(e, ckj_const(e->builder, term.factor), type));
        last = ckj_muli(term.atom, term.factor);
    }
    rest.constant = 0;
    const ll first = ll_index_as(e, ckj_intern_sum(&rest), type);
    return binary(e, "add", first, ll_index_as(e, last, type));
}

/* The launch passes a multiplier and a shift for each divisor. */
static ll divide_by_multiplying(emitter *e, ll x, ckj_index divisor)
{
    int i = 0;
    while (i < e->divisor_count && e->divisors[i] != divisor)
        i++;
    if (e->builder->signature->param_count + 2 * (i + 1) > CKJ_MAX_PARAMS) {
        ckj_refuse(e->builder,
                   "the kernel's parameters, with two for each run-time divisor, are more than %d",
                   CKJ_MAX_PARAMS);
        return x;
    }
    e->divisors[i] = divisor;
    e->divisor_count += i == e->divisor_count;
    const ll wide = ll_define(e, "i64", "zext $v to i64", x);
    const ll multiplier = ll_define(e, "i64", "and i64 %multiplier.$d, 4294967295", i);
    const ll shifted =
        ll_define(e, "i64", "lshr $v, %shift.$d", binary(e, "mul", wide, multiplier), i);
    return ll_define(e, "i32", "trunc $v to i32", shifted);
}

/* LLVM 19 shifts a wave's 64 bits in the vector unit if it knows by how much. */
static ll shift_of(emitter *e, ckj_index x, const char *type, int places)
{
    if (strcmp(type, "i32") == 0 || x->depends & CKJ_ON_LANE)
        return ll_integer(e, type, places);
    return ll_define(e, type, "zext $v to i64", e->isa->uniform(e, ll_i32(e, places)));
}

/* A size that is being rounded up still fits 32 bits without a sign, and so stays scalar. */
static ll quotient(emitter *e, ckj_index x, ckj_index y)
{
    const bool fits = is_narrow(x) || (x->min >= 0 && x->max <= UINT32_MAX);
    const char *type = fits && is_narrow(y) ? "i32" : "i64";
    const ll left = ll_index_as(e, x, type);
    if (ckj_is_const(y) && is_pow2(y->constant))
        return binary(e, x->min >= 0 ? "lshr" : "ashr", left,
                      shift_of(e, x, type, log2_of(y->constant)));
    if (x->min >= 0 && is_narrow(x) && is_narrow(y) && y->depends == CKJ_ON_PARAM)
        return divide_by_multiplying(e, left, y);
    const ll right = ll_index_as(e, y, type);
    if (x->min >= 0)
        return binary(e, "udiv", left, right);
    /* For negative x, x / y = ~(~x / y). */
    const ll sign =
        binary(e, "ashr", left, ll_integer(e, type, strcmp(type, "i32") == 0 ? 31 : 63));
    return binary(e, "xor", binary(e, "udiv", binary(e, "xor", left, sign), right), sign);
}

static ll remainder_of(emitter *e, ckj_index x, ckj_index y, const char *type)
{
    const ll left = ll_index_as(e, x, type);
    if (ckj_is_const(y) && is_pow2(y->constant))
        return binary(e, "and", left, ll_integer(e, type, y->constant - 1));
    const ll whole = ll_index_as(e, ckj_intern(CKJ_X_DIV, x, y, NULL), type);
    return binary(e, "sub", left, binary(e, "mul", whole, ll_index_as(e, y, type)));
}

static ll special_register(emitter *e, const char *intrinsic, int64_t axis)
{
    const char *name = ckj_format(e->builder, "%s%c", intrinsic, (char)('x' + axis));
    return ll_call_with(e, "i32", name, NULL, 0, "");
}

static ll get_block_index(emitter *e, ckj_index x)
{
    const int axis = (int)x->constant;
    ll index = special_register(e, e->isa->block, axis);
    if (!ll_has_first_block(e, axis))
        return index;
    ll first = {"i64", ckj_format(e->builder, "%%first_block.%d", axis)};
    if (strcmp(ll_index_type(x), "i64") == 0)
        index = ll_define(e, "i64", "zext $v to i64", index);
    else
        first = ll_define(e, "i32", "trunc $v to i32", first);
    return binary(e, "add", index, first);
}

/* The symbols of loops and values are bound where they are defined. */
static ll symbol(emitter *e, ckj_index x)
{
    if (x->depends == CKJ_ON_PARAM)
        return (ll){
            "i64", ckj_format(e->builder, "%%%s", e->builder->signature->params[x->constant].name)};
    if (x->depends == CKJ_ON_BLOCK)
        return get_block_index(e, x);
    if (x == e->builder->lane && e->era)
        return e->isa->lane_anew(e);
    const int wave_size = e->builder->family->wave_size;
    const ll thread = special_register(e, e->isa->thread, 0);
    if (x == e->builder->lane)
        return binary(e, "and", thread, ll_i32(e, wave_size - 1));
    return e->isa->uniform(e, binary(e, "lshr", thread, ll_i32(e, log2_of(wave_size))));
}

static bool is_extreme(ckj_index x)
{
    return x->op == CKJ_X_MIN || x->op == CKJ_X_MAX;
}

/* LLVM would fuse a block's nested minima and maxima into an instruction that only the vector unit
 * has, and then loop over the lanes at each access whose resource depends on the result. */
static ll operand_of(emitter *e, ckj_index x, int which, const char *type)
{
    ckj_index inner = x->operand[which];
    const ll value = ll_index_as(e, inner, type);
    const bool fuses =
        is_extreme(x) && is_extreme(inner) && inner->level == x->level && strcmp(type, "i32") == 0;
    return fuses && !(x->depends & CKJ_ON_LANE) ? e->isa->uniform(e, value) : value;
}

static ll operation(emitter *e, ckj_index x)
{
    const bool wraps = x->op == CKJ_X_MUL || x->op == CKJ_X_XOR || x->op == CKJ_X_SELECT;
    const char *type = wraps ? ll_index_type(x) : common_type(x);
    const int first = x->op == CKJ_X_SELECT;
    const ll left = operand_of(e, x, first, type), right = operand_of(e, x, first + 1, type);
    if (x->op == CKJ_X_SELECT)
        return ll_define(e, type, "select $v, $v, $v", ll_condition(e, x->operand[0]), left, right);
    if (x->op == CKJ_X_LESS)
        return ll_define(e, "i1", "icmp slt $v, $n", left, right);
    if (wraps)
        return binary(e, x->op == CKJ_X_MUL ? "mul" : "xor", left, right);
    return LL_CALL(e, type,
                   ckj_format(e->builder, "s%s.%s", x->op == CKJ_X_MIN ? "min" : "max", type), left,
                   right);
}

static ll compute(emitter *e, ckj_index x)
{
    switch (x->op) {
    case CKJ_X_SYMBOL:
        return symbol(e, x);
    case CKJ_X_SUM:
        return sum(e, x);
    case CKJ_X_DIV:
        return quotient(e, x->operand[0], x->operand[1]);
    case CKJ_X_MOD:
        return remainder_of(e, x->operand[0], x->operand[1], common_type(x));
    case CKJ_X_LESS:
    case CKJ_X_AND:
        return ll_condition(e, x);
    default:
        return operation(e, x);
    }
}

ll ll_index_as(emitter *e, ckj_index x, const char *type)
{
    if (ckj_is_const(x))
        return strcmp(type, "i32") == 0 ? ll_i32(e, x->constant) : ll_integer(e, type, x->constant);
    forms *known = forms_of(e, x);
    const bool own = strcmp(type, ll_index_type(x)) == 0;
    ll *form = own ? &known->own : &known->other_width;
    if (!form->name) {
        const int level = e->level;
        e->level = x->level;
        *form = resize(e, x, own ? compute(e, x) : ll_index(e, x), type);
        e->level = level;
    }
    return *form;
}

ll ll_index(emitter *e, ckj_index x)
{
    return ll_index_as(e, x, ll_index_type(x));
}

ll ll_condition(emitter *e, ckj_index x)
{
    if (ckj_is_const(x))
        return (ll){"i1", x->constant ? "true" : "false"};
    forms *known = forms_of(e, x);
    if (known->condition.name)
        return known->condition;
    const int level = e->level;
    e->level = x->level;
    if (x->op == CKJ_X_AND) {
        const ll first = ll_condition(e, x->operand[0]);
        known->condition = binary(e, "and", first, ll_condition(e, x->operand[1]));
    } else {
        known->condition = x->op == CKJ_X_LESS
                               ? operation(e, x)
                               : ll_define(e, "i1", "icmp ne $v, 0", ll_index(e, x));
    }
    e->level = level;
    return known->condition;
}

void ll_bind(emitter *e, ckj_index symbol, ll value)
{
    value = resize(e, symbol, value, ll_index_type(symbol));
    forms *known = forms_of(e, symbol);
    if (!ckj_failed(e->builder))
        known->own = value;
}

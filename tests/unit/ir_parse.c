/* The parser refuses what is wrong, and says where and why. */
#include "tests/support/test.h"

#include <ckjit/inspect.h>
#include <stdio.h>
#include <stdlib.h>

#define HEADING "kernel k target gfx942 threads 64\n"

/* Ends on line 6. */
static const char preamble[] = HEADING "global a f32 align 16\n"
                                       "size n in [0, 64]\n"
                                       "lds tile f32 64\n"
                                       "%x:f32x1 = const 0x0\n"
                                       "%i:i64x1 = const 0x0\n";

typedef struct {
    const char *text, *message;
} fault;

static const fault whole_texts[] = {
    {"", "1:1: expected 'kernel', but the line ends"},
    {"\r\n// notes\r\n  define void", "3:3: expected 'kernel', not 'define'"},
    {"\xFF\xFEk", "1:1: the byte 0xff is not printable ASCII"},
    {"kernel k target gfx9 threads 64", "1:17: unknown target 'gfx9'"},
    {"kernel k target gfx942 threads 96", "1:32: ckj_threads: 96 is not a multiple"},
    {"kernel k target gfx942 threads 64 fast", "1:35: expected the end of the line, not 'fast'"},
    {"kernel k target sm_90 threads 32\nglobal a f32\n"
     "%x:f32x1 = load a[base 0, scalar 0, offset 0, immediate 0] resource 1",
     "3:69: a resource takes a split global address, and an AMD target"},
};

static const fault lines[] = {
    {"jump", "7:1: expected an instruction, not 'jump'"},
    {"global a f16", "the name 'a' is declared twice"},
    {"global b f17", "7:10: expected a type, not 'f17'"},
    {"size m in [5, 4]", "7:15: the greatest value must be from 5"},
    {"size m in [0, 99999999999999999999]", "7:15: the greatest value must be from 0"},
    {"lds big f32 64 at 65536", "7:19: an address must be from 0 to 65280"},
    {"blocks x lane", "may only depend on this kernel's parameters"},
    {"if block.x < 1 {", "7:4: there is no index named 'block.x'"},
    {"let $a = (lane + 1", "7:19: expected ')', but the line ends"},
    {"let $a = lane / n", "the divisor n may be below 1"},
    {"let $a = 1\nlet $a = 2", "8:5: the index $a is defined twice"},
    {"for $e1 from 0 to n {", "the name $e1 is kept for a let"},
    {"if n {", "n is not a condition"},
    {"}", "7:1: no loop or condition is open"},
    {"  for $k from 0 to n {\nbarrier", "7:3: this for has no closing brace"},
    {"if lane < 3 {\n  barrier\n}", "8:3: barrier: all lanes must reach it"},
    {"if 0 < n {\n%y:f32x1 = op neg %x\n}\n store set a[0], %y\nbarrier",
     "10:2: store: operand 0 is used outside"},
    {"for $k from 0 to n {\n}\nstore set a[$k], %x", "9:1: store: the index $k is used outside"},
    {"%y:f32x3 = const 0x0", "7:4: expected a type and a width"},
    {"%y:f32x1 = op add %x, %z", "7:23: there is no value named '%z'"},
    {"%y:f32x1 = op add %x", "add does not take 1 operands"},
    {"%y:f32x1 = op add %x, %i", "operand 0 is f32, and must be i64"},
    {"%y:f16x1 = op neg %x", "7:1: op gives f32x1, not f16x1"},
    {"%i:f32x1 = op neg %x", "the variable holds 1 of i64, not 1 of f32"},
    {"%y:f32x1 = barrier", "7:12: barrier gives no value"},
    {"op neg %x", "7:1: op needs a result"},
    {"%y:f64x1 = param n", "7:18: expected a scalar parameter, not 'n'"},
    {"%y:f32x2 = pick [0 1] %x", "element 1 lies outside the parts"},
    {"%y:f32x4 = multiply wmma f16 f16 %x, %x, %x", "gfx942 has no instruction wmma"},
    {"%y:f32x4 = multiply mfma.f32.16x16x4f32 f32 f32 %x, %x, %x", "takes 4 of f32 for C"},
    {"index_of $i in [0, 1] uniform %i", "only an i32 can be uniform"},
    {"%y:f32x8 = load a[0]", "one access moves at most 16 bytes, not 32"},
    {"%y:f32x2 = load tile[0] shared tr16", "7:32: expected a shared read that the target has"},
    {"%y:f32x1 = load tile[0] policy stream", "tile is not global"},
    {"%y:f32x1 = load a[0] resource 1", "a resource takes a split global address"},
    {"%y:f32x1 = load a[base 0, offset 0, immediate 0]", "7:27: expected 'scalar'"},
    {"store add a[0], %x", "written as a load, an addition and a store"},
    {"copy 4 a[0] to tile[lane * 4]", "no direct copy to LDS of 16 bytes"},
    {"copy 1 a[0] to tile[base 0, offset 0, immediate 0]", "both addresses must be split"},
    {"await a", "a is not in LDS"},
    {"wait matrix 0", "7:6: expected a unit, not 'matrix'"},
    {"@-1 barrier", "7:2: a time must be from 0"},
};

static void assert_refused(const char *text, size_t size, const char *message)
{
    ckj_builder *b = ckj_builder_parse(text, size, NULL);
    ckj_error error = {0};
    assert_fails(ckj_builder_status(b, &error), CKJ_INVALID, message);
    ckj_builder_destroy(b);
}

START_TEST(a_wrong_start_is_located)
{
    assert_refused(whole_texts[_i].text, strlen(whole_texts[_i].text), whole_texts[_i].message);
}
END_TEST

START_TEST(a_wrong_line_is_located)
{
    char text[512];
    const int size = snprintf(text, sizeof text, "%s%s\n", preamble, lines[_i].text);
    assert_refused(text, (size_t)size, lines[_i].message);
}
END_TEST

static void assert_repeats_refused(const char *start, const char *repeated, int times,
                                   const char *message)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fputs(start, out);
    for (int i = 0; i < times; i++)
        fputs(repeated, out);
    fclose(out);
    assert_refused(text, size, message);
    free(text);
}

START_TEST(limits_are_refusals)
{
    assert_repeats_refused(HEADING "let $a = ", "(", 100000, "brackets nest more than 64 deep");
    assert_repeats_refused(HEADING "let $a = lane", " ^ 5", 5000, "more than 1024 deep");
    assert_repeats_refused(HEADING, "if lane < 9 {\n", 100, "18:11: loops and conditions nest");
    assert_repeats_refused(HEADING, "fence\n", CKJ_MAX_INSTRUCTIONS + 1, "more than 200000");
    assert_repeats_refused(HEADING "size ", "n", 1000, "2:6: expected a name");

    char *zeros = calloc(1, CKJ_MAX_IR_BYTES + 1);
    assert_refused(zeros, CKJ_MAX_IR_BYTES + 1, "longer than 64 MiB");
    assert_refused(zeros, 1, "the byte 0x00");
    free(zeros);
    assert_refused(NULL, 5, "expected 'kernel'");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_wrong_start_is_located, 0, COUNT_OF(whole_texts));
    tcase_add_loop_test(tests, a_wrong_line_is_located, 0, COUNT_OF(lines));
    tcase_add_test(tests, limits_are_refusals);
}

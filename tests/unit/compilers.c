/* The real compilers behind the helper, and its linker. */
#include "lib/compiler/compilers.h"
#include "tests/support/runtime.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>

static ckj_error error;

static void expect_assembly(const char *target, ckj_compiler choice, const char *compiler,
                            const char *words)
{
    ckj_context *context = open_context(
        (ckj_options){.device = CKJ_DEVICE_NONE, .target = target, .compiler = choice});
    ckj_kernel *kernel;
    assert_ok(compile_fill(context, "fill", 0x1234, &kernel, &error));
    ckj_kernel_info info;
    ckj_kernel_inspect(kernel, &info);
    ck_assert_msg(strstr(info.compiler, compiler), "%s came from %s", target, info.compiler);
    char *text;
    assert_ok(ckj_kernel_disassemble(kernel, &text, &error));
    ck_assert_msg(strstr(text, words) && !strstr(text, ".long"), "%s", text);
    ckj_free(text);
    ckj_kernel_release(kernel);
    ckj_context_destroy(context);
}

static const ckj_target *target_named(const char *name)
{
    const ckj_target *target;
    assert_ok(ckj_target_find(name, &target, &error));
    return target;
}

START_TEST(llvm_alone_compiles_for_every_target)
{
    for (size_t i = 0; ckj_target_name(i); i++) {
        const bool ptx = target_named(ckj_target_name(i))->family->isa == CKJ_ISA_PTX;
        expect_assembly(ckj_target_name(i), CKJ_COMPILER_LLVM, "LLVM 22", ptx ? "4660" : "0x1234");
    }
}

START_TEST(comgr_alone_compiles_and_comes_first)
{
    setenv("CKJ_LLVM", "/absent", 1);
    expect_assembly("gfx1100", CKJ_COMPILER_COMGR, "comgr", "0x1234");
    unsetenv("CKJ_LLVM");
    expect_assembly("gfx942", CKJ_COMPILER_LLVM, "LLVM", "0x1234");
    expect_assembly("gfx942", CKJ_COMPILER_AUTO, "comgr", "0x1234");
}

START_TEST(llvm_takes_the_targets_that_comgr_does_not_know)
{
    use_mock_comgr();
    expect_assembly("gfx950", CKJ_COMPILER_AUTO, "LLVM", "s_endpgm");
    ckj_context *context = open_context((ckj_options){
        .device = CKJ_DEVICE_NONE, .target = "gfx950", .compiler = CKJ_COMPILER_COMGR});
    ckj_kernel *kernel;
    assert_fails(compile_fill(context, "fill", 0x1234, &kernel, &error), CKJ_UNAVAILABLE,
                 "comgr 3.0 does not know gfx950");
    ckj_context_destroy(context);
}

static const struct {
    const char *comgr_path, *target, *keys;
    const char *refusal; /* NULL if that comgr can compile it */
} comgr_cases[] = {
    {MOCK_COMGR_OF("2.7"), "gfx942", "",
     "comgr 2.7 is too old: this kernel for gfx942 needs LLVM 18"},
    {MOCK_COMGR_OF("2.8"), "gfx942", "", NULL},
    {MOCK_COMGR_OF("2.8"), "gfx1201", "", "needs LLVM 20 or later for its hazard waits"},
    {MOCK_COMGR_OF("3.0"), "gfx1201", "", "needs LLVM 20 or later for its hazard waits"},
    {MOCK_COMGR_OF("3.1"), "gfx1201", "", NULL},
    {MOCK_COMGR_OF("3.0"), "gfx942", "store=atomic_add", NULL},
    {MOCK_COMGR_OF("2.7"), "gfx942", "store=atomic_add",
     "needs LLVM 19 or later for 16-bit atomics"},
};

/* On success, `error` receives the compiler's name. */
static ckj_status compile_comgr_case(int index, ckj_compiler choice)
{
    char text[96];
    snprintf(text, sizeof text, "gemm m=64 n=64 k=64 align=16 %s", comgr_cases[index].keys);
    ckj_context *context = open_context((ckj_options){
        CKJ_DEVICE_NONE, .target = comgr_cases[index].target, .compiler = choice, .cache_dir = ""});
    ckj_gemm_case *problem = NULL;
    ckj_gemm *gemm = NULL;
    assert_ok(ckj_gemm_parse(text, &problem, &error));
    const ckj_status status = ckj_gemm_prepare(context, &problem->desc, &gemm, &error);
    if (status == CKJ_OK) {
        const ckj_gemm_part *parts;
        ckj_kernel_info info;
        ckj_gemm_parts(gemm, &parts);
        ckj_kernel_inspect(parts[0].kernel, &info);
        snprintf(error.message, sizeof error.message, "%s", info.compiler);
    }
    ckj_gemm_release(gemm);
    ckj_free(problem);
    ckj_context_destroy(context);
    return status;
}

START_TEST(llvm_takes_over_from_an_old_comgr_or_the_version_is_named)
{
    const char *refusal = comgr_cases[_i].refusal;
    setenv("CKJ_COMGR", comgr_cases[_i].comgr_path, 1);
    assert_fails(compile_comgr_case(_i, CKJ_COMPILER_AUTO), CKJ_OK, refusal ? "LLVM 22" : "comgr");
    setenv("CKJ_LLVM", "/absent", 1);
    if (refusal)
        assert_fails(compile_comgr_case(_i, CKJ_COMPILER_AUTO), CKJ_UNAVAILABLE, refusal);
}

START_TEST(the_ir_avoids_what_llvm_18_cannot_read)
{
    ckj_context *context = open_context((ckj_options){CKJ_DEVICE_NONE, .cache_dir = ""});
    ckj_gemm_case *problem = NULL;
    ckj_gemm *gemm = NULL;
    assert_ok(ckj_gemm_parse("gemm m=512 n=512 k=512 b=u4 epilogue=bias,gelu", &problem, &error));
    assert_ok(ckj_gemm_prepare(context, &problem->desc, &gemm, &error));
    const ckj_gemm_part *parts;
    ckj_kernel_info info;
    ckj_gemm_parts(gemm, &parts);
    ckj_kernel_inspect(parts[0].kernel, &info);
    ck_assert_ptr_nonnull(strstr(info.llvm_ir, "@llvm.amdgcn.readfirstlane("));
    ck_assert_ptr_null(strstr(info.llvm_ir, "readfirstlane.i32"));
    ckj_gemm_release(gemm);
    ckj_free(problem);
    ckj_context_destroy(context);
}

START_TEST(chips_that_libraries_leave_out_get_a_kernel)
{
    static const char *const chips[] = {"gfx1030", "gfx1036", "gfx1103", "gfx942:sramecc+:xnack-"};
    const ckj_gemm_desc desc = {.m = 64,
                                .n = 64,
                                .k = 64,
                                .a.type = CKJ_F16,
                                .b.type = CKJ_F16,
                                .c.type = CKJ_F16,
                                .align = 16};
    mock_state *mock = use_mock_driver();
    mock->chips[0] = chips[_i];
    ckj_context *context = open_context((ckj_options){.device = CKJ_DEVICE_HIP});
    ckj_gemm *gemm;
    assert_ok(ckj_gemm_prepare(context, &desc, &gemm, &error));
    ck_assert_int_ge(mock->modules, 1);
    ckj_gemm_release(gemm);
    ckj_context_destroy(context);
}

START_TEST(a_made_up_chip_gets_the_list_of_targets)
{
    ckj_context *context;
    assert_fails(ckj_context_create(&(ckj_options){.target = "gfx4711"}, &context, &error),
                 CKJ_INVALID, "gfx4711");
    for (size_t i = 0; ckj_target_name(i); i++)
        ck_assert_ptr_nonnull(strstr(error.message, ckj_target_name(i)));
}

#define KERNEL(body)                                                                          \
    "target triple = \"amdgcn-amd-amdhsa\"\n"                                                 \
    "@table = internal addrspace(4) constant [3 x i32] [i32 11, i32 22, i32 33]\n"            \
    "declare <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16.v8f32.v16f16(<16 x half>, <16 x " \
    "half>, <8 x float>)\n"                                                                   \
    "define amdgpu_kernel void @k(ptr addrspace(1) %out, i64 %i) {\n" body "\nret void\n}\n"

static ckj_status compile_text(ckj_compiler choice, const char *text, ckj_compiled *compiled)
{
    ckj_compilers *compilers =
        ckj_compilers_create(target_named("gfx942"), &(ckj_options){.compiler = choice});
    const ckj_status status = ckj_compile(compilers, (ckj_bytes){(char *)text, strlen(text)},
                                          &(ckj_signature){}, compiled, &error);
    ckj_compilers_destroy(compilers);
    return status;
}

START_TEST(a_fatal_error_in_llvm_comes_back_as_a_message)
{
    static const char lacking[] =
        KERNEL("%x = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16.v8f32.v16f16(<16 x half> "
               "zeroinitializer, <16 x half> zeroinitializer, <8 x float> zeroinitializer)\n"
               "store <8 x float> %x, ptr addrspace(1) %out");
    ckj_compiled compiled;
    assert_fails(compile_text(_i, lacking, &compiled), CKJ_COMPILE_FAILED, "Cannot select");
    assert_fails(compile_text(_i, KERNEL("nonsense"), &compiled), CKJ_COMPILE_FAILED,
                 "expected instruction");
}

/* Addresses equal offsets. The loader finds the code through the kernel's descriptor, and the code
 * finds the table from s_getpc_b64 and the two additions after it. */
START_TEST(the_linker_resolves_the_entry_point_and_constants)
{
    static const char lookup[] = KERNEL("%p = getelementptr i32, ptr addrspace(4) @table, i64 %i\n"
                                        "%x = load i32, ptr addrspace(4) %p\n"
                                        "store i32 %x, ptr addrspace(1) %out");
    enum { RODATA = 5, TEXT = 6, ENTRY_OFFSET = 2 };
    const uint32_t get_pc = 0xBE801C00, any_register = 0x007F0000;
    ckj_compiled compiled = {0};
    assert_ok(compile_text(_i, lookup, &compiled));
    const char *file = compiled.output.data;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(file + ((const Elf64_Ehdr *)file)->e_shoff);
    const char *descriptor = file + sections[RODATA].sh_addr;
    const uint32_t *code =
        (const uint32_t *)(descriptor + ((const int64_t *)descriptor)[ENTRY_OFFSET]);
    ck_assert_ptr_eq(code, file + sections[TEXT].sh_addr);

    while ((*code++ & ~any_register) != get_pc)
        ck_assert((const char *)code < file + compiled.output.size);
    const int32_t *table =
        (const int32_t *)((const char *)code + (int64_t)((uint64_t)code[3] << 32 | code[1]));
    ck_assert(table[0] == 11 && table[1] == 22 && table[2] == 33);
    free(compiled.output.data);
}

static bool has_comgr(void)
{
    ckj_compilers *compilers = NULL;
    const ckj_target *target;
    if (ckj_target_find("gfx942", &target, NULL) == CKJ_OK)
        compilers = ckj_compilers_create(target, &(ckj_options){.compiler = CKJ_COMPILER_COMGR});
    const bool found = compilers && ckj_compilers_maker(compilers, 0);
    ckj_compilers_destroy(compilers);
    return found;
}

void add_tests(TCase *tests)
{
    const int first = has_comgr() ? CKJ_COMPILER_COMGR : CKJ_COMPILER_LLVM,
              end = CKJ_COMPILER_LLVM + 1;
    tcase_add_test(tests, llvm_alone_compiles_for_every_target);
    if (has_comgr())
        tcase_add_test(tests, comgr_alone_compiles_and_comes_first);
    tcase_add_test(tests, llvm_takes_the_targets_that_comgr_does_not_know);
    tcase_add_loop_test(tests, llvm_takes_over_from_an_old_comgr_or_the_version_is_named, 0,
                        COUNT_OF(comgr_cases));
    tcase_add_test(tests, the_ir_avoids_what_llvm_18_cannot_read);
    tcase_add_loop_test(tests, chips_that_libraries_leave_out_get_a_kernel, 0, 4);
    tcase_add_test(tests, a_made_up_chip_gets_the_list_of_targets);
    tcase_add_loop_test(tests, a_fatal_error_in_llvm_comes_back_as_a_message, first, end);
    tcase_add_loop_test(tests, the_linker_resolves_the_entry_point_and_constants, first, end);
}

/* A stand-in for comgr, which knows three chips. Its object holds the LLVM IR that it was given as
 * read-only data. It crashes, hangs or refuses if the kernel is named so. Its version is
 * MOCK_VERSION; from 3.1 on it knows the option for gfx12's hazard waits. */
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CODEGEN_IN_2 = 6, CODEGEN_IN_3 = 4 };

static const char *const isas[] = {"amdgcn-amd-amdhsa--gfx942", "amdgcn-amd-amdhsa--gfx1100",
                                   "amdgcn-amd-amdhsa--gfx1201"};
static const char *input;
static size_t input_size;

static bool has_hazard_option;

void amd_comgr_get_version(size_t *major, size_t *minor)
{
    *major = MOCK_VERSION[0] - '0';
    *minor = MOCK_VERSION[2] - '0';
}

int amd_comgr_action_info_set_option_list(uint64_t info, const char **options, size_t count)
{
    has_hazard_option = false;
    for (size_t i = 0; i < count; i++)
        has_hazard_option |= strstr(options[i], "sgpr-hazard-wait") != NULL;
    return 0;
}

int amd_comgr_get_isa_count(size_t *count)
{
    *count = sizeof isas / sizeof isas[0];
    return 0;
}

int amd_comgr_get_isa_name(size_t index, const char **name)
{
    *name = isas[index];
    return 0;
}

int amd_comgr_set_data(uint64_t data, size_t size, const char *bytes)
{
    input = bytes;
    input_size = size;
    return 0;
}

int amd_comgr_do_action(int action, uint64_t info, uint64_t inputs, uint64_t outputs)
{
    if (has_hazard_option && strcmp(MOCK_VERSION, "3.1") < 0)
        exit(EXIT_FAILURE); /* as LLVM does at an unknown option */
    const char *name = strstr(input, "@mock_");
    if (name)
        fprintf(stderr, "last words about %.*s in %s\n", (int)strcspn(name, "("), name,
                getenv("TMPDIR"));
    if (strstr(input, "@mock_crash"))
        abort();
    while (strstr(input, "@mock_hang"))
        pause();
    return name || action != (MOCK_VERSION[0] == '2' ? CODEGEN_IN_2 : CODEGEN_IN_3);
}

int amd_comgr_get_data(uint64_t data, size_t *size, char *bytes)
{
    const struct {
        Elf64_Ehdr file;
        Elf64_Shdr sections[2];
    } head = {
        {.e_ident = ELFMAG,
         .e_type = ET_REL,
         .e_machine = EM_AMDGPU,
         .e_shoff = sizeof head.file,
         .e_shnum = 2},
        {[1] = {.sh_type = SHT_PROGBITS,
                .sh_flags = SHF_ALLOC,
                .sh_offset = sizeof head,
                .sh_size = input_size}},
    };
    *size = sizeof head + input_size;
    if (bytes) {
        memcpy(bytes, &head, sizeof head);
        memcpy(bytes + sizeof head, input, input_size);
    }
    return 0;
}

#define SUCCEEDS(name)         \
    int amd_comgr_##name(void) \
    {                          \
        return 0;              \
    }

SUCCEEDS(create_data)
SUCCEEDS(set_data_name)
SUCCEEDS(release_data)
SUCCEEDS(create_data_set)
SUCCEEDS(data_set_add)
SUCCEEDS(destroy_data_set)
SUCCEEDS(create_action_info)
SUCCEEDS(action_info_set_isa_name)
SUCCEEDS(destroy_action_info)
SUCCEEDS(action_data_get_data)
SUCCEEDS(create_disassembly_info)
SUCCEEDS(disassemble_instruction)

#include "launcher/init/generate/bpf.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void require_success(int result, const char *what)
{
    if (result >= 0)
        return;
    (void)fprintf(stderr, "can't make the system-call filter: %s: %s\n", what, strerror(-result));
    exit(1);
}

void add_rule(scmp_filter_ctx filter, uint32_t action, const char *name, unsigned count,
              const struct scmp_arg_cmp *conditions)
{
    require_success(seccomp_rule_add_array(filter, action, seccomp_syscall_resolve_name(name),
                                           count, conditions),
                    name);
}

struct scmp_arg_cmp masked(unsigned argument, uint32_t mask, uint32_t value)
{
    return (struct scmp_arg_cmp){argument, SCMP_CMP_MASKED_EQ, mask, value};
}

void print_instruction(struct sock_filter code)
{
    printf("    {%#x, %u, %u, %#x},\n", code.code, code.jt, code.jf, code.k);
}

void print_range(uint32_t first, uint32_t end, uint32_t action)
{
    print_instruction((struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, first, 0, 2));
    print_instruction((struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, end, 1, 0));
    print_instruction((struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action));
}

void finish_filter(scmp_filter_ctx filter)
{
    FILE *file = tmpfile();
    require_success(file ? 0 : -errno, "a temporary file");
    require_success(seccomp_export_bpf(filter, fileno(file)), "export");
    require_success(fseek(file, 0, SEEK_SET) == 0 ? 0 : -errno, "a temporary file");
    for (struct sock_filter code; fread(&code, sizeof code, 1, file) == 1;)
        print_instruction(code);
    printf("};\n\n");
    require_success(ferror(file) || fclose(file) != 0 ? -EIO : 0, "a temporary file");
    seccomp_release(filter);
}

uint32_t choose_architecture(const char *name)
{
    uint32_t architecture = name ? seccomp_arch_resolve_name(name) : seccomp_arch_native();
    require_success(architecture ? 0 : -EINVAL, "the architecture");
    /* The filter is for the kernel that picket will run on, not the one that builds it. */
    require_success(seccomp_api_set(6), "libseccomp 2.5");
    return architecture;
}

scmp_filter_ctx start_filter(const uint32_t *abis, size_t count, uint32_t otherwise,
                             uint32_t other_abis)
{
    scmp_filter_ctx filter = seccomp_init(otherwise);
    require_success(filter ? 0 : -ENOMEM, "seccomp_init");
    require_success(seccomp_arch_remove(filter, SCMP_ARCH_NATIVE), "the native ABI");
    for (size_t i = 0; i < count; i++)
        require_success(seccomp_arch_add(filter, abis[i]), "an ABI");
    require_success(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, other_abis), "other ABIs");
    require_success(seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2), "a binary search");
    return filter;
}

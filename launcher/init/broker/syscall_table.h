/* The system calls that the filter hands to the broker. The filter's generator and the broker read
 * this one table, so that neither can know a call that the other doesn't. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define X32_BIT 0x40000000U
#define FCHMODAT2 452

enum operation {
    OP_OPEN,
    OP_OPEN_HOW,
    OP_MKDIR,
    OP_MKNOD,
    OP_SYMLINK,
    OP_BIND,
    OP_LISTEN,
    OP_UNLINK,
    OP_RENAME,
    OP_LINK,
    OP_CHMOD,
    OP_CHOWN,
    OP_TRUNCATE,
    OP_TIMES,
    OP_SET_XATTR,
    OP_REMOVE_XATTR,
    OP_ACCESS,
    OP_LANDLOCK,
    OP_EXEC,
    OP_USER_NAMESPACE,
    OP_SIGACTION,
    OP_PTRACE,
    OP_COUNT
};

enum time_form {
    TIME_SECONDS,
    TIME_MICROSECONDS,
    TIME_NANOSECONDS,
    TIME_NANOSECONDS_64, /* 64 bits wide even for a 32-bit caller */
};

struct trap {
    const char *name;
    /* A letter for each argument: d a descriptor and p a path, D and P a second pair, f flags, and
     * v any other value. */
    const char *layout;
    enum operation operation;
    int flags; /* that the call implies */
    enum time_form times;
    /* For a call that libseccomp may not know: its number, which all ABIs share. */
    uint32_t number;
};

extern const struct trap syscall_table[];
extern const size_t syscall_table_size;

/* A call as one ABI numbers it. */
struct trap_number {
    uint32_t architecture, number;
    uint8_t trap;
};

/* Landlock's system calls, which libc doesn't wrap. A function that fails leaves the cause in
 * errno. */
#pragma once

#include "base/compiler.h"
#include <linux/landlock.h>
#include <stdbool.h>
#include <stdint.h>

#define LANDLOCK_ABI_WITH_REFER 2
#define LANDLOCK_ABI_WITH_TRUNCATE 3
#define LANDLOCK_ABI_WITH_SCOPES 6
#define LANDLOCK_ABI_WITH_SOCKETS 9

/* These are newer than the kernel headers of the oldest systems that we build on. */
#define RIGHT_REFER (1ULL << 13)
#define RIGHT_TRUNCATE (1ULL << 14)
#define RIGHT_RESOLVE_UNIX (1ULL << 16)
#define SCOPE_ABSTRACT_UNIX_SOCKET 1ULL
#define SCOPE_SIGNAL 2ULL

/* The kernel's ABI version, or -1 if it has no Landlock. */
int landlock_abi(void);
/* A ruleset that denies `rights` except where a rule allows them, or -1. The caller closes it. */
int landlock_create(uint64_t rights, uint64_t scopes);
/* Allows `rights` on the file or folder behind `fd`, and beneath it. For a file, the rights that
 * apply only to folders are left out. */
bool landlock_allow(int ruleset, int fd, uint64_t rights) MUST_USE;
/* Confines the calling thread, which must have set no_new_privs. */
bool landlock_restrict(int ruleset) MUST_USE;

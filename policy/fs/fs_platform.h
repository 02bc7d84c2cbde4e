/* What the filesystem rules need to know of the operating system. Each list ends with NULL. */
#pragma once

#include <stdbool.h>

struct fs_platform {
    /* Sandbox-private folders. Scratch folders start empty and are writable. The kernel provides
     * the contents of the others. */
    const char *const *scratch_folders;
    const char *const *kernel_folders;
    const char *const *always_writable; /* globs: /dev/null and the like */
    const char *const *system_paths;    /* readable under defaultDenyRead */
    const char *const *keychain_paths;  /* readable under macos.allowKeychain; may be NULL */
    bool ignores_case;                  /* any volume may, so denies always do */
    bool shares_loopback;     /* a sandbox has no loopback of its own, but uses the host's */
    bool shows_masked_copies; /* of the files in maskFiles, rather than hide them */
    bool has_history;         /* a sandbox can tell the files that it made from older ones */
};

extern const struct fs_platform fs_platform;

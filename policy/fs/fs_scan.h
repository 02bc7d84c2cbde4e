/* Finds what rules match on disk: one walk for all the globs under a folder, which stops wherever
 * none can match and never follows a link. Where a deny matches a link, or leads through one, the
 * set gains a rule for the link's target. */
#pragma once

#include "policy/fs/fs_rules.h"

#define FS_SCAN_MAX_DEPTH 256

enum fs_found {
    FS_FOUND_MATCH,
    FS_FOUND_CLOSED, /* a folder that may hold a match, but can't be searched */
};

struct fs_scan {
    unsigned effects; /* a bit for each effect whose rules are looked for */
    /* Costs the same in any tree: `**` matches nothing, and a huge folder is only sampled. */
    bool shallow;
    /* May be NULL. Returns whether to look inside. It may ask the rules, but not add to them. */
    bool (*found)(void *context, enum fs_found what, const struct fs_rule *rule, const char *path);
    void *context;
};

bool fs_scan(struct fs_rules *rules, const struct fs_scan *scan, struct error *error) MUST_USE;

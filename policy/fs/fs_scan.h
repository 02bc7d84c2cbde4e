/* Finds the files on disk that rules match. One walk serves all the globs under a folder. It stops
 * wherever none of them can match, and never follows a symlink. If a deny matches a symlink, or its
 * path goes through one, a rule for the symlink's target is added to the set. */
#pragma once

#include "policy/fs/fs_rules.h"

#define FS_SCAN_MAX_DEPTH 256

enum fs_found {
    FS_FOUND_MATCH,
    FS_FOUND_CLOSED, /* a folder that may hold a match, but can't be searched */
};

struct fs_scan {
    unsigned effects; /* a bit for each effect whose rules are looked for */
    /* Bounds the cost whatever the tree's size: `**` matches no components, and only the first
     * entries of a huge folder are read. */
    bool shallow;
    /* Called for each finding, and returns whether to descend into it. It may query the rules, but
     * not add to them. May be NULL. */
    bool (*found)(void *context, enum fs_found what, const struct fs_rule *rule, const char *path);
    void *context;
};

bool fs_scan(struct fs_rules *rules, const struct fs_scan *scan, struct error *error) MUST_USE;

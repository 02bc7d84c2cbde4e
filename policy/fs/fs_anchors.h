/* The folders at which a relative deny or exception applies, and which exception lifts which deny.
 *
 * Every relative entry is anchored where relative paths start. So that `cd` lifts nothing, a deny
 * has a twin at the working directory and at every enclosing root. The entries of a project's
 * policy, and of the files that it extends, have a twin at that policy's folder instead of at every
 * root. Managed entries also have twins around the caller's folder, and in the account's home.
 *
 * An exception has the same twins, and a twin lifts only the denies of its own anchor, so that it
 * opens nothing else. A deny that starts with `**` means the same files from every anchor, so it is
 * also lifted by:
 *   - an exception that is not a twin;
 *   - the twin at the folder of the policy that has the exception;
 *   - any twin, if the deny is anchored at a working directory that is not a root.
 *
 * The anchors belong to the build, and their folders to the rules' arena. */
#pragma once

#include "policy/fs/fs_roots.h"
#include "policy/fs/fs_rules.h"

#define FS_MAX_ANCHORS 32

struct fs_build;

/* Sets of anchors have a bit for each index of `folders`. */
struct fs_anchors {
    /* The first is where relative paths start. The second is the account's home, or NULL until a
     * managed entry needs it. The third is the working directory, if that isn't the first. */
    const char *folders[FS_MAX_ANCHORS];
    size_t count;
    uint32_t of_roots, of_managed;
    /* The last result of fs_anchors_of, since one source's entries come in a row. */
    const struct policy_source *source;
    uint32_t of_source, of_own_policy;
};

enum {
    FS_ANCHOR_START,
    FS_ANCHOR_ACCOUNT,
    FS_ANCHOR_CWD
};

/* The roots must have been found. */
bool fs_anchors_init(struct fs_build *build) MUST_USE;
/* The anchors at which a deny or an exception needs a rule. `text` is relative or starts with `~`.
 * For the latter, the set has only the twin, if any. */
bool fs_anchors_of(struct fs_build *build, const struct fs_rule *model, const char *text,
                   uint32_t *set) MUST_USE;
/* The model for the rule at one of the anchors that fs_anchors_of has just returned. */
struct fs_rule fs_anchors_model(const struct fs_build *build, const struct fs_rule *model,
                                const char *text, unsigned anchor);
/* Drops the denies and the twins that change no verdict. The set must be sorted, and stays so. */
bool fs_anchors_prune(struct fs_build *build) MUST_USE;

/* The filesystem section and the protected names as plain data, and the verdicts that follow from
 * it. Uses libc alone, so that the sandbox's init asks the same code as the host.
 * A back end translates `items` and adds no meaning of its own.
 *
 * Precedence. A path is refused if any deny covers it and no exception lifts that deny there. If
 * none is left, writing needs a grant, and so does reading under defaultDenyRead. A grant never
 * beats a deny, however narrow it is, and an exception grants nothing.
 *
 * Each deny and exception has a rank, which comes from its source (enum fs_rank). An exception
 * lifts the denies of a lower rank. It lifts those of its own rank too, unless the deny lies
 * strictly inside it. Nothing lifts a managed deny or what is always protected. If several denies
 * stand, the verdict names the one with the highest rank. A relative entry has a rule at each of
 * several folders; fs_anchors.h says which of those lift which.
 *
 * Take /p/fence.jsonc, which extends the `code` template, and a run in /p:
 *
 *     code:         allowWrite ["."]  denyWrite [any .env, any .pem]  exceptWrite [any fixtures]
 *     fence.jsonc:  exceptWrite ["certs"]  denyWrite ["certs/ca.pem", "fixtures/golden"]
 *
 *     /p/main.c           allowed: no deny covers it, and "." grants it
 *     /p/api/.env         refused by the template
 *     /p/fixtures/.env    allowed: the template's exception lifts its own deny
 *     /p/fixtures/golden  refused: a template's exception ranks below the file's deny
 *     /p/certs/dev.pem    allowed: the file's exception ranks above the template's deny
 *     /p/certs/ca.pem     refused: the deny lies inside the exception of its own file
 *     /p/fence.jsonc      refused, whatever the exceptions: the policy is always protected */
#pragma once

#include "base/cursor.h"
#include "base/path_resolve.h"
#include "policy/core/field.h"
#include "policy/core/verdict.h"
#include "policy/fs/fs_bloom.h"
#include "policy/fs/fs_glob.h"
#include "policy/fs/fs_index.h"

#define FS_MAX_RULES 100000
/* Up to this many rules of one effect, a scan costs a run less than sorting them by base would. */
#define FS_MOST_UNINDEXED 1000

enum fs_access {
    FS_READ,
    FS_WRITE,
    FS_LIST /* reading a folder's names */
};

/* The source of a deny or an exception, which sets its precedence. A file or a template adds its
 * position in the chain of `extends`, so a child outranks its parent. */
enum fs_rank {
    FS_RANK_NAME = 0, /* protected names */
    FS_RANK_GIT = 50, /* those that belong to a repository */
    FS_RANK_TEMPLATE = 100,
    FS_RANK_HOOK = 200, /* live git hooks, which no template's exception lifts */
    FS_RANK_HOME = 250, /* what a grant of the whole home folder leaves out */
    FS_RANK_FILE = 300,
    FS_RANK_FLAG = 400,
    FS_RANK_MANAGED = 500,
    FS_RANK_POLICY = 550, /* the names of policy files, in any folder */
    FS_RANK_SSH = 580,    /* ~/.ssh in gateway mode, but for its public files */
    FS_RANK_ALWAYS = 600
};

enum fs_flag {
    FS_PREEXISTING_ONLY = 1, /* doesn't apply if this run created the match's parent directory */
    FS_GITFILE = 2,          /* covers only a file that predates the run, like a worktree's .git */
    FS_FOLD = 4,             /* the filesystem ignores letter case */
    FS_SANDBOX_PRIVATE = 8,  /* grants a sandbox-private path, never the host's */
    FS_IMPLIED = 16,         /* no entry of the policy names it */
    FS_BESIDE_GIT = 32,      /* applies only in a folder whose .git predates the run */
    /* fs_lapse.h says when the broker sets a deny with one of these aside. */
    FS_SECRET = 64,      /* a template's pattern for secrets */
    FS_GIT_CONFIG = 128, /* a repository's config, or its lock */
    FS_GIT_HOOK = 256,
    FS_IN_GITDIR = 512,  /* another file that tells git what to obey */
    FS_REMOVABLE = 1024, /* goes with a nested checkout that is removed */
    FS_REPLACED = 2048,  /* a file of `maskFiles`: the sandbox may have a copy in its place */
    FS_HISTORY = 4096,   /* hides the recorded runs */
    /* The broker must remember that the run created a file which such a deny matches. */
    FS_AGE_MATTERS = FS_GITFILE | FS_SECRET | FS_GIT_CONFIG,
};

/* Covers each path that `glob` matches under `base`, and all that is in it. */
struct fs_rule {
    enum fs_effect effect;
    const char *base; /* clean and absolute, with no wildcard and with symlinks resolved */
    size_t base_length;
    struct fs_glob glob;   /* no parts for a plain path */
    struct fs_bloom bloom; /* of `base` and `glob` */
    /* If the path as written goes through a symlink, an extra rule keeps that spelling. In such a
     * rule, this is the length of the symlink's path within `base`. Otherwise it is 0. */
    size_t link_length;
    unsigned rank;
    unsigned flags;
    /* Twice the index of its anchor (fs_anchors.h), plus 1 for a deny that starts with `**`, or for
     * an exception at the folder of its own policy. 0 for a path that is not relative. */
    unsigned anchor;
    uint64_t spares; /* an exception lifts no deny whose `anchor` is the number of a set bit */
    const char *field;
    struct rule source; /* as written */
};

/* A grant or an exception that leads through a symlink which a repository or a sandbox could have
 * made. The set has rules for it only if the user has consented. See fs_redirect.h. */
struct fs_redirect {
    struct fs_rule rule; /* its base is the target */
    const char *link;
    bool followed;
};

struct fs_rules {
    struct fs_rule *items; /* by effect, and within one the highest rank first */
    size_t count;
    size_t first[FS_EFFECT_COUNT + 1]; /* where each effect starts */
    /* Each effect's positions in `items`, or empty if it has no more than FS_MOST_UNINDEXED. */
    struct fs_index by_base[FS_EFFECT_COUNT];
    bool reads_need_grant;
    bool share_tmp;
    const char *cwd;
    struct strvec git_keys;        /* filesystem.allowGitConfigKeys */
    struct fs_redirect *redirects; /* not in a copy, nor after decoding */
    size_t redirect_count;
    /* Where the policy's relative paths start: the working directory, or the project's root if
     * `workspace` says so. Those of flags always start at the working directory. */
    const char *start;    /* not in a copy, nor after decoding; nor is `project` */
    const char *project;  /* the project's root; see fs_roots.h */
    const char *known[2]; /* only set during the build; see struct path_resolver */
    struct arena arena;
};

/* Iterates over the rules whose effect is between `from` and `to`, inclusive. */
// NOLINTBEGIN(bugprone-macro-parentheses): `rule` is a name to declare
#define FS_EACH(rule, rules, from, to)                                                             \
    for (const struct fs_rule *rule = (rules)->items + (rules)->first[from];                       \
         rule < (rules)->items + (rules)->first[(to) + 1]; rule++)
// NOLINTEND(bugprone-macro-parentheses)

/* Borrows the policy and the context, which must outlive the rules. Changes nothing on disk. */
struct fs_rules *fs_rules_build(const struct policy *policy, const struct context *context,
                                struct error *error);
/* Likewise, without the built-in protections. It is quicker, and only fit for comparing with. */
struct fs_rules *fs_rules_build_unprotected(const struct policy *policy,
                                            const struct context *context, struct error *error);
/* The rules that a Mac would build from this machine's files. They are only fit for a preview. */
struct fs_rules *fs_rules_build_for_macos(const struct policy *policy,
                                          const struct context *context, struct error *error);
void fs_rules_free(struct fs_rules *rules);
/* A copy that a deep scan may add to. It borrows from the original. */
struct fs_rules *fs_rules_copy(const struct fs_rules *rules, struct error *error);
void fs_rules_encode(const struct fs_rules *rules, struct buffer *out);
/* The rules point into the cursor's bytes. */
struct fs_rules *fs_rules_decode(struct cursor *in, struct error *error);

/* Whether one entry of a path field is well formed. */
bool fs_pattern_valid(const char *text, struct error *error);

/* Resolves an absolute path, which need not exist, into `resolved`. The verdict covers both the
 * result and each symlink on the way to it. */
struct verdict fs_check(const struct fs_rules *rules, enum fs_access access, const char *path,
                        char resolved[PATH_MAX]);
/* Adds each host path where writing is granted, once, as an absolute path or glob. */
void fs_writable_paths(const struct fs_rules *rules, struct strvec *out);

/* What a write is for, where that lets a protection stand aside. */
enum fs_purpose {
    FS_TO_WRITE,
    FS_TO_SAVE_CONFIG, /* the broker checks the keys, and installs its own copy */
    FS_TO_REMOVE,
    FS_TO_COPY_HOOK,
};

/* Tells which files a run has created so far. Where a function is given NULL instead, it assumes a
 * run that is about to start: whatever exists predates it, and it would create the rest. */
struct fs_history {
    bool (*predates_run)(void *context, const char *path); /* false if it is missing */
    void *context;
    /* Whether something other than a folder is, or may be, at the path. If NULL, lstat is used. */
    bool (*holds_file)(void *context, const char *path);
    /* Whether the run has begun to remove the folder's repository, and if so the birth time of its
     * .git. May be NULL. */
    bool (*lost_git)(void *context, const char *folder, uint64_t *born);
    bool knows_git; /* the broker makes the writes, so that the members below apply */
    int root;       /* as in git_checkout.h */
    enum fs_purpose purpose;
};

/* The rest take clean paths whose symlinks have been resolved. */
struct verdict fs_judge(const struct fs_rules *rules, enum fs_access access, const char *path,
                        const struct fs_history *history);
/* Returns the deny that refuses a path, or NULL. Grants are not considered. */
const struct fs_rule *fs_denial(const struct fs_rules *rules, enum fs_access access,
                                const char *path, const struct fs_history *history);
/* Whether one deny covers the path and has not lapsed. Exceptions are not considered. */
bool fs_applies(const struct fs_rules *rules, const struct fs_rule *deny, const char *path,
                const struct fs_history *history);
/* Like fs_denial, for a path spelled through a symlink. Only a rule that names the symlink
 * counts. */
const struct fs_rule *fs_link_denial(const struct fs_rules *rules, enum fs_access access,
                                     const struct path_link *link,
                                     const struct fs_history *history);
struct verdict fs_verdict_of(const struct fs_rule *rule, enum fs_access access);
/* Checks creating, moving or removing a symlink, which must not change the path a rule refers
 * to. */
struct verdict fs_judge_link(const struct fs_rules *rules, const char *path,
                             const struct fs_history *history);
/* Checks following a symlink. An unreadable symlink may still be followed if the path of a grant or
 * an exception goes through it. */
struct verdict fs_judge_passage(const struct fs_rules *rules, const char *link);
/* Checks creating a folder. Creating a parent directory of a granted path is allowed too. */
struct verdict fs_judge_new_folder(const struct fs_rules *rules, const char *path,
                                   const struct fs_history *history);

/* Whether the path is a parent directory of something that the deny covers, and the deny names its
 * last component rather than matching it with `**`. */
bool fs_leads_through(const struct fs_rules *rules, const struct fs_rule *deny, const char *path);
bool fs_lifts(const struct fs_rule *exception, const struct fs_rule *deny);
/* Whether the rule repeats an entry at another anchor than the one where relative paths start. */
bool fs_is_twin(const struct fs_rule *rule);
/* Whether its entry starts at the working directory or the project's root. */
bool fs_entry_is_relative(const struct fs_rule *rule);
bool fs_covers(const struct fs_rule *rule, const char *path);
/* Whether the rule matches the path itself, rather than a folder above it. */
bool fs_matches_exactly(const struct fs_rule *rule, const char *path);
/* Whether `outer` covers all that `inner` does. False if that can't be shown. */
bool fs_contains(const struct fs_rule *outer, const struct fs_rule *inner);
/* Whether some path may be covered by both. True unless that can be ruled out. */
bool fs_may_overlap(const struct fs_rule *one, const struct fs_rule *other);
/* The first rule with this effect that covers the path, or NULL. */
const struct fs_rule *fs_find(const struct fs_rules *rules, enum fs_effect effect,
                              const char *path);
/* Whether a rule with this effect may cover something in the folder. */
bool fs_reaches_into(const struct fs_rules *rules, enum fs_effect effect, const char *folder);
/* Whether `test` holds for the position in `items` of a rule with this effect. It is asked at least
 * about each whose base is the path, or lies above or below it. */
bool fs_any_near(const struct fs_rules *rules, enum fs_effect effect, const char *path,
                 fs_index_test *test, const void *context);
/* Whether a write grant covers the whole home folder. */
bool fs_home_is_granted(const struct fs_rules *rules);
/* Whether the sandbox has its own private copy of this path, rather than the host's. */
bool fs_is_sandbox_private(const struct fs_rules *rules, const char *path);

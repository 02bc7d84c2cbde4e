/* A cgroup v2 for one run, where the user has been delegated one, so that limits on memory and
 * processes bind the sandbox as a whole. The caller owns the struct. */
#pragma once

#include "launcher/sandbox.h"
#include "policy/fs/fs_rules.h"

#define CGROUP_HIERARCHY "/sys/fs/cgroup"

struct cgroup {
    char path[PATH_MAX]; /* "" if the run has none */
    int procs;           /* a process joins by writing 0 here; -1 if the run has none */
};

/* The nearest cgroup above `own`, or `own` itself, in which this user may make one with the
 * controllers that `limits` need. `root` is where the hierarchy is mounted. */
bool cgroup_find_parent(const char *root, const char *own, const struct policy_limits *limits,
                        char out[PATH_MAX]) MUST_USE;
/* The same for this process's cgroup. It also returns false if the limits need no cgroup. */
bool cgroup_available(const struct policy_limits *limits, char parent[PATH_MAX]) MUST_USE;

/* Whether the rules let a command write to cgroups, and so raise its limits or leave them. */
bool cgroup_is_exposed(const struct fs_rules *rules);

bool cgroup_create(struct cgroup *cgroup, const char *parent, const struct policy_limits *limits,
                   struct error *error) MUST_USE;
/* Notes in `end` which limits were met. */
void cgroup_inspect(const struct cgroup *cgroup, struct sandbox_end *end);
void cgroup_remove(struct cgroup *cgroup);

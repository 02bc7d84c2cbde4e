/* The context in which a policy is evaluated: the folders and environment variables that its paths
 * depend on. The caller owns the struct and the environment that it points to. */
#pragma once

#include "base/error.h"
#include <limits.h>

/* The names of a project's policy, the preferred one first. */
#define POLICY_NAME "fence.jsonc"
#define POLICY_OTHER_NAME "fence.json"

#define MANAGED_POLICY_FOLDER "/etc/fence"
#define MANAGED_POLICY MANAGED_POLICY_FOLDER "/managed.jsonc"

/* The folder in `state` that holds recorded runs. */
#define HISTORY_FOLDER "history"

struct context {
    char cwd[PATH_MAX];         /* with symlinks resolved */
    char home[PATH_MAX];        /* clean and absolute, symlinks kept; "" if the user has none */
    char config_home[PATH_MAX]; /* $XDG_CONFIG_HOME or ~/.config; "" without a home */
    char state[PATH_MAX];       /* picket's folder in $XDG_STATE_HOME; "" without a home */
    char program[PATH_MAX];     /* the running program, with symlinks resolved; "" if unknown */
    const char *const *environment;
    const char *agent; /* NULL, or the agent for whose hook the policy is evaluated */
    /* The real working directory if --workspace has put another folder in `cwd`; otherwise "". */
    char caller_cwd[PATH_MAX];
};

/* If `cwd` or `environment` is NULL, that of the current process is used. */
bool context_init(struct context *context, const char *cwd, const char *const *environment,
                  struct error *error) MUST_USE;
/* The home folder in the user database, whatever HOME says; "" if there is none. */
void context_account_home(char home[PATH_MAX]);
/* NULL if the variable is unset or empty. */
const char *context_variable(const struct context *context, const char *name);
/* Makes `~`, `~/x` or a relative path absolute. Symlinks and `..` are not resolved. */
bool context_expand(const struct context *context, const char *path, char out[PATH_MAX],
                    struct error *error) MUST_USE;
/* The same, with a relative path starting at `folder`, which may be `out`. */
bool context_expand_from(const struct context *context, const char *folder, const char *path,
                         char out[PATH_MAX], struct error *error) MUST_USE;

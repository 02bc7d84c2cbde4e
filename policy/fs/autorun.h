/* The one list of things that run by themselves later, outside any sandbox: start-up files, folders
 * of programs, and the settings, hooks and plugins of editors and agents. It serves the built-in
 * protections, the templates, lint, `picket allow` and the trust review. It can't be complete.
 *
 * A repository's hooks and config are not here, since where they lie depends on the repository.
 * See fs_protected.c. */
#pragma once

#include <stdbool.h>

enum autorun_place {
    AUTORUN_HOME = 1,    /* in the home folder; `.config/` also stands for $XDG_CONFIG_HOME */
    AUTORUN_PROJECT = 2, /* in a project */
    AUTORUN_SYSTEM = 4,  /* the path is absolute */
};

/* When it is protected with no rule in the policy. */
enum autorun_guard {
    AUTORUN_ALWAYS,
    AUTORUN_FROM_HOME_GRANT, /* a grant of the whole home folder leaves it out */
    AUTORUN_IF_HOOKED,       /* once its agent has a picket hook */
    /* Likewise, but the agent writes it in every session. So it is protected only from the commands
     * that a hook confines, and a template that may run the agent itself must not deny it. */
    AUTORUN_FROM_HOOKED_COMMANDS,
    AUTORUN_BY_POLICY, /* never; it takes a denyWrite */
};

struct autorun {
    const char *path; /* a file or a folder, with no wildcard */
    unsigned places;
    enum autorun_guard guard;
    const char *holds; /* for messages: "programs" */
    const char *agent; /* whose it is, as in `picket hooks`; or NULL */
    bool takes_hook;   /* `picket hooks install` may write here */
};

/* Ends with a row whose path is NULL. */
extern const struct autorun autorun_list[];

// NOLINTBEGIN(bugprone-macro-parentheses): `row` is a name to declare
#define AUTORUN_EACH(row) for (const struct autorun *row = autorun_list; row->path; row++)
// NOLINTEND(bugprone-macro-parentheses)

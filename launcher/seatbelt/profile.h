/* A ruleset as a profile for Seatbelt, the sandbox of macOS. Nothing in this folder touches the
 * system, so it builds and is tested everywhere. A profile borrows what it points to. */
#pragma once

#include "netns/port_plan.h"
#include "policy/fs/fs_rules.h"

#define SEATBELT_MAX_PROFILE ((size_t)512 << 10)
/* A run's processes may look up the service named by its tag, but not that name with this added.
 * Neither service exists: the pair is how the kernel can be asked whether a process is the run's.
 */
#define SEATBELT_CONTROL_SUFFIX ".control"

struct seatbelt_profile {
    const struct ruleset *ruleset;
    const struct fs_rules *rules;      /* the ruleset's, or those as the disk spells them */
    const struct port_plan *port_plan; /* with the ports on which the proxy listens */
    const char *tag;                   /* names the run, and marks its denials in the system log */
    struct strvec scratch;             /* folders of the run's own */
    struct strvec terminals;           /* those that the command inherits */
    struct strvec programs;            /* the files behind the names that are denied */
};

bool seatbelt_write(const struct seatbelt_profile *profile, struct buffer *out, struct error *error)
    MUST_USE;
/* For `config plan`: the profile, with examples for what only a run would know, after comments on
 * what is not enforced. */
bool seatbelt_preview(const struct ruleset *ruleset, struct buffer *out, struct error *error)
    MUST_USE;

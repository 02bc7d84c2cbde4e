/* A ruleset as a profile for Seatbelt, the sandbox of macOS. Nothing in this folder touches the
 * system, so it builds and is tested everywhere. A profile borrows what it points to. */
#pragma once

#include "netns/port_plan.h"
#include "policy/fs/fs_rules.h"

#define SEATBELT_MAX_PROFILE ((size_t)512 << 10)
/* A run's processes may look up the Mach service named by its tag, but not that name plus this
 * suffix. Neither service exists. Checking the pair tells whether a process belongs to the run. */
#define SEATBELT_CONTROL_SUFFIX ".control"

struct seatbelt_profile {
    const struct ruleset *ruleset;
    const struct fs_rules *rules;      /* the ruleset's, or those as the disk spells them */
    const struct port_plan *port_plan; /* with the ports on which the proxy listens */
    const char *tag;                   /* names the run, and marks its denials in the system log */
    struct strvec scratch;             /* the run's private folders */
    struct strvec terminals;           /* those that the command inherits */
    struct strvec programs;            /* the targets of denied programs that are symlinks */
};

bool seatbelt_write(const struct seatbelt_profile *profile, struct buffer *out, struct error *error)
    MUST_USE;
/* For `config plan`: comments on what is not enforced, and then the profile, with example values
 * for what only a real run would know. */
bool seatbelt_preview(const struct ruleset *ruleset, struct buffer *out, struct error *error)
    MUST_USE;

#include "launcher/linux/resources.h"

#include "base/text.h"
#include "launcher/limit_text.h"
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#define NONE_DELEGATED "a delegated cgroup; `picket doctor` says how to get one"
#define ONLY_EXPOSED                                                                               \
    "a cgroup that the command can't write to; add " CGROUP_HIERARCHY " to denyWrite"

/* NULL if RLIMIT_NPROC would count this sandbox's processes, and only those. */
static const char *why_processes_are_uncounted(void)
{
    struct stat proc;
    struct utsname system;
    /* /proc is owned by the real root, whatever its ID is in this user namespace. */
    if (stat("/proc", &proc) == 0 && proc.st_uid == getuid())
        return "the kernel exempts root from it";
    if (uname(&system) != 0)
        return NULL;
    char *rest;
    long major = strtol(system.release, &rest, 10), minor = *rest ? strtol(rest + 1, NULL, 10) : 0;
    return major * 1000 + minor < 5014 ? "before Linux 5.14 it would count all your processes"
                                       : NULL;
}

/* Returns NULL if the run can have a cgroup in `parent`, or else what it would need. */
static const char *cgroup_lacking(const struct ruleset *ruleset, char parent[PATH_MAX])
{
    if (!cgroup_available(&ruleset->policy->limits, parent))
        return NONE_DELEGATED;
    return cgroup_is_exposed(ruleset->filesystem) ? ONLY_EXPOSED : NULL;
}

static bool use_resource_limits(const struct policy_limits *limits, const char *lacking,
                                const struct sink *sink, struct launch_limits *out,
                                struct error *error)
{
    out->memory = limits->memory.value;
    if (out->memory &&
        !sink_fallback(
            sink, error,
            "limits.memory applies to each process, as an rlimit; a limit on their total needs %s",
            lacking))
        return false;
    if (!limits->processes.value)
        return true;
    const char *why = why_processes_are_uncounted();
    if (why)
        return sink_fallback(sink, error,
                             "limits.processes is not enforced: an rlimit won't do, since "
                             "%s. It needs %s",
                             why, lacking);
    out->processes = limits->processes.value;
    sink_debug(sink, "limits.processes is enforced by an rlimit on the sandbox");
    return true;
}

bool resources_prepare(const struct ruleset *ruleset, const struct sink *sink,
                       struct cgroup *cgroup, struct launch_limits *out, struct error *error)
{
    const struct policy_limits *limits = &ruleset->policy->limits;
    char parent[PATH_MAX];
    const char *lacking = cgroup_lacking(ruleset, parent);
    out->cpu_seconds = limits->cpu_seconds.value;
    out->wall_seconds = limits->wall_seconds.value;
    out->file_size = limits->file_size.value;
    if (lacking)
        return use_resource_limits(limits, lacking, sink, out, error);
    if (!cgroup_create(cgroup, parent, limits, error)) {
        sink_debug(sink, "%s", error->text);
        return use_resource_limits(limits, NONE_DELEGATED, sink, out, error);
    }
    sink_debug(sink, "limits on memory and processes are enforced by the cgroup %s", cgroup->path);
    return true;
}

static const char *why_tmp_is_unbounded(const struct policy *policy, bool unsized)
{
    if (policy->filesystem.share_tmp.on)
        return "filesystem.shareTmp gives the command the host's /tmp";
    return unsized ? "it needs bubblewrap 0.7 or later" : NULL;
}

bool resources_check_tmp(const struct policy *policy, bool unsized, const struct sink *sink,
                         struct error *error)
{
    const char *why = why_tmp_is_unbounded(policy, unsized);
    return !policy->limits.tmp_size.value || !why ||
           sink_fallback(sink, error, "limits.tmpSize is not enforced: %s", why);
}

void resources_describe(const struct ruleset *ruleset, bool unsized, struct buffer *out)
{
    static const char total[] = "for the whole sandbox, by a cgroup";
    const struct policy_limits *limits = &ruleset->policy->limits;
    const char *why = why_tmp_is_unbounded(ruleset->policy, unsized);
    char parent[PATH_MAX], tmp[128] = "for the private /tmp";
    if (why)
        text_format(tmp, sizeof tmp, "NOT ENFORCED: %s", why);
    if (!cgroup_lacking(ruleset, parent))
        limits_describe(limits, total, total, tmp, out);
    else
        limits_describe(limits, "for each process, by an rlimit; no cgroup can be used",
                        why_processes_are_uncounted() ? "NOT ENFORCED here without a cgroup"
                                                      : "for the whole sandbox, by an rlimit",
                        tmp, out);
}

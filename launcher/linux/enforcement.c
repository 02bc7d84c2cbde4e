#include "launcher/linux/enforcement.h"

#include "base/text.h"
#include "policy/fs/fs_rules.h"
#include <sys/stat.h>

static const char *const lost_to_mounts[] = {
    "denies and protected names cover only what exists at the start: a missing one can be created",
    "a denyWrite file that the host replaces becomes writable, and symlinks can be replaced",
    "a file that only a template denies can be replaced by renaming a folder above it",
    "folders above other protected files can't be moved, and renames in or out give EXDEV",
    "what is protected is read-only as a whole, so git can set no key in .git/config",
    "a grant that is missing at the start stays unwritable",
    "a file given as standard input can have its mode and times changed",
};

static const char *const lost_to_nesting[] = {
    "the command can reach the kernel's code for namespaces, mounts and firewalls",
    "a denied file that the host creates or replaces can be read from a nested namespace",
    "a host socket outside /run and /tmp that appears after the start can be reached",
    "the host's named pipes, and a file given as standard input, can be written",
    "allowExecute folders can be listed, and limits.tmpSize doesn't bind a nested tmpfs",
    "without limits on memory or processes, a cgroup that you own and run picket in can be changed",
};

/* A mount on a folder outlasts whatever the command or the host does in it. */
static bool is_existing_folder(const struct fs_rule *deny)
{
    struct stat status;
    return !deny->glob.count && !deny->link_length && lstat(deny->base, &status) == 0 &&
           S_ISDIR(status.st_mode);
}

static bool overlaps_host_grant(const struct fs_rules *rules, const struct fs_rule *deny)
{
    FS_EACH (grant, rules, FS_ALLOW_WRITE, FS_ALLOW_WRITE)
        if (!(grant->flags & FS_SANDBOX_PRIVATE) &&
            (grant->glob.count || !fs_is_sandbox_private(rules, grant->base)) &&
            fs_may_overlap(deny, grant))
            return true;
    return false;
}

/* The first managed deny that only the broker can enforce, or NULL. */
static const struct fs_rule *deny_needing_broker(const struct fs_rules *rules)
{
    FS_EACH (deny, rules, FS_DENY_READ, FS_DENY_WRITE)
        if (deny->source.origin.managed && overlaps_host_grant(rules, deny) &&
            !is_existing_folder(deny))
            return deny;
    return NULL;
}

static void describe_rule(const char *field, const char *value, const struct origin *origin,
                          struct buffer *out)
{
    buffer_add_text(out, field);
    if (value)
        buffer_printf(out, " \"%s\"", value);
    buffer_printf(out, " of %s%s", origin_is_always(origin) ? "\"always\" in " : "",
                  origin_file(origin));
}

/* Each of these two names a managed rule that the setting would weaken, if there is one. */

static void find_obstacle_to_mounts(const struct ruleset *ruleset, struct buffer *out)
{
    const struct rule *fixed = &ruleset->policy->filesystem.enforcement;
    const struct opt_bool *history = &ruleset->policy->history.enabled;
    const struct fs_rule *deny;
    if (fixed->origin.managed && text_equal(fixed->text, "broker"))
        describe_rule("filesystem.enforcement", fixed->text, &fixed->origin, out);
    else if (!fixed->origin.managed && history->on && history->origin.managed)
        describe_rule("history.enabled", NULL, &history->origin, out);
    else if (!fixed->origin.managed && (deny = deny_needing_broker(ruleset->filesystem)))
        describe_rule(deny->field, deny->source.text, &deny->source.origin, out);
}

static void find_obstacle_to_nesting(const struct ruleset *ruleset, struct buffer *out)
{
    const struct origin *sockets = &ruleset->policy->network.allow_all_unix_sockets.origin;
    const struct origin *tmp_size = &ruleset->policy->limits.tmp_size.origin;
    if (sockets->managed)
        describe_rule("network.allowAllUnixSockets", NULL, sockets, out);
    else if (tmp_size->managed)
        describe_rule("limits.tmpSize", NULL, tmp_size, out);
    else
        find_obstacle_to_mounts(ruleset, out);
}

/* The mask keeper can't follow into a namespace that hides from it. It leaves a window without
 * nesting too, so this gap is reported, and is no reason to ignore the setting. */
static bool warn_of_managed_masks(const struct fs_rules *rules, const struct sink *sink,
                                  struct error *error)
{
    AUTO_BUFFER struct buffer rule = {0};
    FS_EACH (deny, rules, FS_DENY_READ, FS_DENY_READ) {
        if (!deny->source.origin.managed || deny->link_length || is_existing_folder(deny))
            continue;
        describe_rule(deny->field, deny->source.text, &deny->source.origin, &rule);
        return sink_fallback(sink, error,
                             "in a nested sandbox, %s doesn't hide a file that the host creates or "
                             "replaces during the run; a deny of an existing folder does",
                             buffer_text(&rule));
    }
    return true;
}

static bool is_unopposed(const char *setting, const struct buffer *obstacle,
                         const struct sink *sink)
{
    if (obstacle->size)
        sink_warn(sink, "%s is ignored, since it would weaken %s", setting, buffer_text(obstacle));
    return !obstacle->size;
}

bool enforcement_choose(const struct ruleset *ruleset, const struct sink *sink,
                        struct enforcement *chosen, struct error *error)
{
    AUTO_BUFFER struct buffer to_mounts = {0};
    AUTO_BUFFER struct buffer to_nesting = {0};
    *chosen = (struct enforcement){0};
    if (text_equal(ruleset->policy->filesystem.enforcement.text, "mounts")) {
        find_obstacle_to_mounts(ruleset, &to_mounts);
        chosen->native_writes = is_unopposed("filesystem.enforcement \"mounts\"", &to_mounts, sink);
    }
    if (ruleset->policy->allow_nested_sandboxes.on) {
        find_obstacle_to_nesting(ruleset, &to_nesting);
        chosen->nests = is_unopposed("allowNestedSandboxes", &to_nesting, sink);
    }
    if (to_mounts.failed || to_nesting.failed)
        return fail_memory(error);
    return !chosen->nests || warn_of_managed_masks(ruleset->filesystem, sink, error);
}

void enforcement_describe(struct enforcement chosen, struct buffer *out)
{
    if (!chosen.native_writes && !chosen.nests)
        return;
    buffer_printf(out, "Given up for %s%s%s:\n",
                  chosen.native_writes ? "enforcement \"mounts\"" : "",
                  chosen.native_writes && chosen.nests ? " and " : "",
                  chosen.nests ? "nested sandboxes" : "");
    for (size_t i = 0; i < COUNT_OF(lost_to_mounts); i++)
        text_add_line(out, "  ", lost_to_mounts[i]);
    text_add_line(out, "  ",
                  chosen.native_writes
                      ? "refused writes are reported only with -m or --fail-on-denial"
                      : "new denied names are refused, and refusals reported, only outside "
                        "nested namespaces");
    for (size_t i = 0; chosen.nests && i < COUNT_OF(lost_to_nesting); i++)
        text_add_line(out, "  ", lost_to_nesting[i]);
}

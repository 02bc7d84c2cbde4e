/* Writes the deny rules, each with its exceptions. Seatbelt checks only the two paths of a rename,
 * so the parent folders of a denied path are pinned too: they can't be created, moved or
 * removed. */
#include "launcher/seatbelt/sections.h"

#include "base/path.h"
#include "base/text.h"
#include "launcher/seatbelt/syntax.h"

/* Consecutive denies with the same effect and exceptions, which can share one Seatbelt rule. */
struct group {
    const struct seatbelt_profile *profile;
    const struct fs_rules *grants; /* matched in any letter case */
    const struct fs_rule *sample;  /* any one of them */
    struct strvec covered, gitfiles, pinned, clone_sources;
};

static unsigned matching(const struct fs_rule *deny)
{
    return SBPL_WIDE | (deny->flags & FS_FOLD ? SBPL_FOLD : 0);
}

static bool belongs_in_group(const struct group *group, const struct fs_rule *deny)
{
    FS_EACH (exception, group->profile->rules, FS_EXCEPT_READ, FS_EXCEPT_WRITE)
        if (fs_lifts(exception, deny) != fs_lifts(exception, group->sample))
            return false;
    return deny->effect == group->sample->effect;
}

static void add_parents(struct group *group, const struct fs_rule *deny)
{
    unsigned how = matching(deny) | SBPL_EXACT;
    char path[PATH_MAX];
    text_copy(path, sizeof path, deny->base);
    for (bool more = deny->glob.count || path_up(path); more; more = path_up(path)) {
        if (fs_find(group->grants, FS_ALLOW_WRITE, path))
            sbpl_add_path(&group->pinned, path, (struct fs_glob){0}, how);
        if (deny->effect == FS_DENY_READ)
            sbpl_add_filter(&group->clone_sources, "literal", path);
    }
    if (deny->effect == FS_DENY_READ && deny->glob.count)
        sbpl_add_filter(&group->clone_sources, "subpath", deny->base);
    for (size_t count = 1; count < deny->glob.count; count++)
        if (!glob_part_is_deep(deny->glob.parts[count - 1]) &&
            fs_reaches_into(group->grants, FS_ALLOW_WRITE, deny->base))
            sbpl_add_path(&group->pinned, deny->base, (struct fs_glob){deny->glob.parts, count},
                          how);
}

static void add_deny(struct group *group, const struct fs_rule *deny)
{
    if (deny->flags & FS_GITFILE) {
        sbpl_add_path(&group->gitfiles, deny->base, deny->glob, matching(deny) | SBPL_EXACT);
        return;
    }
    sbpl_add_path(&group->covered, deny->base, deny->glob, matching(deny));
    add_parents(group, deny);
}

static void flush_group(struct group *group, struct buffer *out)
{
    AUTO_STRVEC struct strvec unless = {0};
    struct sbpl_rule rule = {"deny file-write*", NULL, &unless, group->profile->tag};
    FS_EACH (exception, group->profile->rules, FS_EXCEPT_READ, FS_EXCEPT_WRITE)
        if (fs_lifts(exception, group->sample))
            sbpl_add_path(&unless, exception->base, exception->glob, 0);
    if (group->sample->effect == FS_DENY_READ)
        rule.head =
            "deny file-read* file-write* file-link file-clone process-exec network-outbound";
    sbpl_add_rule(out, &rule, &group->covered);
    rule.condition = "(require-any (vnode-type REGULAR-FILE) (vnode-type SYMLINK))";
    sbpl_add_rule(out, &rule, &group->gitfiles);
    rule.head = "deny file-write-create file-write-unlink";
    rule.condition = "(require-not (vnode-type REGULAR-FILE))";
    sbpl_add_rule(out, &rule, &group->pinned);
    /* clonefile copies a whole folder in one call. */
    rule.head = "deny file-clone";
    rule.condition = "(vnode-type DIRECTORY)";
    sbpl_add_rule(out, &rule, &group->clone_sources);
}

/* A profile's size is limited, so a write deny is left out if no grant reaches its path. */
static bool deny_is_needed(const struct group *group, const struct fs_rule *deny,
                           enum deny_scope scope)
{
    if (path_within(deny->base, "/dev") != (scope == DENIES_OF_DEVICES))
        return false;
    return deny->effect == FS_DENY_READ ||
           fs_reaches_into(group->grants, FS_ALLOW_WRITE, deny->base);
}

void seatbelt_add_denies(const struct seatbelt_profile *profile, enum deny_scope scope,
                         struct buffer *out)
{
    struct error error;
    struct fs_rules *grants = fs_rules_copy(profile->rules, &error);
    struct group group = {profile, grants};
    if (!grants) {
        out->failed = true;
        return;
    }
    for (size_t i = 0; i < grants->count; i++)
        grants->items[i].flags |= FS_FOLD;
    FS_EACH (deny, profile->rules, FS_DENY_READ, FS_DENY_WRITE) {
        if (!deny_is_needed(&group, deny, scope))
            continue;
        if (group.sample && !belongs_in_group(&group, deny))
            flush_group(&group, out);
        group.sample = deny;
        add_deny(&group, deny);
    }
    if (group.sample)
        flush_group(&group, out);
    fs_rules_free(grants);
}

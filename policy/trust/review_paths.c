#include "policy/trust/review_paths.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/fs/fs_platform.h"
#include "policy/fs/fs_rules.h"
#include "policy/load/rule_list.h"
#include "policy/sensitive.h"
#include <string.h>
#include <sys/stat.h>

struct path_review {
    const struct review *review;
    const struct fs_rules *now, *before;
    char home[PATH_MAX], folder[PATH_MAX]; /* the project's; both with symlinks resolved */
    struct policy *code;                   /* the `code` template, once it is needed */
    struct fs_rules *code_paths;
};

/* The parts of the home folder that `code` grants for caches, as opposed to agents' settings. */
static const char *const cache_folders[] = {
    ".cache", ".npm",    ".bun",       ".yarn",          ".local/share/pnpm", ".local/state/pnpm",
    ".cargo", "go",      ".config/go", "Library/Caches", "Library/pnpm",      ".config/configstore",
    ".m2",    ".gradle",
};

static bool in_project(const struct path_review *paths, const struct fs_rule *rule)
{
    return path_within(rule->base, paths->folder) && !path_within(paths->home, paths->folder);
}

static void report_rule(const struct path_review *paths, const struct fs_rule *rule)
{
    struct trust_findings *findings = paths->review->findings;
    const char *text = rule->source.text;
    /* A pattern that starts with `**` has a rule under each writable path. One note is enough. */
    bool wide = text_starts(text, "**") && rule->effect <= FS_EXCEPT_WRITE;
    if (!wide && fs_entry_is_relative(rule) && !in_project(paths, rule))
        strvec_add(&findings->targets, rule->base);
    findings_add(findings, rule->field, &rule->source, field_find(rule->field)->loosening.gain,
                 wide ? "every folder" : rule->base);
}

/* Whether a rule of `rules`, with an effect in the range, gives all of the host's that `rule` does.
 * A grant of /tmp gives only the sandbox's own. */
static bool is_granted_by(const struct fs_rules *rules, enum fs_effect from, enum fs_effect to,
                          const struct fs_rule *rule)
{
    FS_EACH (other, rules, from, to)
        if (!(other->flags & FS_SANDBOX_PRIVATE) && fs_contains(other, rule) &&
            (!fs_is_sandbox_private(rules, other->base) ||
             (other->glob.count && text_equal(other->source.text, rule->source.text))))
            return true;
    return false;
}

/* /tmp, /dev/null and the like. A glob there could match something of the host's. */
static bool is_sandboxes_own(const struct path_review *paths, const struct fs_rule *rule)
{
    static const char *const spellings[] = {
        "/tmp",      "/tmp/**",  "/private/tmp", "/private/tmp/**",
        "/dev/null", "/dev/tty", "/dev/stdout",  "/dev/stderr"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (text_equal(rule->source.text, spellings[i]))
            return true;
    return !rule->glob.count && fs_is_sandbox_private(paths->now, rule->base);
}

static bool is_usual_cache(struct path_review *paths, const struct fs_rule *rule)
{
    const struct context *context = &paths->review->project->context;
    char folder[PATH_MAX], resolved[PATH_MAX];
    struct error ignored;
    bool is_cache = false;
    for (size_t i = 0; paths->home[0] && !is_cache && i < COUNT_OF(cache_folders); i++)
        is_cache = path_join(folder, paths->home, cache_folders[i]) &&
                   (path_resolve(folder, NULL, resolved), path_within(rule->base, resolved));
    if (is_cache && !paths->code) {
        paths->code =
            policy_load(&(struct policy_request){.template_name = "code"}, context, &ignored);
        if (paths->code)
            paths->code_paths = fs_rules_build_unprotected(paths->code, context, &ignored);
    }
    if (!is_cache || !paths->code_paths)
        return false;
    FS_EACH (grant, paths->code_paths, FS_ALLOW_WRITE, FS_ALLOW_WRITE)
        if (grant->source.text && *grant->source.text == '~' && fs_contains(grant, rule))
            return true;
    return false;
}

static bool write_is_safe(struct path_review *paths, const struct fs_rule *rule)
{
    bool relative = !strchr("/~", *rule->source.text);
    return in_project(paths, rule) || is_sandboxes_own(paths, rule) ||
           (origin_is_usual(&rule->source.origin) && !relative) ||
           is_granted_by(paths->before, FS_ALLOW_WRITE, FS_ALLOW_WRITE, rule) ||
           is_usual_cache(paths, rule);
}

static bool is_in_scratch(const struct fs_rules *rules, const char *path)
{
    for (const char *const *folder = fs_platform.scratch_folders; *folder; folder++)
        if (path_within(path, *folder))
            return fs_is_sandbox_private(rules, path);
    return false;
}

static bool read_is_safe(const struct path_review *paths, const struct fs_rule *rule)
{
    struct sensitive found;
    enum fs_effect weakest = rule->effect; /* listing a folder is more than running what is in it */
    if (in_project(paths, rule) || is_sandboxes_own(paths, rule))
        return true;
    /* In /tmp even a grant to read brings in the host's files. */
    if (is_in_scratch(paths->before, rule->base))
        return is_granted_by(paths->before, FS_ALLOW_WRITE, weakest, rule);
    if (!paths->now->reads_need_grant)
        return true;
    if (paths->before->reads_need_grant)
        return is_granted_by(paths->before, FS_ALLOW_WRITE, weakest, rule);
    /* It gains nothing, but whoever reads "defaultDenyRead" expects their keys to be hidden. */
    return origin_is_template(&rule->source.origin) || !paths->home[0] ||
           !(path_within(paths->home, rule->base) ||
             sensitive_find(paths->now, rule, FS_READ, paths->home, &found));
}

static bool socket_is_safe(const struct path_review *paths, const struct fs_rule *rule)
{
    return paths->review->baseline->network.allow_all_unix_sockets.on ||
           is_granted_by(paths->before, FS_ALLOW_SOCKET, FS_ALLOW_SOCKET, rule);
}

/* Whether an exception stays clear of the built-in protections and of the files that templates
 * hide. Every protected name in a project has a component that starts with a dot, so one plain file
 * is clear of them, and so are the likes of .env and keys. */
static bool exception_is_safe(const struct path_review *paths, const struct fs_rule *rule)
{
    struct stat status;
    const struct fs_glob *glob = &rule->glob;
    const char *name = glob->count ? glob->parts[glob->count - 1] : path_base(rule->base);
    /* Such a twin only follows a deny to its anchor. The entry's own rule is reviewed. */
    bool follows = fs_is_twin(rule) && !(rule->anchor & 1);
    if (follows || origin_is_template(&rule->source.origin))
        return true;
    FS_EACH (other, paths->before, rule->effect, rule->effect)
        if (other->rank >= FS_RANK_FILE && fs_contains(other, rule))
            return true;
    if (rule->effect == FS_EXCEPT_READ)
        return in_project(paths, rule);
    /* What is missing could be made as a folder, unless its name shows that a file is meant. */
    bool exists = !glob->count && stat(rule->base, &status) == 0;
    if (exists ? S_ISDIR(status.st_mode) : !strchr(name, '.'))
        return false;
    if (!in_project(paths, rule) && !text_starts(rule->source.text, "**"))
        return false;
    const struct fs_rule *deny = NULL;
    FS_EACH (other, paths->now, FS_DENY_WRITE, FS_DENY_WRITE)
        if (other->flags & FS_IMPLIED && fs_lifts(rule, other) && fs_covers(other, rule->base))
            deny = other;
    bool secret = text_equal(name, ".env") || text_starts(name, ".env.") ||
                  text_ends(name, ".pem") || text_ends(name, ".key");
    return !deny && (secret || (!glob->count && !strstr(rule->base + strlen(paths->folder), "/.")));
}

static void review_grants_and_exceptions(struct path_review *paths)
{
    FS_EACH (rule, paths->now, FS_EXCEPT_READ, FS_ALLOW_SOCKET) {
        const struct policy_source *source =
            policy_source_of(paths->review->project->policy, &rule->source.origin);
        if (!sensitive_rule_is_written(rule) ||
            (paths->review->skips_users && source && source->of_user))
            continue;
        bool safe = rule->effect == FS_ALLOW_WRITE    ? write_is_safe(paths, rule)
                    : rule->effect == FS_ALLOW_SOCKET ? socket_is_safe(paths, rule)
                    : rule->effect > FS_ALLOW_WRITE   ? read_is_safe(paths, rule)
                                                      : exception_is_safe(paths, rule);
        if (!safe)
            report_rule(paths, rule);
    }
}

/* An exception that lifts `deny` somewhere that the baseline's deny `old` holds, or NULL. */
static const struct fs_rule *new_hole(const struct path_review *paths, const struct fs_rule *deny,
                                      const struct fs_rule *old)
{
    FS_EACH (exception, paths->now, FS_EXCEPT_READ, FS_EXCEPT_WRITE) {
        bool known =
            exception->link_length || !fs_lifts(exception, deny) || !fs_may_overlap(exception, old);
        FS_EACH (other, paths->before, FS_EXCEPT_READ, FS_EXCEPT_WRITE)
            known = known || (fs_lifts(other, old) && fs_contains(other, exception));
        /* The hidden files of one usual template may give way to those of the other. */
        if (!known &&
            !(origin_is_usual(&exception->source.origin) && origin_is_usual(&old->source.origin)))
            return exception;
    }
    return NULL;
}

/* Under defaultDenyRead, what no grant reaches needs no deny. */
static bool is_out_of_reach(const struct path_review *paths, const struct fs_rule *old)
{
    FS_EACH (grant, paths->now, FS_ALLOW_WRITE, FS_ALLOW_SOCKET)
        if (!(grant->flags & FS_SANDBOX_PRIVATE) && fs_may_overlap(grant, old))
            return false;
    return paths->now->reads_need_grant;
}

/* `next` is where the search among the project's denies starts. Inherited denies come in the same
 * order in both sets, so the time is linear in the usual case. */
static void review_deny(const struct path_review *paths, const struct fs_rule *old, size_t *next)
{
    const struct fs_rule *hole = NULL;
    size_t count = paths->now->first[old->effect + 1];
    for (size_t i = 0; i < count; i++) {
        const struct fs_rule *deny = &paths->now->items[(*next + i) % count];
        if (deny->flags & FS_IMPLIED || !fs_contains(deny, old))
            continue;
        hole = new_hole(paths, deny, old);
        if (!hole) {
            *next = (size_t)(deny - paths->now->items) + 1;
            return;
        }
    }
    if (hole && !origin_is_template(&hole->source.origin)) {
        paths->review->findings->drops = true;
        report_rule(paths, hole);
    } else if (!is_out_of_reach(paths, old)) {
        findings_add_dropped(paths->review, field_find(old->field), &old->source);
    }
}

/* A deny that starts with `**` has a rule under each of the baseline's writable paths. Where the
 * project has the same entry, it has one under each of its own. */
static bool is_kept_wide_deny(const struct rule_set *kept, const struct path_review *paths,
                              const struct fs_rule *old)
{
    return text_starts(old->source.text, "**") && rule_set_find(kept, old->source.text) &&
           !in_project(paths, old) && !fs_reaches_into(paths->now, FS_ALLOW_WRITE, old->base);
}

/* A project may make exceptions to the write denies of `code`, but not remove one unasked. */
static bool needs_keeping(const struct rule_set *kept, const struct path_review *paths,
                          const struct fs_rule *old)
{
    return restriction_counts(kept->field, &old->source.origin) ||
           (!replaces_code(paths->review) && !rule_set_find(kept, old->source.text));
}

static void review_denies(const struct path_review *paths, const char *name)
{
    AUTO_RULE_SET struct rule_set kept = {0};
    const struct field *field = field_find(name);
    struct trust_findings *findings = paths->review->findings;
    size_t next = 0;
    findings->failed |=
        !rule_set_init(&kept, field, field_value(field, paths->review->project->policy));
    FS_EACH (old, paths->before, field->effect, field->effect)
        if (findings->notes.count <= RULE_MAX_NOTES && sensitive_rule_is_written(old) &&
            needs_keeping(&kept, paths, old) && !is_kept_wide_deny(&kept, paths, old))
            review_deny(paths, old, &next);
}

void review_paths(const struct review *review)
{
    const struct ruleset *project = review->project;
    struct path_review paths = {review, project->filesystem, review->baseline_paths};
    char folder[PATH_MAX];
    sensitive_home(&project->context, paths.home);
    text_copy(folder, sizeof folder, policy_project(project->policy)->name);
    path_up(folder);
    path_resolve(folder, NULL, paths.folder);
    review_grants_and_exceptions(&paths);
    review_denies(&paths, "filesystem.denyRead");
    review_denies(&paths, "filesystem.denyWrite");
    fs_rules_free(paths.code_paths);
    policy_free(paths.code);
}

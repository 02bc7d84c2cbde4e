/* What the rules decide about a path: exceptions, denies, grants and symlinks. */
#include "policy/fs/fs_rules.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/fs/fs_lapse.h"
#include "policy/fs/fs_match.h"
#include "policy/fs/fs_platform.h"
#include <string.h>
#include <sys/stat.h>

static bool within_any(const char *path, const char *const *folders)
{
    for (; *folders; folders++)
        if (path_within(path, *folders))
            return true;
    return false;
}

bool fs_is_sandbox_private(const struct fs_rules *rules, const char *path)
{
    if (within_any(path, fs_platform.scratch_folders))
        return !fs_find(rules, FS_SHOW, path);
    return within_any(path, fs_platform.kernel_folders);
}

/* Someone who writes a deny inside their own exception means the deny to stand. */
static bool lies_inside(const struct fs_rule *deny, const struct fs_rule *exception)
{
    return !exception->glob.count && path_within(deny->base, exception->base) &&
           (deny->glob.count || deny->base_length > exception->base_length);
}

bool fs_is_twin(const struct fs_rule *rule)
{
    return rule->anchor > 1;
}

bool fs_lifts(const struct fs_rule *exception, const struct fs_rule *deny)
{
    if (exception->spares >> deny->anchor & 1)
        return false;
    if ((exception->effect == FS_EXCEPT_READ) != (deny->effect == FS_DENY_READ))
        return false;
    if (exception->flags & FS_IMPLIED)
        return exception->rank == deny->rank;
    if (exception->rank == deny->rank)
        return !lies_inside(deny, exception);
    return exception->rank > deny->rank && exception->rank != FS_RANK_MANAGED &&
           !deny->source.origin.managed;
}

static bool lifts_deny(const struct fs_search *search, const struct fs_rule *exception,
                       size_t matched)
{
    (void)matched;
    return fs_lifts(exception, search->context);
}

static bool is_lifted(const struct fs_rules *rules, const struct fs_rule *deny, const char *path)
{
    struct fs_search search = fs_search_for(rules, path);
    search.accepts = lifts_deny;
    search.context = deny;
    return fs_search_first(search, FS_EXCEPT_READ) || fs_search_first(search, FS_EXCEPT_WRITE);
}

/* A deny of `/` refers to the host's files, so the sandbox keeps its private /tmp and /dev/null. */
static bool applies_here(const struct fs_rules *rules, const struct fs_rule *deny, const char *path)
{
    return !fs_is_sandbox_private(rules, path) || fs_is_sandbox_private(rules, deny->base);
}

static bool deny_stands(const struct fs_search *search, const struct fs_rule *deny, size_t matched)
{
    return applies_here(search->rules, deny, search->path) &&
           !is_lifted(search->rules, deny, search->path) &&
           !fs_has_lapsed(search->rules, deny, search->path, matched, search->context);
}

const struct fs_rule *fs_denial(const struct fs_rules *rules, enum fs_access access,
                                const char *path, const struct fs_history *history)
{
    struct fs_search search = fs_search_for(rules, path);
    search.accepts = deny_stands;
    search.context = history;
    const struct fs_rule *reading = fs_search_first(search, FS_DENY_READ);
    const struct fs_rule *writing =
        access == FS_WRITE ? fs_search_first(search, FS_DENY_WRITE) : NULL;
    return writing && (!reading || writing->rank > reading->rank) ? writing : reading;
}

bool fs_applies(const struct fs_rules *rules, const struct fs_rule *deny, const char *path,
                const struct fs_history *history)
{
    struct fs_match match = fs_match_rule(deny, path, strlen(path));
    return match.covered && !fs_has_lapsed(rules, deny, path, match.length, history);
}

static void copy_link_path(const struct path_link *link, char out[PATH_MAX])
{
    text_format(out, PATH_MAX, "%.*s", (int)link->length, link->spelling);
}

const struct fs_rule *fs_link_denial(const struct fs_rules *rules, enum fs_access access,
                                     const struct path_link *link, const struct fs_history *history)
{
    char path[PATH_MAX];
    const struct fs_rule *deny = fs_denial(rules, access, link->spelling, history);
    if (!deny)
        return NULL;
    copy_link_path(link, path);
    struct fs_match match = fs_match_rule(deny, path, link->length);
    return match.covered || match.leads ? deny : NULL;
}

static enum verdict_kind kind_of(enum fs_access access)
{
    return access == FS_WRITE ? KIND_WRITE : KIND_READ;
}

static enum verdict_grant grant_of(enum fs_access access)
{
    return access == FS_WRITE ? GRANT_WRITE : GRANT_READ;
}

struct verdict fs_verdict_of(const struct fs_rule *rule, enum fs_access access)
{
    bool denies = rule->effect <= FS_DENY_WRITE;
    struct verdict verdict = verdict_of_rule(denies ? VERDICT_DENY : VERDICT_ALLOW, kind_of(access),
                                             rule->field, &rule->source, grant_of(access));
    if (!denies || !(rule->flags & FS_IMPLIED))
        return verdict;
    /* No `picket allow` command is suggested. Otherwise a script could get the user to lift a
     * protection with a single paste. */
    verdict.reason = "it is protected";
    verdict.grant = GRANT_NONE;
    if (rule->source.origin.managed)
        return verdict;
    if (text_equal(rule->source.text, ".git/config"))
        verdict.advice = "if you are sure, set filesystem.allowGitConfig";
    else if (rule->rank < FS_RANK_POLICY)
        verdict.advice = "if you are sure, add the path to filesystem.exceptWrite";
    else if (rule->effect != FS_DENY_READ)
        verdict.advice = "change it from outside the sandbox";
    else if (rule->flags & FS_REPLACED)
        verdict.advice = "read it with a sandboxed command, which gets a copy without the secret";
    else if (text_equal(rule->source.text, "policy file with a proxy password"))
        verdict.advice = "write the password as ${VARIABLE}";
    else
        verdict.advice = "read it from outside the sandbox";
    return verdict;
}

static bool is_as_private(const struct fs_search *search, const struct fs_rule *grant,
                          size_t matched)
{
    (void)matched;
    return *(const bool *)search->context == !!(grant->flags & FS_SANDBOX_PRIVATE);
}

static const struct fs_rule *find_grant(const struct fs_rules *rules, enum fs_access access,
                                        const char *path, bool is_private)
{
    static const enum fs_effect weakest[] = {
        [FS_READ] = FS_ALLOW_EXECUTE, [FS_WRITE] = FS_ALLOW_WRITE, [FS_LIST] = FS_ALLOW_READ};
    struct fs_search search = fs_search_for(rules, path);
    const struct fs_rule *grant = NULL;
    search.accepts = is_as_private;
    search.context = &is_private;
    for (enum fs_effect effect = FS_ALLOW_WRITE; !grant && effect <= weakest[access]; effect++)
        grant = fs_search_first(search, effect);
    return grant;
}

struct verdict fs_judge(const struct fs_rules *rules, enum fs_access access, const char *path,
                        const struct fs_history *history)
{
    const struct fs_rule *rule = fs_denial(rules, access, path, history);
    if (rule)
        return fs_verdict_of(rule, access);
    bool is_private = fs_is_sandbox_private(rules, path);
    rule = find_grant(rules, access, path, is_private);
    if (rule)
        return fs_verdict_of(rule, access);
    if (access != FS_WRITE && (is_private || !rules->reads_need_grant))
        return (struct verdict){.outcome = VERDICT_ALLOW, .kind = KIND_READ, .rule = "default"};
    struct verdict verdict = {.kind = kind_of(access), .reason = "no rule allows it"};
    if (is_private) {
        verdict.rule = "devices.allow";
        verdict.advice = "list a device that the command needs in devices.allow";
    } else {
        verdict.rule = access == FS_WRITE ? "filesystem.allowWrite" : "filesystem.allowRead";
        verdict.grant = grant_of(access);
    }
    return verdict;
}

bool fs_leads_through(const struct fs_rules *rules, const struct fs_rule *deny, const char *path)
{
    return fs_match_rule(deny, path, strlen(path)).leads && !is_lifted(rules, deny, path);
}

/* Whether a symlink at `path` would change what the rule refers to. For a grant, it would redirect
 * the grant in the next run. */
static bool redirects(const struct fs_rules *rules, const struct fs_rule *rule, const char *path)
{
    if (rule->effect > FS_DENY_WRITE)
        return !(rule->flags & FS_SANDBOX_PRIVATE) && path_within(rule->base, path);
    return fs_leads_through(rules, rule, path);
}

/* A template hides .env in each folder of a project, so its deny leads through every name there. A
 * new symlink can only make it hide more. One that was there at the start has a rule of its own,
 * which hides nothing if it leads to a file. A real folder still counts, so that it gets pinned. */
static bool is_harmless_link(const struct fs_rule *rule, const char *path)
{
    struct stat status;
    if (rule->effect != FS_DENY_READ || !rule->glob.count ||
        !origin_is_template(&rule->source.origin))
        return false;
    if (rule->link_length)
        return stat(path, &status) == 0 && S_ISREG(status.st_mode);
    return text_equal(rule->glob.parts[0], "*") && !path_within(rule->base, path) &&
           !(lstat(path, &status) == 0 && S_ISDIR(status.st_mode));
}

struct verdict fs_judge_link(const struct fs_rules *rules, const char *path,
                             const struct fs_history *history)
{
    struct verdict verdict = fs_judge(rules, FS_WRITE, path, history);
    if (!verdict_allows(&verdict))
        return verdict;
    FS_EACH (rule, rules, FS_DENY_READ, FS_ALLOW_SOCKET) {
        if (!redirects(rules, rule, path) || is_harmless_link(rule, path))
            continue;
        verdict = verdict_of_rule(VERDICT_DENY, KIND_WRITE, rule->field, &rule->source, GRANT_NONE);
        verdict.reason = "a symlink here would redirect a rule";
        verdict.advice = "a symlink here would redirect that rule; change it from outside";
        return verdict;
    }
    /* A grant such as `~/.claude*` reaches into a folder whose symlinks later runs take for the
     * user's own (fs_redirect.h). */
    char folder[PATH_MAX];
    text_copy(folder, sizeof folder, path);
    if (path_up(folder) && !fs_is_sandbox_private(rules, path) &&
        !fs_find(rules, FS_ALLOW_WRITE, folder)) {
        verdict.outcome = VERDICT_DENY;
        verdict.reason = "a symlink here could redirect another policy's grant";
        verdict.advice =
            "a symlink here could redirect another policy's grant; change it from outside";
    }
    return verdict;
}

struct verdict fs_judge_new_folder(const struct fs_rules *rules, const char *path,
                                   const struct fs_history *history)
{
    struct verdict verdict = fs_judge(rules, FS_WRITE, path, history);
    if (verdict_allows(&verdict) || fs_denial(rules, FS_WRITE, path, history))
        return verdict;
    FS_EACH (rule, rules, FS_ALLOW_WRITE, FS_ALLOW_WRITE)
        if (!(rule->flags & FS_SANDBOX_PRIVATE) && !rule->link_length &&
            path_within(rule->base, path))
            return fs_verdict_of(rule, FS_WRITE);
    return verdict;
}

struct path_check {
    const struct fs_rules *rules;
    enum fs_access access;
    struct verdict verdict; /* of the symlinks so far */
};

static bool leads_through(const struct fs_rule *rule, const char *link)
{
    return rule->link_length == strlen(link) && text_starts(rule->base, link);
}

struct verdict fs_judge_passage(const struct fs_rules *rules, const char *link)
{
    struct verdict verdict = fs_judge(rules, FS_READ, link, NULL);
    const struct fs_rule *deny = fs_denial(rules, FS_READ, link, NULL);
    FS_EACH (rule, rules, FS_EXCEPT_READ, FS_ALLOW_SOCKET) {
        bool opens = deny ? fs_lifts(rule, deny) : rule->effect >= FS_ALLOW_WRITE;
        if (!verdict_allows(&verdict) && opens && leads_through(rule, link))
            verdict = fs_verdict_of(rule, FS_READ);
    }
    return verdict;
}

/* Symlinks in /proc and /dev have different targets inside a sandbox, so they are not followed. */
static bool check_link(void *context, const struct path_link *link)
{
    struct path_check *check = context;
    char path[PATH_MAX];
    copy_link_path(link, path);
    const struct fs_rule *deny =
        check->access == FS_WRITE
            ? fs_link_denial(check->rules, FS_WRITE, link, fs_history_at_start())
            : NULL;
    if (verdict_allows(&check->verdict))
        check->verdict =
            deny ? fs_verdict_of(deny, FS_WRITE) : fs_judge_passage(check->rules, path);
    return !within_any(path, fs_platform.kernel_folders);
}

struct verdict fs_check(const struct fs_rules *rules, enum fs_access access, const char *path,
                        char resolved[PATH_MAX])
{
    struct path_check check = {rules, access, {.outcome = VERDICT_ALLOW}};
    struct stat status;
    path_resolve(path, &(struct path_resolver){.visit = check_link, .context = &check}, resolved);
    if (!verdict_allows(&check.verdict)) {
        check.verdict.kind = kind_of(access);
        return check.verdict;
    }
    if (access == FS_READ && stat(resolved, &status) == 0 && S_ISDIR(status.st_mode))
        access = FS_LIST;
    return fs_judge(rules, access, resolved, fs_history_at_start());
}

static bool inside_wider_grant(const struct fs_rules *rules, const struct fs_rule *rule)
{
    FS_EACH (other, rules, FS_ALLOW_WRITE, FS_ALLOW_WRITE)
        if (!(other->flags & FS_SANDBOX_PRIVATE) && other != rule && fs_covers(other, rule->base) &&
            (other < rule || rule->glob.count || !fs_covers(rule, other->base)))
            return true;
    return false;
}

void fs_writable_paths(const struct fs_rules *rules, struct strvec *out)
{
    FS_EACH (rule, rules, FS_ALLOW_WRITE, FS_ALLOW_WRITE) {
        if (rule->flags & FS_SANDBOX_PRIVATE || rule->link_length ||
            fs_is_sandbox_private(rules, rule->base) || inside_wider_grant(rules, rule) ||
            (rule->flags & FS_IMPLIED && fs_denial(rules, FS_WRITE, rule->base, NULL)))
            continue;
        AUTO_BUFFER struct buffer text = {0};
        buffer_add_text(&text, rule->base);
        for (size_t i = 0; i < rule->glob.count; i++)
            buffer_printf(&text, "%s%s", i || rule->base_length > 1 ? "/" : "",
                          rule->glob.parts[i]);
        out->failed |= text.failed;
        strvec_add(out, buffer_text(&text));
    }
}

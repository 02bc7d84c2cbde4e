#include "policy/fs/fs_lapse.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/fs/fs_platform.h"
#include "policy/fs/git_checkout.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

static const char *const secret_patterns[] = {
    "./**/.env", "./**/.env.*", "./**/*.key", "./**/*.pem", "./**/*.p12", "./**/*.pfx",
};

unsigned fs_template_flags(const struct fs_rule *deny)
{
    if (deny->effect != FS_DENY_WRITE || !origin_is_template(&deny->source.origin) ||
        deny->source.origin.managed)
        return 0;
    for (size_t i = 0; i < COUNT_OF(secret_patterns); i++)
        if (text_equal(deny->source.text, secret_patterns[i]))
            return FS_SECRET;
    return FS_REMOVABLE;
}

static bool predates_run(const struct fs_history *history, const char *path)
{
    struct stat status;
    return history ? history->predates_run(history->context, path) : lstat(path, &status) == 0;
}

static bool holds_file(const struct fs_history *history, const char *path)
{
    struct stat status;
    if (history && history->holds_file)
        return history->holds_file(history->context, path);
    return lstat(path, &status) == 0 && !S_ISDIR(status.st_mode);
}

/* A rule for the target of a symlink has its model's flags, but not its leading `**`. */
static bool holds_at_any_depth(const struct fs_rule *deny)
{
    return deny->glob.count && glob_part_is_deep(deny->glob.parts[0]);
}

/* Many tools load a .env unasked, so a new one is harmless only in a new folder. */
static bool is_no_secret(const char *path, char *match, const struct fs_history *history)
{
    if (!predates_run(history, match) &&
        (strcasecmp(path_base(match), ".env") != 0 || holds_file(history, match) ||
         (path_up(match) && !predates_run(history, match))))
        return true;
    return git_is_tracked(history->root, path);
}

/* A run can put a .git in any folder. But a clone or a worktree gets its .git before its files, and
 * no checkout around it tracks them. */
static bool belongs_to_checkout(const char *folder, const char *path,
                                const struct fs_history *history)
{
    char git[PATH_MAX];
    uint64_t born = 0;
    bool lost = history->lost_git && history->lost_git(history->context, folder, &born);
    if (!path_join(git, folder, ".git") || (!lost && !predates_run(history, git)))
        return false;
    if (path_within(path, git))
        return true;
    if (!lost && !git_is_checkout(history->root, folder))
        return false;
    if (!lost)
        born = git_birth_time(history->root, git);
    return git_birth_time(history->root, path) >= born &&
           !git_is_listed_above(history->root, folder, path);
}

/* Whether the path lies in a checkout below the rule's folder, other than the one in use. */
static bool in_nested_checkout(const struct fs_rules *rules, const struct fs_rule *deny,
                               const char *path, const struct fs_history *history)
{
    char folder[PATH_MAX];
    text_copy(folder, sizeof folder, path);
    while (path_up(folder) && strlen(folder) > deny->base_length &&
           !path_within(rules->cwd, folder)) {
        if (!git_component(folder) && belongs_to_checkout(folder, path, history))
            return true;
    }
    return false;
}

/* `match` is a hook, and is cut down to its gitdir. */
static bool is_in_new_gitdir(char *match, const struct fs_history *history)
{
    for (int levels = 0; levels < 2; levels++)
        path_up(match);
    return !predates_run(history, match);
}

static bool may_remove(const struct fs_rules *rules, const struct fs_rule *deny, const char *path,
                       char *match, const struct fs_history *history)
{
    if (holds_at_any_depth(deny) && in_nested_checkout(rules, deny, path, history))
        return true;
    if (deny->flags & FS_GIT_HOOK)
        return is_in_new_gitdir(match, history);
    return deny->flags & FS_IN_GITDIR && path_up(match) &&
           git_worktree_is_gone(history->root, match);
}

/* git copies the hooks of the user's template into a new gitdir before it writes HEAD. */
static bool is_template_hook(char *match, const struct fs_history *history)
{
    return is_in_new_gitdir(match, history) && path_join(match, match, "HEAD") &&
           !holds_file(history, match);
}

static bool lapses_with_git(const struct fs_rules *rules, const struct fs_rule *deny,
                            const char *path, size_t matched, const struct fs_history *history)
{
    char match[PATH_MAX];
    if (!history || !history->knows_git || deny->source.origin.managed ||
        !text_format(match, sizeof match, "%.*s", (int)matched, path))
        return false;
    if (deny->flags & FS_SECRET)
        return holds_at_any_depth(deny) && is_no_secret(path, match, history);
    if (deny->flags & FS_GITFILE && deny->flags & FS_REMOVABLE &&
        git_is_marker(history->root, path))
        return in_nested_checkout(rules, deny, path, history);
    switch (history->purpose) {
    case FS_TO_SAVE_CONFIG:
        return deny->flags & FS_GIT_CONFIG && !path[matched];
    case FS_TO_REMOVE:
        return deny->flags & FS_REMOVABLE && may_remove(rules, deny, path, match, history);
    case FS_TO_COPY_HOOK:
        return deny->flags & FS_GIT_HOOK && is_template_hook(match, history);
    default:
        return false;
    }
}

static bool lapses_with_age(const struct fs_rule *deny, const char *path, size_t matched,
                            const struct fs_history *history)
{
    char parent[PATH_MAX];
    if (deny->flags & FS_GITFILE)
        return path[matched] || !holds_file(history, path) || !predates_run(history, path);
    if (!(deny->flags & (FS_PREEXISTING_ONLY | FS_BESIDE_GIT)) || matched >= sizeof parent)
        return false;
    memcpy(parent, path, matched);
    parent[matched] = '\0';
    if (!path_up(parent) || (deny->flags & FS_BESIDE_GIT && !path_join(parent, parent, ".git")))
        return false;
    return !predates_run(history, parent);
}

bool fs_has_lapsed(const struct fs_rules *rules, const struct fs_rule *deny, const char *path,
                   size_t matched, const struct fs_history *history)
{
    return lapses_with_age(deny, path, matched, history) ||
           lapses_with_git(rules, deny, path, matched, history);
}

static bool exists_now(void *context, const char *path)
{
    struct stat status;
    (void)context;
    return lstat(path, &status) == 0 || (errno != ENOENT && errno != ENOTDIR);
}

const struct fs_history *fs_history_at_start(void)
{
    static const struct fs_history start = {exists_now, .knows_git = true, .root = AT_FDCWD};
    return fs_platform.has_history ? &start : NULL;
}

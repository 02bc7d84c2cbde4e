#include "policy/fs/fs_redirect.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/fs/credentials.h"
#include "policy/fs/fs_platform.h"
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* Folders of the home folder in which people keep symlinks to their dotfiles or to a larger disk.
 * Templates grant things inside them, but never one of them whole. */
static const char *const safe_in_home[] = {
    "",
    ".config",
    ".local",
    ".local/share",
    ".local/state",
    ".bun",
    ".bun/install",
    ".bundle",
    ".cargo",
    ".gradle",
    ".local/share/pnpm",
    ".m2",
    ".nuget",
    ".ssh",
    ".yarn",
    "go",
    "Library",
    "Library/Application Support",
    "Library/pnpm",
};

static bool consent_path(const struct context *context, const struct fs_redirect *redirect,
                         char out[PATH_MAX])
{
    char text[3 * PATH_MAX], name[DIGEST_SIZE];
    text_format(text, sizeof text, "%s\n%s\n%s", redirect->rule.field, redirect->link,
                redirect->rule.base);
    digest_text(text, name);
    return context->state[0] && text_format(out, PATH_MAX, "%s/links/%s", context->state, name);
}

bool fs_redirect_consent(const struct context *context, const struct fs_redirect *redirect,
                         bool given, struct error *error)
{
    char path[PATH_MAX], folder[PATH_MAX];
    if (!consent_path(context, redirect, path))
        return fail(error, "there is nowhere to record trust; set HOME or XDG_STATE_HOME");
    if (!given)
        return unlink(path) == 0 || errno == ENOENT || fail_errno(error, "can't delete %s", path);
    text_copy(folder, sizeof folder, path);
    path_up(folder);
    return file_make_folders(folder, 0700, error) && file_replace(path, "", 0, 0600, error);
}

/* The outermost folder of the project that holds the symlink, or NULL. */
static const char *project_around(const struct fs_build *build, const char *link,
                                  char policy_folder[PATH_MAX])
{
    const struct policy_source *project = policy_project(build->policy);
    const char *const folders[] = {build->context->cwd, build->repository.root,
                                   build->roots.project, policy_folder};
    const char *found = NULL;
    text_copy(policy_folder, PATH_MAX, project ? project->name : "");
    path_up(policy_folder);
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (path_within(link, folders[i]) && !text_equal(folders[i], "/") &&
            !path_within(build->home, folders[i]) && (!found || path_within(found, folders[i])))
            found = folders[i];
    return found;
}

static bool is_safe_in_home(const struct fs_build *build, const char *folder)
{
    char path[PATH_MAX], resolved[PATH_MAX];
    for (size_t i = 0; build->home[0] && i < COUNT_OF(safe_in_home); i++)
        if (path_join(path, build->home, safe_in_home[i]) &&
            path_resolve(path, NULL, resolved) == 0 && text_equal(folder, resolved))
            return true;
    return false;
}

/* Whether only the system or its administrator makes symlinks in this folder. */
static bool is_systems(const struct fs_build *build, const char *folder)
{
    struct stat status;
    for (const char *const *kernel = fs_platform.kernel_folders; *kernel; kernel++)
        if (path_within(folder, *kernel) && !path_within(folder, "/dev/shm"))
            return true;
    if (path_within(folder, build->home) || stat(folder, &status) != 0 || status.st_mode & S_IWOTH)
        return false;
    return status.st_uid == 0 || path_within(build->home, folder);
}

static bool needs_consent(const struct fs_build *build, const char *link,
                          const struct fs_rule *target)
{
    char folder[PATH_MAX], policy_folder[PATH_MAX];
    const char *project = project_around(build, link, policy_folder);
    text_copy(folder, sizeof folder, link);
    path_up(folder);
    if (!project && is_systems(build, folder))
        return false;
    /* A symlink to one of its own parent directories only ever serves to widen a grant. */
    if (path_within(link, target->base))
        return true;
    if (!project && is_safe_in_home(build, folder))
        return credentials_at(build->context, build->home, target->base, true) &&
               !credentials_at(build->context, build->home, link, true);
    /* An exception matters inside the place too, where it could be led to .git/hooks or a key. */
    return target->effect <= FS_EXCEPT_WRITE ||
           !path_within(target->base, project ? project : folder);
}

static bool list_redirect(struct fs_build *build, size_t first, const char *link)
{
    struct fs_rules *rules = build->rules;
    struct fs_redirect redirect = {rules->items[rules->count - 1], arena_text(&rules->arena, link)};
    struct fs_redirect *items =
        arena_grow(&rules->arena, rules->redirects, rules->redirect_count, sizeof *items);
    char consent[PATH_MAX];
    if (!items || !redirect.link)
        return fail_memory(build->error);
    redirect.followed = consent_path(build->context, &redirect, consent) && !access(consent, F_OK);
    rules->redirects = items;
    items[rules->redirect_count++] = redirect;
    if (!redirect.followed)
        rules->count = first;
    return true;
}

bool fs_redirect_check(struct fs_build *build, size_t first)
{
    const struct fs_rules *rules = build->rules;
    const struct fs_rule *target = &rules->items[rules->count - 1];
    char link[PATH_MAX];
    /* The agent's path comes from the user's environment, and often is a symlink that moves. */
    if (target->effect <= FS_DENY_WRITE || text_equal(target->source.text, "$SSH_AUTH_SOCK"))
        return true;
    for (const struct fs_rule *rule = &rules->items[first]; rule < target; rule++) {
        text_format(link, sizeof link, "%.*s", (int)rule->link_length, rule->base);
        if (rule->link_length && needs_consent(build, link, target))
            return list_redirect(build, first, link);
    }
    return true;
}

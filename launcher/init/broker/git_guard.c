#include "launcher/init/broker/git_guard.h"

#include "base/path.h"
#include "base/text.h"
#include "launcher/init/broker/broker.h"
#include "launcher/init/broker/git_config_save.h"
#include "launcher/init/broker/git_index_save.h"
#include "policy/fs/git_checkout.h"
#include "policy/fs/git_config.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <strings.h>

/* git, outside the sandbox, renames its lock onto the config unchecked. So the command may create a
 * lock, but never open one, and may change or remove only its own. */
static bool uses_own_lock(const struct notification *call, const struct target *target)
{
    const struct fs_history *history = &call->broker->created.view;
    enum operation operation = call->trap->operation;
    if (!target->exists)
        return operation == OP_OPEN && call->flags & O_CREAT && call->flags & O_EXCL;
    return (operation == OP_CHMOD || operation == OP_UNLINK) &&
           !history->predates_run(history->context, target->path);
}

enum fs_purpose git_guard_purpose(const struct notification *call, const struct target *target)
{
    enum operation operation = call->trap->operation;
    if (git_config_is_lock(target->name) && uses_own_lock(call, target))
        return FS_TO_SAVE_CONFIG;
    if (operation == OP_UNLINK)
        return git_config_is_lock(target->name) ? FS_TO_WRITE : FS_TO_REMOVE;
    return operation == OP_RENAME ? FS_TO_WRITE : FS_TO_COPY_HOOK;
}

static bool starts_with_folder(const char *path, const char *folder)
{
    return strncasecmp(path, folder, strlen(folder)) == 0 && strchr("/", path[strlen(folder)]);
}

/* The start of the part of a path that decides which config git obeys in a checkout, or NULL. */
static const char *gitdir_part(const char *path)
{
    const char *git = git_component(path), *name = path_base(path);
    if (!git)
        return strcasecmp(name, "HEAD") == 0 ? name - 1 : NULL;
    return name == git + 1 || starts_with_folder(git, "/.git/modules") ||
                   starts_with_folder(git, "/.git/worktrees")
               ? git
               : NULL;
}

static bool always(void *context, const char *path)
{
    (void)context;
    (void)path;
    return true;
}

bool git_guard_protects(const struct broker *broker, const char *path)
{
    static const struct fs_history all_old = {always, .holds_file = always};
    return broker->created.kept && fs_denial(broker->rules, FS_WRITE, path, &all_old);
}

/* git enters each submodule that the index lists, and obeys the config there. It gives a submodule
 * a .git file, never a folder. */
static bool refuses_gitdir_in(const struct notification *call, const char *checkout,
                              struct verdict *verdict)
{
    char git[PATH_MAX];
    if (!path_join(git, checkout, ".git") || !git_guard_protects(call->broker, git) ||
        !git_is_listed_above(call->broker->created.root, checkout, checkout))
        return false;
    *verdict = (struct verdict){
        .kind = KIND_WRITE,
        .rule = "protected",
        .pattern = ".git",
        .reason = "it would create a repository at a submodule's path",
        .advice = "use git submodule update --init",
    };
    return true;
}

bool git_guard_refuses_move(const struct notification *call, const struct target *from,
                            const struct target *to, struct verdict *verdict)
{
    const struct fs_history *history = &call->broker->created.view;
    char path[PATH_MAX];
    struct stat status;
    bool is_folder = S_ISDIR(from->status.st_mode);
    if (strcasecmp(to->name, ".git") != 0)
        return is_folder && path_join(path, from->name, ".git") &&
               fstatat(from->parent, path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
               S_ISDIR(status.st_mode) && refuses_gitdir_in(call, to->path, verdict);
    if (!git_guard_protects(call->broker, to->path))
        return false;
    if (from->held < 0 && !history->predates_run(history->context, from->path))
        return is_folder && text_copy(path, sizeof path, to->path) && path_up(path) &&
               refuses_gitdir_in(call, path, verdict);
    *verdict = (struct verdict){
        .kind = KIND_WRITE,
        .rule = "protected",
        .pattern = ".git",
        .reason = "an existing file would become a repository's .git",
        .advice = "copy it instead",
    };
    return true;
}

bool git_guard_refuses_entry(const struct notification *call, const struct target *target,
                             struct verdict *verdict)
{
    const struct fs_history *history = &call->broker->created.view;
    enum operation operation = call->trap->operation;
    char checkout[PATH_MAX];
    uint64_t born;
    if (operation == OP_MKDIR && text_equal(target->name, ".git") &&
        text_copy(checkout, sizeof checkout, target->path) && path_up(checkout) &&
        refuses_gitdir_in(call, checkout, verdict))
        return true;
    const char *part = target->exists && operation != OP_RENAME ? NULL : gitdir_part(target->path);
    if (!part ||
        !text_format(checkout, PATH_MAX, "%.*s", (int)(part - target->path), target->path) ||
        !history->lost_git(history->context, checkout, &born))
        return false;
    *verdict = (struct verdict){
        .kind = KIND_WRITE,
        .rule = "protected",
        .pattern = ".git",
        .reason = "it would replace a repository that this run removed",
        .advice = "remove the repository's whole folder first",
    };
    return true;
}

/* A protected file goes because its repository does. Removing a worktree's leftovers, a marker or
 * a new repository takes no older config away. */
static int note_lost_repository(const struct notification *call, const char *path)
{
    struct created_files *created = &call->broker->created;
    const char *git = git_component(path);
    char folder[PATH_MAX];
    text_copy(folder, sizeof folder, path);
    if (!git || !path_up(folder) || git_worktree_is_gone(created->root, folder))
        return 0;
    text_format(folder, sizeof folder, "%.*s", (int)(git - path + (int)strlen("/.git")), path);
    if (!created->view.predates_run(created, folder) || git_is_marker(created->root, folder))
        return 0;
    const char *hooks = strstr(git, "/hooks/");
    char gitdir[PATH_MAX];
    text_format(gitdir, sizeof gitdir, "%.*s", hooks ? (int)(hooks - path) : 0, path);
    if (hooks && !created->view.predates_run(created, gitdir))
        return 0;
    uint64_t born = git_birth_time(created->root, folder);
    return path_up(folder) && created_files_lose_git(created, folder, born) ? 0 : ENOMEM;
}

static void report_live_hook(const struct notification *call, const char *hook)
{
    char repository[PATH_MAX];
    text_copy(repository, sizeof repository, hook);
    while (path_up(repository) && strcasecmp(path_base(repository), "hooks") != 0)
        continue;
    if (path_up(repository) && text_equal(path_base(repository), ".git"))
        path_up(repository);
    sink_notice(call->broker->sink, NOTICE_LIVE_HOOKS, repository, NULL);
}

bool git_guard_config_is_plain(const struct broker *broker, int folder, const char *name)
{
    AUTO_BUFFER struct buffer text = {0};
    struct git_config config = {0};
    bool plain = git_read_file_at(folder, name, GIT_CONFIG_MAX_SIZE, &text) &&
                 git_config_parse(text.data, text.size, &config) &&
                 git_config_is_plain(&config, &broker->rules->git_keys);
    git_config_free(&config);
    return plain;
}

void git_guard_review_config(const struct notification *call, const char *path, int parent)
{
    struct created_files *created = &call->broker->created;
    const char *name = path_base(path);
    char gitdir[PATH_MAX];
    if (!text_equal(name, "config") && !text_equal(name, "config.worktree"))
        return;
    text_copy(gitdir, sizeof gitdir, path);
    if (!path_up(gitdir) || !git_component(gitdir) || created->view.predates_run(created, gitdir) ||
        !git_guard_protects(call->broker, path))
        return;
    if (text_equal(path_base(gitdir), ".git"))
        path_up(gitdir);
    if (!git_guard_config_is_plain(call->broker, parent, name))
        sink_notice(call->broker->sink, NOTICE_LIVE_CONFIG, gitdir, NULL);
}

int git_guard_prepare(const struct notification *call, const struct target *target,
                      enum fs_purpose purpose, int parent)
{
    enum operation operation = call->trap->operation;
    int result = operation == OP_UNLINK ? 0 : gitlink_note_write(call->broker, target->path);
    if (result != 0)
        return result;
    if (purpose == FS_TO_COPY_HOOK)
        report_live_hook(call, target->path);
    if (operation == OP_OPEN || operation == OP_OPEN_HOW || operation == OP_LINK)
        return git_index_distrust(call, target->path, parent);
    if (operation == OP_UNLINK)
        git_index_before_removal(call, target->path);
    return purpose == FS_TO_REMOVE ? note_lost_repository(call, target->path) : 0;
}

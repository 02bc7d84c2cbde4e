#include "launcher/init/broker/gitlink_review.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "launcher/init/broker/broker.h"
#include "launcher/init/broker/git_guard.h"
#include "policy/fs/git_checkout.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <strings.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MOST_CHECKOUTS 16384
#define POINTER_PREFIX "gitdir: "

static bool is_missing(const struct broker *broker, const char *folder, const char *name)
{
    char path[PATH_MAX];
    struct stat status;
    return path_join(path, folder, name) &&
           fstatat(broker->host_root, path + 1, &status, AT_SYMLINK_NOFOLLOW) != 0 &&
           (errno == ENOENT || errno == ENOTDIR);
}

/* Forgets the folders that have gone, if it must. Hold the lock. */
static bool make_room(struct broker *broker, size_t wanted)
{
    struct strvec *folders = &broker->checkouts.folders;
    if (folders->count + wanted <= MOST_CHECKOUTS)
        return true;
    for (size_t i = folders->count; i-- > 0;)
        if (is_missing(broker, folders->items[i], "."))
            strvec_remove(folders, i);
    if (folders->count + wanted <= MOST_CHECKOUTS)
        return true;
    if (!broker->checkouts.warned)
        sink_warn(broker->sink, "a run can keep at most %d new git repositories; remove some",
                  MOST_CHECKOUTS);
    broker->checkouts.warned = true;
    return false;
}

static int add_checkout(struct broker *broker, const char *folder)
{
    struct strvec *folders = &broker->checkouts.folders;
    if (strvec_has(folders, folder))
        return 0;
    if (!make_room(broker, 1))
        return EDQUOT;
    strvec_add(folders, folder);
    return folders->failed ? ENOMEM : 0;
}

int gitlink_note_write(struct broker *broker, const char *path)
{
    char folder[PATH_MAX];
    if (strcasecmp(path_base(path), ".git") != 0 || !git_guard_protects(broker, path) ||
        !text_copy(folder, sizeof folder, path) || !path_up(folder))
        return 0;
    pthread_mutex_lock(&broker->checkouts.lock);
    int result = add_checkout(broker, folder);
    pthread_mutex_unlock(&broker->checkouts.lock);
    return result;
}

/* The old paths stay, because the rename may fail or be an exchange. */
int gitlink_note_move(struct broker *broker, const char *from, const char *to)
{
    AUTO_STRVEC struct strvec moved = {0};
    const struct strvec *folders = &broker->checkouts.folders;
    pthread_mutex_lock(&broker->checkouts.lock);
    for (size_t i = 0; i < folders->count; i++)
        if (path_within(folders->items[i], from) && !is_missing(broker, folders->items[i], ".git"))
            strvec_printf(&moved, "%s%s", to, folders->items[i] + strlen(from));
    int result = moved.failed ? ENOMEM : make_room(broker, moved.count) ? 0 : EDQUOT;
    for (size_t i = 0; result == 0 && i < moved.count; i++)
        result = add_checkout(broker, moved.items[i]);
    pthread_mutex_unlock(&broker->checkouts.lock);
    return result;
}

/* git_gitdir_of reads a .git file's first line, and resolves `..` by name. git takes the whole
 * file, and follows symlinks. The two agree only on one line that has no symlink in it. */
static bool points_plainly(const struct broker *broker, const char *git, const char *checkout)
{
    AUTO_BUFFER struct buffer text = {0};
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
    char path[PATH_MAX];
    if (!git_read_file_at(broker->host_root, git + 1, PATH_MAX, &text) ||
        !text_starts(buffer_text(&text), POINTER_PREFIX))
        return false;
    size_t length = strcspn(text.data, "\r\n");
    if (length + strspn(text.data + length, "\r\n") != text.size)
        return false;
    buffer_truncate(&text, length);
    const char *pointer = text.data + strlen(POINTER_PREFIX);
    if (!text_format(path, sizeof path, "%s/%s", pointer[0] == '/' ? "" : checkout, pointer))
        return false;
    AUTO_FD int gitdir =
        (int)syscall(SYS_openat2, broker->host_root, path + strspn(path, "/"), &how, sizeof how);
    return gitdir >= 0;
}

/* Whether the checkout's .git leads to a gitdir that is protected, and that either is the user's
 * own or has one config, of harmless keys. */
static bool is_harmless(struct broker *broker, const char *checkout)
{
    char git[PATH_MAX], gitdir[PATH_MAX], config[PATH_MAX];
    if (is_missing(broker, checkout, ".git"))
        return true;
    if (!path_join(git, checkout, ".git"))
        return false;
    if (git_is_marker(broker->host_root, git))
        return true;
    if (!git_gitdir_of(broker->host_root, checkout, gitdir) ||
        !(text_equal(gitdir, git) || points_plainly(broker, git, checkout)) ||
        !path_join(config, gitdir, "config") || !git_guard_protects(broker, config))
        return false;
    if (broker->created.view.predates_run(&broker->created, gitdir))
        return true;
    return is_missing(broker, gitdir, "commondir") &&
           is_missing(broker, gitdir, "config.worktree") &&
           git_guard_config_is_plain(broker, broker->host_root, config + 1);
}

void gitlink_review(struct broker *broker)
{
    const struct strvec *folders = &broker->checkouts.folders;
    pthread_mutex_lock(&broker->checkouts.lock);
    for (size_t i = 0; i < folders->count; i++) {
        const char *checkout = folders->items[i];
        if (!is_harmless(broker, checkout) &&
            git_is_listed_above(broker->host_root, checkout, checkout))
            sink_notice(broker->sink, NOTICE_LIVE_CONFIG, checkout, NULL);
    }
    pthread_mutex_unlock(&broker->checkouts.lock);
}

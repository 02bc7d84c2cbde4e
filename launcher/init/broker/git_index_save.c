#include "launcher/init/broker/git_index_save.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "launcher/init/broker/broker.h"
#include "launcher/init/broker/own_copy.h"
#include "policy/fs/git_checkout.h"
#include <errno.h>
#include <fcntl.h>
#include <strings.h>
#include <unistd.h>

struct index_review {
    struct broker *broker;
    char gitdir[PATH_MAX], checkout[PATH_MAX];
    struct buffer distrusted; /* lines to add */
};

/* A folder that the run made holds no key from before it. */
static bool may_hold_secrets(struct broker *broker, const char *checkout)
{
    FS_EACH (deny, broker->rules, FS_DENY_WRITE, FS_DENY_WRITE)
        if (deny->flags & FS_SECRET)
            return broker->created.view.predates_run(&broker->created, checkout);
    return false;
}

/* `path` is a file in a gitdir. */
static bool start_review(struct index_review *review, struct broker *broker, const char *path)
{
    review->broker = broker;
    review->distrusted = (struct buffer){0};
    return text_copy(review->gitdir, PATH_MAX, path) && path_up(review->gitdir) &&
           git_checkout_of(broker->host_root, review->gitdir, review->checkout) &&
           may_hold_secrets(broker, review->checkout);
}

bool git_index_is_guarded(const struct notification *call, const char *path)
{
    struct index_review review;
    return strcasecmp(path_base(path), "index") == 0 && start_review(&review, call->broker, path);
}

static int add_distrusted(int gitdir, const char *lines, size_t size)
{
    AUTO_FD int fd =
        openat(gitdir, GIT_DISTRUST_FILE,
               O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0644);
    return fd >= 0 && fd_write_all(fd, lines, size) ? 0 : errno;
}

static int distrust_all(int gitdir)
{
    static const char line[] = "\n" GIT_DISTRUST_ALL "\n";
    return add_distrusted(gitdir, line, sizeof line - 1);
}

/* An index can hold any text, such as `..`, but git_is_tracked asks only about clean paths. */
static bool find_listed(const struct index_review *review, const char *relative,
                        char path[PATH_MAX])
{
    if (!path_join(path, review->checkout, relative))
        return false;
    path_clean(path);
    return path_within(path, review->checkout);
}

/* Whether a secret pattern covers the path, and has not lapsed. Exceptions and other denies don't
 * matter, since the next run may have different ones. */
static bool is_secret(const struct broker *broker, const char *path,
                      const struct fs_history *history)
{
    struct fs_bloom bloom = fs_bloom_of_path(path);
    FS_EACH (deny, broker->rules, FS_DENY_WRITE, FS_DENY_WRITE)
        if (deny->flags & FS_SECRET && fs_bloom_holds(bloom, deny->bloom) &&
            fs_applies(broker->rules, deny, path, history))
            return true;
    return false;
}

static void review_entry(void *context, const char *relative)
{
    struct index_review *review = context;
    const struct broker *broker = review->broker;
    char path[PATH_MAX];
    if (find_listed(review, relative, path) && is_secret(broker, path, &broker->created.view) &&
        !git_distrusts(broker->host_root, review->gitdir, relative))
        buffer_printf(&review->distrusted, "%s\n", relative);
}

int git_index_save(const struct notification *call, const struct target *from, int from_parent,
                   const struct target *to, int to_parent)
{
    AUTO_BUFFER struct buffer index = {0};
    struct index_review review;
    if (same_file(&from->status, &to->status) && to->exists)
        return 0;
    if (!start_review(&review, call->broker, to->path))
        return EIO;
    if (!git_read_file_at(from_parent, from->name, GIT_INDEX_MAX_SIZE, &index))
        return errno;
    git_index_each(index.data, index.size, review_entry, &review);
    int result = review.distrusted.failed ? ENOMEM : 0;
    if (result == 0 && review.distrusted.size)
        result = add_distrusted(to_parent, review.distrusted.data, review.distrusted.size);
    buffer_free(&review.distrusted);
    if (result != 0 || (result = own_copy_install(to_parent, to->name, &index, &from->status)) != 0)
        return result;
    return unlinkat(from_parent, from->name, 0) == 0 ? 0 : errno;
}

int git_index_distrust(const struct notification *call, const char *path, int parent)
{
    return git_index_is_guarded(call, path) ? distrust_all(parent) : 0;
}

int git_index_before_move(const struct notification *call, const struct target *from,
                          int from_parent, const struct target *to, int to_parent)
{
    char checkout[PATH_MAX];
    if (!S_ISDIR(from->status.st_mode) || strcasecmp(to->name, ".git") != 0)
        return git_index_distrust(call, to->path, to_parent);
    text_copy(checkout, sizeof checkout, to->path);
    if (!path_up(checkout) || !may_hold_secrets(call->broker, checkout))
        return 0;
    AUTO_FD int gitdir =
        openat(from_parent, from->name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return gitdir < 0 ? errno : distrust_all(gitdir);
}

static void adopt_if_tracked(void *context, const char *relative)
{
    struct index_review *review = context;
    struct broker *broker = review->broker;
    char path[PATH_MAX];
    if (find_listed(review, relative, path) && is_secret(broker, path, NULL) &&
        git_is_tracked(broker->host_root, path) &&
        broker->created.view.holds_file(&broker->created, path))
        created_files_add(&broker->created, broker->host_root, path + 1);
}

void git_index_before_removal(const struct notification *call, const char *path)
{
    struct index_review review;
    char inside[PATH_MAX];
    const char *name = path_base(path);
    /* A .git file stands where its gitdir would. */
    if (text_equal(name, ".git") && path_join(inside, path, "index"))
        path = inside;
    else if (!text_equal(name, "index") && !text_equal(name, "config") &&
             !text_equal(name, "gitdir"))
        return;
    if (start_review(&review, call->broker, path))
        git_each_listed(call->broker->host_root, review.checkout, adopt_if_tracked, &review);
}

/* Renames and hard links, which can bring a file under different rules. The source and the
 * destination must both be writable, and for a folder so must both paths of everything in it. */
#include "launcher/init/broker/handlers.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "launcher/init/broker/authorize.h"
#include "launcher/init/broker/broker.h"
#include "launcher/init/broker/git_config_save.h"
#include "launcher/init/broker/git_guard.h"
#include "launcher/init/broker/git_index_save.h"
#include "launcher/init/broker/hidden_sibling.h"
#include "launcher/init/broker/move_watch.h"
#include "launcher/init/broker/recording.h"
#include "policy/fs/fs_scan.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MOST_ENTRIES_AT_ONCE 1000
/* The result of a check that has to be made again in another way. No handler returns it. */
#define CHECK_AGAIN INT_MIN

/* How a folder's contents are checked. */
enum move_check {
    CHECK_IF_SMALL,
    CHECK_UNLOCKED, /* see move_watch.h */
    CHECK_LOCKED,
};

struct move {
    const struct notification *call;
    const struct target *source, *destination;
    struct fs_history afterwards;
    char from[PATH_MAX], to[PATH_MAX];
    unsigned depth;
    size_t entries_left;
};

static int check_contents(struct move *move, int parent, const char *name);

/* A path under the destination doesn't exist yet, so this asks about its twin under the source. */
static bool will_predate_run(void *context, const char *path)
{
    const struct move *move = context;
    const struct fs_history *now = &move->call->broker->created.view;
    char origin[PATH_MAX];
    if (!path_within(path, move->destination->path))
        return now->predates_run(now->context, path);
    return !text_format(origin, sizeof origin, "%s%s", move->source->path,
                        path + strlen(move->destination->path)) ||
           now->predates_run(now->context, origin);
}

static int check_path(const struct move *move, const char *path, bool link,
                      const struct fs_history *history)
{
    const struct fs_rules *rules = move->call->broker->rules;
    struct verdict verdict =
        link ? fs_judge_link(rules, path, history) : fs_judge(rules, FS_WRITE, path, history);
    return verdict_allows(&verdict) ? 0 : authorize_record(move->call, path, &verdict);
}

static int check_entry(struct move *move, int folder, const struct dirent *entry)
{
    struct stat status = {.st_mode = (mode_t)DTTOIF(entry->d_type)};
    if (move->entries_left-- == 0)
        return CHECK_AGAIN;
    if (entry->d_type == DT_UNKNOWN &&
        fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return errno;
    if (!path_join(move->from, move->from, entry->d_name) ||
        !path_join(move->to, move->to, entry->d_name))
        return ENAMETOOLONG;
    bool link = S_ISLNK(status.st_mode);
    int result = check_path(move, move->from, link, &move->call->broker->created.view);
    if (result == 0)
        result = check_path(move, move->to, link, &move->afterwards);
    if (result == 0 && S_ISDIR(status.st_mode))
        result = check_contents(move, folder, entry->d_name);
    path_up(move->from);
    path_up(move->to);
    return result;
}

static int check_entries(struct move *move, DIR *folder)
{
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry)
            return errno;
        bool dots = text_equal(entry->d_name, ".") || text_equal(entry->d_name, "..");
        int result = dots ? 0 : check_entry(move, dirfd(folder), entry);
        if (result != 0)
            return result;
    }
}

/* A folder that can't be listed may hold anything, and so can't be moved. */
static int check_contents(struct move *move, int parent, const char *name)
{
    if (move->depth == FS_SCAN_MAX_DEPTH)
        return ELOOP;
    AUTO_FD int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        return errno;
    fd_take(&fd);
    move->depth++;
    int result = check_entries(move, folder);
    move->depth--;
    closedir(folder);
    return result;
}

static bool rules_reach_into(const struct fs_rules *rules, const char *path)
{
    FS_EACH (rule, rules, FS_EXCEPT_READ, FS_ALLOW_SOCKET)
        if (path_within(rule->base, path))
            return true;
    return fs_reaches_into(rules, FS_DENY_READ, path) ||
           fs_reaches_into(rules, FS_DENY_WRITE, path);
}

static int check_move(const struct notification *call, const struct target *source,
                      const struct target *destination, enum move_check how)
{
    const struct fs_rules *rules = call->broker->rules;
    enum change change = change_of_entry(source->status.st_mode);
    bool replaces_link = destination->exists && S_ISLNK(destination->status.st_mode);
    struct verdict verdict = authorize_verdict(call, source, change);
    int result = authorize_record_or_ask(call, source, source, &verdict);
    if (result != 0)
        return result;
    if (git_guard_refuses_move(call, source, destination, &verdict))
        return authorize_record(call, destination->path, &verdict);
    verdict = authorize_verdict(call, destination, replaces_link ? CHANGE_LINK : change);
    result = authorize_record_or_ask(call, destination, source, &verdict);
    if (result != 0 || !S_ISDIR(source->status.st_mode) ||
        fs_is_sandbox_private(rules, source->path) ||
        !(rules_reach_into(rules, source->path) || rules_reach_into(rules, destination->path)))
        return result;
    struct move move = {call, source, destination, {will_predate_run, &move}};
    move.afterwards.knows_git = call->broker->created.view.knows_git;
    move.afterwards.root = call->broker->created.view.root;
    text_copy(move.from, PATH_MAX, source->path);
    text_copy(move.to, PATH_MAX, destination->path);
    move.entries_left = how == CHECK_IF_SMALL ? MOST_ENTRIES_AT_ONCE : SIZE_MAX;
    if (how != CHECK_UNLOCKED)
        return check_contents(&move, source->parent, source->name);
    struct move_watch watch = {source->path, destination->path};
    move_watch_begin(call->broker, &watch);
    result = check_contents(&move, source->parent, source->name);
    return move_watch_end(call->broker, &watch) ? result : CHECK_AGAIN;
}

static bool crosses_private_boundary(const struct notification *call, const struct target *a,
                                     const struct target *b)
{
    return fs_is_sandbox_private(call->broker->rules, a->path) !=
           fs_is_sandbox_private(call->broker->rules, b->path);
}

/* The errno that the kernel would return before checking any permission, in the kernel's order. */
static int rename_precheck(const struct notification *call, const struct target *from,
                           const struct target *to)
{
    bool exchange = (unsigned)call->flags & RENAME_EXCHANGE;
    if (crosses_private_boundary(call, from, to))
        return EXDEV;
    if (!from->exists)
        return ENOENT;
    if ((unsigned)call->flags & RENAME_NOREPLACE && to->exists)
        return EEXIST;
    if (exchange && !to->exists)
        return ENOENT;
    if (path_within(to->path, from->path) && !text_equal(from->path, to->path))
        return EINVAL;
    if (path_within(from->path, to->path) && !text_equal(from->path, to->path))
        return exchange ? EINVAL : ENOTEMPTY;
    if (exchange && to->slash && !S_ISDIR(to->status.st_mode))
        return ENOTDIR;
    bool wants_folder = from->slash || (to->slash && !exchange);
    return wants_folder && !S_ISDIR(from->status.st_mode) ? ENOTDIR : 0;
}

/* A file that takes a name such as new.pem must stay writable under it. */
static void record_new_name(const struct notification *call, const struct target *to, int parent)
{
    FS_EACH (deny, call->broker->rules, FS_DENY_WRITE, FS_DENY_WRITE)
        if (deny->flags & FS_SECRET && fs_matches_exactly(deny, to->path)) {
            created_files_add(&call->broker->created, parent, to->name);
            return;
        }
}

static int note_checkouts(const struct notification *call, const struct target *from,
                          const struct target *to)
{
    int result = gitlink_note_write(call->broker, to->path);
    return result == 0 && S_ISDIR(from->status.st_mode)
               ? gitlink_note_move(call->broker, from->path, to->path)
               : result;
}

static int make_rename(const struct notification *call, const struct target *from,
                       const struct target *to)
{
    struct created_files *created = &call->broker->created;
    AUTO_FD int from_parent = -1;
    AUTO_FD int to_parent = -1;
    unsigned flags = (unsigned)call->flags;
    int result = authorize_open_parent(call, from, CHANGE_ENTRY, &from_parent);
    if (result != 0)
        return result;
    if (hidden_sibling_replaces(call, from, to)) {
        result = recording_before_copy(call, from, from_parent, to, from_parent, RECORD_CONTENTS);
        return result != 0 ? result : hidden_sibling_save(from_parent, from->name, to->name);
    }
    if ((result = authorize_open_parent(call, to, CHANGE_ENTRY, &to_parent)) != 0)
        return result;
    if (!flags && S_ISREG(from->status.st_mode) && git_index_is_guarded(call, to->path)) {
        result = recording_before_copy(call, from, from_parent, to, to_parent, RECORD_REMOVAL);
        return result != 0 ? result : git_index_save(call, from, from_parent, to, to_parent);
    }
    if ((result = recording_before_move(call, from, from_parent, to, to_parent)) != 0)
        return result;
    if ((result = git_index_before_move(call, from, from_parent, to, to_parent)) != 0 ||
        (flags == RENAME_EXCHANGE &&
         (result = git_index_before_move(call, to, to_parent, from, from_parent)) != 0))
        return result;
    if ((result = note_checkouts(call, from, to)) != 0 ||
        (flags == RENAME_EXCHANGE && (result = note_checkouts(call, to, from)) != 0))
        return result;
    bool replaces = !flags && to->exists && !same_file(&from->status, &to->status);
    uint32_t ticket = replaces ? created_files_ticket(created, &to->status) : 0;
    if (renameat2(from_parent, from->name, to_parent, to->name, flags) != 0)
        return errno;
    created_files_forget(created, &to->status, ticket);
    if (!S_ISDIR(from->status.st_mode))
        record_new_name(call, to, to_parent);
    git_guard_review_config(call, to->path, to_parent);
    return 0;
}

static int try_rename(const struct notification *call, enum move_check how)
{
    TARGET(from);
    TARGET(to);
    unsigned flags = (unsigned)call->flags;
    if (flags && flags != RENAME_NOREPLACE && flags != RENAME_EXCHANGE)
        return NOTIFY_CONTINUE;
    int result = target_of_argument(&from, call, 0, 0);
    if (result != 0 || from.dots)
        return authorize_obstacle(call, &from, result);
    if ((result = target_of_argument(&to, call, 1, 0)) != 0 || to.dots)
        return authorize_obstacle(call, &to, result);
    hidden_sibling_reveal(call, &from);
    if ((result = rename_precheck(call, &from, &to)) != 0)
        return result;
    if (git_config_is_saved_by(call, &from, &to))
        return recording_settle(call, git_config_save(call, &from, &to));
    if ((result = check_move(call, &from, &to, how)) != 0 ||
        (flags == RENAME_EXCHANGE && (result = check_move(call, &to, &from, how)) != 0))
        return result;
    return authorize_is_direct(call, &to) ? NOTIFY_CONTINUE
                                          : recording_settle(call, make_rename(call, &from, &to));
}

static void *rename_large_folder(void *argument)
{
    AUTO_FREE struct notification *call = argument;
    struct caller_cache cache = {0};
    call->cache = &cache;
    int result = pthread_rwlock_wrlock(&call->broker->names);
    if (result == 0) {
        if ((result = try_rename(call, CHECK_UNLOCKED)) == CHECK_AGAIN)
            result = try_rename(call, CHECK_LOCKED);
        pthread_rwlock_unlock(&call->broker->names);
    }
    notify_answer(call, result);
    notify_forget_callers(&cache);
    return NULL;
}

/* A large folder gets a thread of its own, since this may be the only one that serves calls. */
int handle_rename(struct notification *call)
{
    int result = try_rename(call, CHECK_IF_SMALL);
    if (result != CHECK_AGAIN)
        return result;
    struct notification *copy =
        call->broker->flags & LOCKDOWN_ONE_THREAD ? NULL : malloc(sizeof *copy);
    if (copy) {
        *copy = *call;
        if (notify_start_thread(rename_large_folder, copy))
            return NOTIFY_ANSWERED;
    }
    free(copy);
    return try_rename(call, CHECK_LOCKED);
}

/* A stream that the user redirected is writable for this run only, and must not get a hard link
 * that is writable in the next. So a descriptor is checked by its current or last path. */
static bool find_held_name(struct target *from)
{
    static const char gone[] = " (deleted)";
    if (own_descriptor_path(from->held, from->path) != 0 || from->path[0] != '/')
        return false;
    if (text_ends(from->path, gone))
        from->path[strlen(from->path) - strlen(gone)] = '\0';
    return true;
}

/* Linking to a file that is merely read-only fails with EXDEV, so that callers copy it instead. */
static int check_link_source(const struct notification *call, struct target *from,
                             const struct target *to)
{
    if (from->held >= 0 && from->status.st_nlink == 0)
        return 0;
    if (from->held >= 0 && !find_held_name(from))
        return EXDEV;
    struct verdict verdict = authorize_verdict(call, from, CHANGE_CONTENTS);
    if (!verdict_allows(&verdict))
        return verdict.pattern ? authorize_record(call, from->path, &verdict) : EXDEV;
    return crosses_private_boundary(call, from, to) ? EXDEV : 0;
}

static int make_link(const struct notification *call, const struct target *from,
                     const struct target *to, int parent)
{
    AUTO_FD int from_parent = -1;
    struct stat real;
    if (from->held >= 0) {
        struct descriptor_name held = own_descriptor_name(from->held);
        int result = recording_before(call, to, parent, RECORD_ENTRY);
        if (result != 0)
            return result;
        return linkat(AT_FDCWD, held.text, parent, to->name, AT_SYMLINK_FOLLOW) == 0 ? 0 : errno;
    }
    int result = authorize_open_parent(call, from, CHANGE_CONTENTS, &from_parent);
    if (result != 0)
        return result;
    /* A masked file, such as a host's socket, must not get a second name that is unmasked. */
    if (fstatat(from_parent, from->name, &real, AT_SYMLINK_NOFOLLOW) != 0)
        return errno;
    if (!same_file(&real, &from->status))
        return EXDEV;
    if ((result = git_index_distrust(call, from->path, from_parent)) != 0 ||
        (result = recording_before_move(call, from, from_parent, to, parent)) != 0)
        return result;
    return linkat(from_parent, from->name, parent, to->name, 0) == 0 ? 0 : errno;
}

int handle_link(struct notification *call)
{
    TARGET(from);
    TARGET(to);
    AUTO_FD int parent = -1;
    if (call->flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH))
        return EINVAL;
    int result = target_of_file(&from, call, call->flags & AT_SYMLINK_FOLLOW);
    if (result != 0)
        return authorize_obstacle(call, &from, result);
    if ((result = target_of_argument(&to, call, 1, 0)) != 0)
        return authorize_obstacle(call, &to, result);
    if (to.exists || to.slash)
        return to.exists ? EEXIST : ENOENT;
    struct verdict refusal;
    if (git_guard_refuses_move(call, &from, &to, &refusal))
        return authorize_record(call, to.path, &refusal);
    if ((result = check_link_source(call, &from, &to)) != 0 ||
        (result = authorize(call, &to, change_of_entry(from.status.st_mode), &parent)) != 0)
        return result;
    if ((result = make_link(call, &from, &to, parent)) == 0)
        record_new_name(call, &to, parent);
    return result;
}

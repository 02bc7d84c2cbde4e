#include "launcher/history/linux/store.h"

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#define COMMAND_FILE "command"
#define COMMAND_MAX_BYTES 4096
#define PRUNED_FILE "pruned"
#define PRUNE_INTERVAL_NS (3600 * NANOSECONDS)
/* A run that saves this part of the limit is a reason to prune at once. */
#define NOTABLE_PART 1024

bool stored_run_open(struct stored_run *run, const char *store, uint32_t id, struct error *error)
{
    struct saved_name name = journal_run_name(id);
    struct flock lock = {.l_type = F_WRLCK};
    char path[PATH_MAX];
    *run = (struct stored_run){id, -1, -1};
    if (!path_join(path, store, name.text))
        return fail(error, "the path of the state folder is too long; set XDG_STATE_HOME");
    if ((run->folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)) < 0 ||
        (run->journal = openat(run->folder, JOURNAL_FILE, O_RDONLY | O_NONBLOCK | O_CLOEXEC)) < 0 ||
        fcntl(run->journal, F_OFD_GETLK, &lock) != 0)
        return fail_errno(error, "can't open run %s in %s", name.text, store);
    run->live = lock.l_type != F_UNLCK;
    return journal_read_header(run->journal, &run->header, error) ||
           fail_within(error, "can't use run %s in %s", name.text, store);
}

void stored_run_close(struct stored_run *run)
{
    fd_close(&run->journal);
    fd_close(&run->folder);
}

bool stored_run_set_command(const struct stored_run *run, const char *line)
{
    AUTO_FD int fd =
        openat(run->folder, COMMAND_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    return fd >= 0 && fd_write_all(fd, line, strnlen(line, COMMAND_MAX_BYTES));
}

void stored_run_command(const struct stored_run *run, struct buffer *out)
{
    struct error ignored;
    AUTO_FD int fd = openat(run->folder, COMMAND_FILE, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0 && !file_read_fd(fd, COMMAND_MAX_BYTES, out, &ignored))
        buffer_free(out);
}

static int newest_first(const void *left, const void *right)
{
    const struct run_heading *a = left, *b = right;
    return (a->header.started < b->header.started) - (a->header.started > b->header.started);
}

bool store_list(const char *store, struct run_list *list, struct error *error)
{
    AUTO_BUFFER struct buffer items = {0};
    *list = (struct run_list){0};
    DIR *folder = opendir(store);
    if (!folder)
        return errno == ENOENT || fail_errno(error, "can't list the history in %s", store);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        STORED_RUN(run);
        uint32_t id;
        if (!journal_parse_run(entry->d_name, &id))
            continue;
        if (stored_run_open(&run, store, id, error))
            buffer_add(&items, &(struct run_heading){id, run.header, run.live},
                       sizeof(struct run_heading));
        else
            list->unreadable += error->code != ENOENT;
    }
    closedir(folder);
    if (items.failed)
        return fail_memory(error);
    list->count = items.size / sizeof *list->items;
    list->items = list->count ? (void *)buffer_take(&items) : NULL;
    if (list->items)
        qsort(list->items, list->count, sizeof *list->items, newest_first);
    return true;
}

void store_remove_tree(int parent, const char *name)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        fd_close(&fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, "..") &&
            unlinkat(fd, entry->d_name, 0) != 0 && errno == EISDIR)
            store_remove_tree(fd, entry->d_name);
    closedir(folder);
    unlinkat(parent, name, AT_REMOVEDIR);
}

/* The journal goes first, so that half a run is never taken for a whole one. An undo holds the
 * folder's lock. */
static void remove_run(int store, const char *name)
{
    AUTO_FD int folder = openat(store, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder >= 0 && flock(folder, LOCK_EX | LOCK_NB) == 0 &&
        (unlinkat(folder, JOURNAL_FILE, 0) == 0 || errno == ENOENT))
        store_remove_tree(store, name);
}

static bool is_older_than_interval(int folder, const char *name)
{
    struct file_state state;
    return file_state_read(folder, name, &state, NULL) != 0 ||
           file_time_now() - state.changed > PRUNE_INTERVAL_NS;
}

/* A run that was killed before it had a journal, or while it was being removed. */
static void remove_remains(const char *store)
{
    DIR *folder = opendir(store);
    char journal[NAME_MAX];
    uint32_t id;
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (journal_parse_run(entry->d_name, &id) &&
            text_format(journal, sizeof journal, "%s/" JOURNAL_FILE, entry->d_name) &&
            faccessat(dirfd(folder), journal, F_OK, 0) != 0 && errno == ENOENT &&
            is_older_than_interval(dirfd(folder), entry->d_name))
            remove_run(dirfd(folder), entry->d_name);
    closedir(folder);
}

static void prune_project(const char *store, uint64_t max_size)
{
    struct run_list list;
    struct error ignored;
    uint64_t now = file_time_now(), size = 0;
    AUTO_FD int folder = open(store, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 || !store_list(store, &list, &ignored))
        return;
    for (size_t i = 0; i < list.count; i++) {
        const struct run_heading *run = &list.items[i];
        struct saved_name name = journal_run_name(run->id);
        size += run->header.saved_bytes;
        if (!run->live && (run->header.expires < now || (i && size > max_size)))
            remove_run(folder, name.text);
    }
    free(list.items);
    remove_remains(store);
}

static void prune_expired(const char *history)
{
    char store[PATH_MAX];
    DIR *folder = opendir(history);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.' && path_join(store, history, entry->d_name))
            prune_project(store, UINT64_MAX);
    closedir(folder);
}

void store_prune(const char *store, uint64_t max_size, uint64_t new_bytes)
{
    char history[PATH_MAX];
    AUTO_FD int folder = open(store, O_PATH | O_DIRECTORY | O_CLOEXEC);
    bool due = folder >= 0 && is_older_than_interval(folder, PRUNED_FILE);
    if (due || new_bytes >= max_size / NOTABLE_PART)
        prune_project(store, max_size);
    if (!due || !text_copy(history, sizeof history, store) || !path_up(history))
        return;
    AUTO_FD int stamp = openat(folder, PRUNED_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (stamp >= 0)
        futimens(stamp, NULL);
    prune_expired(history);
}

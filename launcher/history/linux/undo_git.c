#include "launcher/history/linux/undo_git.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include <errno.h>
#include <fts.h>
#include <string.h>

#define OBJECTS "/objects/"
#define REFS "/refs/"
#define PACKED_REFS_MAX_BYTES ((size_t)256 << 20)

/* The entries of a git directory that can refer to objects. `shallow` lists the commits whose
 * parents are absent on purpose. */
static const char *const roots[] = {"HEAD", "index",     "packed-refs", "refs",
                                    "logs", "worktrees", "reftable",    "shallow"};

struct repository {
    char gitdir[PATH_MAX];
    size_t first, end; /* the steps at and in `gitdir` */
    bool is_new;
};

/* Whether what follows "objects/" is a folder of loose objects or of packs, or is in one. */
static bool holds_objects(const char *rest)
{
    size_t length = strcspn(rest, "/");
    return length == 2 ? strspn(rest, "0123456789abcdef") == 2
                       : length == strlen("pack") && text_starts(rest, "pack");
}

/* The length of the git directory's path, if this is the path of an object. Otherwise 0. */
static size_t gitdir_length(const char *path)
{
    for (const char *at = path; (at = strstr(at, OBJECTS)); at++)
        if (holds_objects(at + strlen(OBJECTS)))
            return (size_t)(at - path);
    return 0;
}

static bool is_gitdir(const char *folder)
{
    char path[PATH_MAX];
    struct stat status;
    return path_join(path, folder, "HEAD") && lstat(path, &status) == 0 &&
           path_join(path, folder, "refs") && lstat(path, &status) == 0;
}

static bool is_in_root(const struct repository *repository, const char *path)
{
    const char *rest = path + strlen(repository->gitdir);
    for (size_t i = 0; *rest && i < COUNT_OF(roots); i++)
        if (path_within(rest + 1, roots[i]))
            return true;
    return false;
}

static const char *path_of(const struct undo *undo, size_t index, char space[PATH_MAX])
{
    return change_path(undo->set, &undo->set->items[index], space);
}

/* The set is in order, so a folder's steps lie together, around the one at `index`. */
static void find_steps(const struct undo *undo, struct repository *repository, size_t index)
{
    char space[PATH_MAX];
    size_t first = index, end = index + 1;
    while (first && path_within(path_of(undo, first - 1, space), repository->gitdir))
        first--;
    while (end < undo->set->count && path_within(path_of(undo, end, space), repository->gitdir))
        end++;
    repository->first = first;
    repository->end = end;
    repository->is_new = text_equal(path_of(undo, first, space), repository->gitdir) &&
                         !undo->set->items[first].before_mode;
}

static bool is_recent(const struct undo *undo, struct timespec modified)
{
    uint64_t started = undo->run->header.started;
    time_t seconds = (time_t)(started / NANOSECONDS);
    return modified.tv_sec != seconds ? modified.tv_sec > seconds
                                      : modified.tv_nsec > (long)(started % NANOSECONDS);
}

/* Counts the files in one root that were written since the run began. Returns false if some
 * couldn't be looked at. */
static bool count_recent(const struct undo *undo, char *root, size_t *count)
{
    FTS *walk = fts_open((char *[]){root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    bool complete = walk != NULL;
    for (const FTSENT *entry; complete && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_F)
            *count += is_recent(undo, entry->fts_statp->st_mtim);
        else if (entry->fts_info == FTS_NS || entry->fts_info == FTS_DNR ||
                 entry->fts_info == FTS_ERR)
            complete = entry->fts_errno == ENOENT;
    }
    if (walk)
        fts_close(walk);
    return complete;
}

/* Whether there are more recent files in the roots than the undo will take back. */
static bool is_in_use(const struct undo *undo, const struct repository *repository)
{
    char path[PATH_MAX];
    size_t recent = 0, undone = 0;
    for (size_t i = repository->first; i < repository->end; i++) {
        const struct undo_step *step = &undo->steps[i];
        if (!is_in_root(repository, path_of(undo, i, path)))
            continue;
        if (step->action == UNDO_LEAVE)
            return true;
        undone += step->action == UNDO_RESTORE && S_ISREG(step->now_mode) &&
                  is_recent(undo, undo_state_now(undo, step).modified);
    }
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        if (!path_join(path, repository->gitdir, roots[i]) || !count_recent(undo, path, &recent))
            return true;
    return recent > undone;
}

/* A file that the run moved here is no object of git's making, and goes back. */
static void keep_new_files(struct undo *undo, const struct repository *repository)
{
    char space[PATH_MAX];
    size_t length = strlen(repository->gitdir);
    for (size_t i = repository->first; i < repository->end; i++) {
        const struct path_change *change = &undo->set->items[i];
        const char *path = path_of(undo, i, space);
        bool is_needed = gitdir_length(path) == length || text_equal(path + length, "/lfs") ||
                         path_within(path + length, "/lfs/objects") ||
                         (repository->is_new &&
                          (is_in_root(repository, path) || text_equal(path + length, "/objects")));
        if (is_needed && undo->steps[i].action == UNDO_RESTORE && !change->before_mode &&
            !change->after_origin)
            undo_keep_for_git(undo, &undo->steps[i]);
    }
}

void undo_git_keep_objects(struct undo *undo)
{
    struct repository repository = {0};
    for (size_t i = 0; i < undo->set->count; i++) {
        char space[PATH_MAX];
        if (undo->steps[i].action != UNDO_RESTORE || undo->set->items[i].before_mode)
            continue;
        const char *path = path_of(undo, i, space);
        size_t length = gitdir_length(path);
        if (!length ||
            (length == strlen(repository.gitdir) && path_within(path, repository.gitdir)))
            continue;
        text_format(repository.gitdir, PATH_MAX, "%.*s", (int)length, path);
        if (!is_gitdir(repository.gitdir))
            continue;
        find_steps(undo, &repository, i);
        if (is_in_use(undo, &repository))
            keep_new_files(undo, &repository);
    }
}

static bool revives_file(const struct undo *undo, size_t index)
{
    const struct path_change *change = &undo->set->items[index];
    const struct undo_step *file = undo_step_of(undo, change->origin);
    return undo->steps[index].action == UNDO_RESTORE && !undo->steps[index].now_mode &&
           S_ISREG(change->before_mode) && file && file->saved;
}

/* Whether something other than the run has written the file since the run began. */
static bool is_others_work(const struct undo *undo, const struct repository *repository,
                           const char *path)
{
    char space[PATH_MAX];
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    for (size_t i = repository->first; i < repository->end; i++)
        if (text_equal(path_of(undo, i, space), path))
            return !undo->steps[i].as_after && !undo->steps[i].as_before;
    return is_recent(undo, status.st_mtim);
}

/* A ref's line is its object, a space and its name. */
static bool read_packed_names(const char *path, struct key_marks *names)
{
    AUTO_BUFFER struct buffer text = {0};
    struct error ignored;
    if (!file_read(path, PACKED_REFS_MAX_BYTES, &text, &ignored))
        return false;
    for (const char *line = buffer_text(&text); *line;) {
        size_t length = strcspn(line, "\n");
        const char *space = memchr(line, ' ', length);
        if (space && !key_marks_set(names, space + 1, (size_t)(line + length - space - 1), 1))
            return false;
        line += length + (line[length] == '\n');
    }
    return true;
}

/* If packed-refs can't be read, any ref may be in it. */
static void leave_packed(struct undo *undo, const struct repository *repository)
{
    char path[PATH_MAX];
    struct key_marks names = {0};
    if (!path_join(path, repository->gitdir, "packed-refs") ||
        !is_others_work(undo, repository, path))
        return;
    bool known = key_marks_init(&names) && read_packed_names(path, &names);
    for (size_t i = repository->first; i < repository->end; i++) {
        const char *rest = path_of(undo, i, path) + strlen(repository->gitdir);
        if (revives_file(undo, i) && text_starts(rest, REFS) &&
            (!known || key_marks_get(&names, rest + 1, strlen(rest + 1))))
            undo_leave(undo, &undo->steps[i], UNDO_CHANGED_SINCE, 0);
    }
    key_marks_free(&names);
}

void undo_git_leave_packed_refs(struct undo *undo)
{
    struct repository repository = {0};
    for (size_t i = 0; !undo->options.force && i < undo->set->count; i++) {
        char space[PATH_MAX];
        if (!revives_file(undo, i))
            continue;
        const char *path = path_of(undo, i, space);
        for (const char *at = path; (at = strstr(at, REFS)); at++) {
            text_format(repository.gitdir, PATH_MAX, "%.*s", (int)(at - path), path);
            if (!is_gitdir(repository.gitdir))
                continue;
            find_steps(undo, &repository, i);
            leave_packed(undo, &repository);
            /* What follows the refs, such as worktrees, has no packed-refs of its own. */
            i = repository.end - 1;
            break;
        }
    }
}

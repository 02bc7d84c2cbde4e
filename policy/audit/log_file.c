#include "policy/audit/log_file.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/path_resolve.h"
#include "base/system_path.h"
#include "base/text.h"
#include "policy/fs/autorun.h"
#include "policy/sensitive.h"
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* O_PATH needs no permission to list the folder. */
#ifdef O_PATH
#define FOLDER_FLAGS (O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
#else
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
#endif

struct log_search {
    const struct context *context;
    struct log_place *place;
    char refused[PATH_MAX]; /* the symlink that was not followed, or "" */
};

/* Returns the descriptor that /dev/fd/N, /dev/stdout or the like names, or -1 for any other
 * path. */
static int log_file_descriptor(const char *path)
{
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    uint64_t fd;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        size_t length = strlen(folders[i]);
        if (text_starts(path, folders[i]) &&
            text_number(path + length, strlen(path + length), INT_MAX, &fd))
            return (int)fd;
    }
    if (text_equal(path, "/dev/stdout"))
        return STDOUT_FILENO;
    return text_equal(path, "/dev/stderr") ? STDERR_FILENO : -1;
}

/* A descriptor with FD_CLOEXEC can't have been inherited. It is one of picket's own, so refuse
 * it. */
static int dup_inherited(int fd)
{
    if (fcntl(fd, F_GETFD) == 0 && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
        return fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    errno = EBADF;
    return -1;
}

static bool resolves_to(const char *base, const char *name, const char *folder)
{
    char path[PATH_MAX], real[PATH_MAX];
    return *base && path_join(path, base, name) && path_resolve(path, NULL, real) == 0 &&
           text_equal(real, folder);
}

static bool is_safe_folder(const struct context *context, const char *folder)
{
    char real[PATH_MAX];
    return path_within(folder, "/proc") || resolves_to(context->state, "", folder) ||
           system_path(folder, real);
}

/* People link their home folder, or a part of the way to their state, to another disk. */
static bool leads_to_state(const struct context *context, const char *folder)
{
    return (*context->home && path_within(context->home, folder)) ||
           resolves_to(context->home, "", folder) || resolves_to(context->home, ".local", folder) ||
           resolves_to(context->home, ".local/state", folder);
}

static bool visit_symlink(void *argument, const struct path_link *link)
{
    struct log_search *search = argument;
    char path[PATH_MAX], folder[PATH_MAX];
    text_format(path, sizeof path, "%.*s", (int)link->length, link->spelling);
    text_copy(folder, sizeof folder, path);
    path_up(folder);
    search->place->is_linked |= link->last;
    search->place->is_magic = link->last && path_within(folder, "/proc");
    if (is_safe_folder(search->context, folder) ||
        (!link->last && leads_to_state(search->context, folder)))
        return !search->place->is_magic;
    text_copy(search->refused, PATH_MAX, path);
    return false;
}

static bool resolve_place(struct log_place *place, const struct context *context, const char *path,
                          struct error *error)
{
    struct log_search search = {context, place, ""};
    struct path_resolver resolver = {.visit = visit_symlink, .context = &search};
    int code = path_resolve(path, &resolver, place->path);
    if (*search.refused)
        return fail(error,
                    "can't write to %s: %s is a symlink that a sandboxed command could have made; "
                    "remove it, or name its target instead",
                    path, search.refused);
    errno = code;
    return !code || code == ENOENT || fail_errno(error, "can't write to %s", path);
}

/* Opens a normalized path without following any symlink. Returns -1 with the cause in errno. */
static int open_folder(const char *path, bool make)
{
    char names[PATH_MAX], *rest;
    text_copy(names, sizeof names, path);
    int folder = open("/", FOLDER_FLAGS);
    for (const char *name = strtok_r(names, "/", &rest); name && folder >= 0;
         name = strtok_r(NULL, "/", &rest)) {
        AUTO_FD int parent = folder;
        folder = openat(parent, name, FOLDER_FLAGS);
        if (folder < 0 && errno == ENOENT && make &&
            (mkdirat(parent, name, 0700) == 0 || errno == EEXIST))
            folder = openat(parent, name, FOLDER_FLAGS);
    }
    return folder;
}

/* Whether the path is `name`, or lies in it, in any folder other than `except`. */
static bool passes_through(const char *path, const char *name, const char *except)
{
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        size_t length = (size_t)(slash - path);
        if (path_within(slash + 1, name) &&
            !(*except && strlen(except) == length && strncmp(path, except, length) == 0))
            return true;
    }
    return false;
}

/* Any folder may be a project's. */
static const char *purpose_in_project(const struct context *context, const char *path)
{
    if (passes_through(path, ".git", ""))
        return "git's hooks and settings";
    if (fnmatch("*[/.]fence.json", path, 0) == 0 || fnmatch("*[/.]fence.jsonc", path, 0) == 0)
        return "a policy";
    AUTORUN_EACH (row) {
        const char *except = row->places & AUTORUN_HOME ? "" : context->home;
        if (row->places & AUTORUN_PROJECT && passes_through(path, row->path, except))
            return row->holds;
    }
    return NULL;
}

/* What the place is for, if a log must stay out of it; otherwise NULL. */
static const char *other_purpose(const struct context *context, const char *path,
                                 const char *resolved, const char *folder)
{
    char spelled[PATH_MAX], state[PATH_MAX];
    path_resolve(context->state, NULL, state); /* it need not exist yet */
    if (*context->state && path_within(folder, state))
        return text_equal(folder, state) ? NULL : "picket's own records";
    text_copy(spelled, sizeof spelled, path);
    path_clean(spelled);
    const char *holds = sensitive_at(context, resolved, FS_WRITE, true);
    if (!holds)
        holds = sensitive_at(context, spelled, FS_WRITE, true);
    return holds ? holds : purpose_in_project(context, resolved);
}

bool log_place_find(struct log_place *place, const struct context *context, const char *path,
                    bool make_folders, struct error *error)
{
    char folder[PATH_MAX];
    *place = (struct log_place){.folder = -1, .inherited = log_file_descriptor(path)};
    if (place->inherited >= 0)
        return text_copy(place->path, PATH_MAX, path) || fail(error, "the log's path is too long");
    if (!resolve_place(place, context, path, error))
        return false;
    text_copy(folder, sizeof folder, place->path);
    path_up(folder);
    const char *purpose = other_purpose(context, path, place->path, folder);
    if (purpose)
        return fail(error, "can't write to %s: that path is reserved for %s; choose another file",
                    path, purpose);
    place->folder = open_folder(folder, make_folders);
    if (place->folder < 0)
        return fail_errno(error, "can't write to %s", path);
    place->is_safe = is_safe_folder(context, folder);
    return true;
}

void log_place_close(struct log_place *place)
{
    fd_close(&place->folder);
}

static bool check_kind(const struct log_place *place, const struct stat *status,
                       struct error *error)
{
    if (S_ISFIFO(status->st_mode) && !place->is_safe)
        return fail(error,
                    "can't write to %s: it is a FIFO that a sandboxed command could have made; "
                    "if it is yours, name /dev/fd/3 instead and add 3>FIFO",
                    place->path);
    if (S_ISREG(status->st_mode) && status->st_nlink > 1 && !place->is_safe)
        return fail(error,
                    "can't write to %s: it is a hard link that a sandboxed command could have "
                    "made; remove it, or choose another file",
                    place->path);
    return S_ISREG(status->st_mode) || S_ISFIFO(status->st_mode) || S_ISCHR(status->st_mode) ||
           fail(error, "can't write to %s: it is not a file, a pipe or a terminal", place->path);
}

static int open_by_name(const struct log_place *place, bool *is_stream, struct error *error)
{
    const char *name = path_base(place->path);
    struct stat status;
    bool exists = fstatat(place->folder, name, &status, 0) == 0;
    if (exists && !check_kind(place, &status, error))
        return -1;
    *is_stream = exists && !S_ISREG(status.st_mode);
    int flags = O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | (*is_stream ? O_WRONLY : O_RDWR) |
                (place->is_magic ? 0 : O_CREAT | O_NOFOLLOW);
    AUTO_FD int fd = openat(place->folder, name, flags, 0600);
    if (fd < 0 && errno == ENXIO)
        error_set(error, "can't write to %s: nothing reads from it; start the reader first",
                  place->path);
    else if (fd < 0 || fstat(fd, &status) != 0)
        error_set_errno(error, "can't write to %s", place->path);
    else if (*is_stream == S_ISREG(status.st_mode))
        error_set(error, "can't write to %s: it was replaced while it was opened", place->path);
    else if (check_kind(place, &status, error))
        return fd_take(&fd);
    return -1;
}

int log_file_open(const struct log_place *place, bool *is_stream, struct error *error)
{
    if (place->inherited < 0)
        return open_by_name(place, is_stream, error);
    *is_stream = true;
    int fd = dup_inherited(place->inherited);
    if (fd < 0 && errno == EBADF)
        error_set(error, "can't write to %s: descriptor %d is not open for writing", place->path,
                  place->inherited);
    else if (fd < 0)
        error_set_errno(error, "can't write to %s", place->path);
    return fd;
}

bool log_folder_make(const struct context *context, char folder[PATH_MAX], struct error *error)
{
    struct log_place place = {0};
    if (!resolve_place(&place, context, folder, error))
        return false;
    AUTO_FD int made = open_folder(place.path, true);
    if (made < 0)
        return fail_errno(error, "can't make the folder %s", folder);
    return text_copy(folder, PATH_MAX, place.path);
}

#include "proxy/secrets/host_paths.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/core/rule_path.h"
#include "policy/fs/fs_rules.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Denies are not considered: a file that is protected now may not have been in an earlier run. */
bool host_path_is_exposed(struct secret_host_view view, const char *path)
{
    char home[PATH_MAX];
    const struct fs_rules *paths = view.paths;
    if (!paths)
        return false;
    if (!fs_is_sandbox_private(paths, path) && fs_find(paths, FS_ALLOW_WRITE, path))
        return true;
    /* Outside any project, the root is the working directory, which may be the home folder. */
    path_resolve(view.context->home[0] ? view.context->home : "/", NULL, home);
    return path_within(path, paths->project) && !path_within(home, paths->project);
}

struct link_search {
    struct secret_host_view view;
    char exposed[PATH_MAX];
};

static bool note_exposed_link(void *context, const struct path_link *link)
{
    struct link_search *search = context;
    char path[PATH_MAX];
    text_format(path, sizeof path, "%.*s", (int)link->length, link->spelling);
    if (host_path_is_exposed(search->view, path))
        text_copy(search->exposed, sizeof search->exposed, path);
    return true;
}

bool host_path_resolve(struct secret_host_view view, const char *path, char real[PATH_MAX],
                       struct error *error)
{
    struct link_search search = {view};
    path_resolve(path, &(struct path_resolver){.visit = note_exposed_link, .context = &search},
                 real);
    return !search.exposed[0] || host_path_is_exposed(view, real) ||
           fail(error,
                "%s is a symlink that a repository or a sandbox could have made; if you mean %s, "
                "name that",
                search.exposed, real);
}

bool host_path_read(struct secret_host_view view, const struct rule *file, size_t limit,
                    char real[PATH_MAX], struct buffer *out, struct error *error)
{
    char path[PATH_MAX];
    struct stat status;
    if (!rule_path(file, view.context, path, error) || !host_path_resolve(view, path, real, error))
        return false;
    AUTO_FD int fd = open(real, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) != 0)
        return fail_errno(error, "can't read %s", path);
    if (!S_ISREG(status.st_mode))
        return fail(error, "%s is not a regular file", path);
    if ((uint64_t)status.st_size > limit)
        return fail(error, "%s is larger than %zu bytes", path, limit);
    size_t size = (size_t)status.st_size;
    if (!buffer_reserve(out, size + 1))
        return fail_memory(error);
    for (ssize_t got; size && (got = read(fd, out->data + out->size, size)) != 0;) {
        if (got < 0 && errno != EINTR)
            return fail_errno(error, "can't read %s", path);
        out->size += got > 0 ? (size_t)got : 0;
        size -= got > 0 ? (size_t)got : 0;
    }
    out->data[out->size] = '\0';
    return true;
}

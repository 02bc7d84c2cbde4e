#include "base/path_resolve.h"

#include "base/path.h"
#include "base/path_alias.h"
#include "base/text.h"
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_LINKS 40

struct resolve_state {
    const struct path_resolver *resolver;
    char *done;
    char pending[PATH_MAX];
    const char *rest; /* in `pending` */
    unsigned links;
    int first_error;
    bool unreachable; /* an earlier component could not be reached */
};

static bool at_end(const char *rest)
{
    return !rest[strspn(rest, "/")];
}

static bool has_parent_step(const char *rest)
{
    return strstr(rest, "/../") || text_ends(rest, "/..");
}

static bool may_follow(const struct resolve_state *progress, char *target)
{
    char spelling[PATH_MAX];
    const struct path_resolver *resolver = progress->resolver;
    if (!resolver->visit)
        return true;
    /* A `..` after a symlink can't be collapsed textually, so such a remainder is left out. */
    const char *rest = has_parent_step(progress->rest) ? "" : progress->rest;
    text_format(spelling, sizeof spelling, "%s%s", progress->done, rest);
    path_clean(spelling);
    struct path_link link = {spelling, strlen(progress->done), at_end(progress->rest), target};
    return resolver->visit(resolver->context, &link);
}

static int follow_symlink(struct resolve_state *progress)
{
    char target[PATH_MAX];
    ssize_t length = readlink(progress->done, target, sizeof target - 1);
    if (length <= 0)
        return length < 0 ? errno : ENOENT;
    target[length] = '\0';
    if (++progress->links > MAX_LINKS)
        return ELOOP;
    if (!may_follow(progress, target))
        return 0;
    size_t head = strlen(target);
    if (!text_copy(target + head, sizeof target - head, progress->rest))
        return ENAMETOOLONG;
    text_copy(progress->pending, PATH_MAX, target);
    progress->rest = progress->pending;
    if (target[0] == '/')
        progress->done[1] = '\0';
    else
        path_up(progress->done);
    return 0;
}

static int examine_component(struct resolve_state *progress)
{
    struct stat status;
    bool last = at_end(progress->rest);
    const char *const *known = progress->resolver->known;
    if ((last && progress->resolver->keep_last) || progress->unreachable ||
        (known[0] && path_within(known[0], progress->done)) ||
        (known[1] && path_within(known[1], progress->done)))
        return 0;
    if (lstat(progress->done, &status) != 0)
        return last ? 0 : errno;
    if (S_ISLNK(status.st_mode))
        return follow_symlink(progress);
    return last || S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
}

static int resolve_component(struct resolve_state *progress)
{
    const char *name = progress->rest + strspn(progress->rest, "/");
    size_t length = strcspn(name, "/"), size = strlen(progress->done);
    progress->rest = name + length;
    if (length <= 2 && strncmp(name, "..", length) == 0) {
        if (length == 2) {
            path_up(progress->done);
            progress->unreachable = false;
        }
        return 0;
    }
    if (size + length + 2 > PATH_MAX) {
        progress->rest = "";
        return ENAMETOOLONG;
    }
    if (size > 1)
        progress->done[size++] = '/';
    memcpy(progress->done + size, name, length);
    progress->done[size + length] = '\0';
    return path_alias_resolve(progress->done) ? examine_component(progress) : 0;
}

int path_resolve(const char *path, const struct path_resolver *resolver, char out[PATH_MAX])
{
    static const struct path_resolver plain = {0};
    struct resolve_state progress;
    progress.resolver = resolver ? resolver : &plain;
    progress.done = out;
    progress.rest = progress.pending;
    progress.links = 0;
    progress.unreachable = false;
    progress.first_error = text_copy(progress.pending, PATH_MAX, path) ? 0 : ENAMETOOLONG;
    text_copy(out, PATH_MAX, "/");
    while (!at_end(progress.rest)) {
        int first_error = resolve_component(&progress);
        progress.unreachable |= first_error != 0;
        if (!progress.first_error)
            progress.first_error = first_error;
    }
    return progress.first_error;
}

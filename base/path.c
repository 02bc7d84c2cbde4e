#include "base/path.h"

#include "base/text.h"
#include <string.h>

bool path_join(char out[PATH_MAX], const char *folder, const char *name)
{
    if (name[0] == '/')
        return text_copy(out, PATH_MAX, name);
    size_t head = strlen(folder), tail = strlen(name);
    size_t slash = head && tail && folder[head - 1] != '/' ? 1 : 0;
    if (head + slash + tail >= PATH_MAX)
        return false;
    memmove(out + head + slash, name, tail + 1);
    memmove(out, folder, head);
    if (slash)
        out[head] = '/';
    return true;
}

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_up(char *path)
{
    char *slash = strrchr(path, '/');
    if (!slash || (slash == path && !slash[1]))
        return false;
    slash[slash == path ? 1 : 0] = '\0';
    return true;
}

void path_clean(char *path)
{
    if (path[0] != '/')
        return;
    size_t size = 0;
    for (const char *at = path + strspn(path, "/"); *at; at += strspn(at, "/")) {
        size_t length = strcspn(at, "/");
        if (length == 2 && at[0] == '.' && at[1] == '.') {
            while (size && path[--size] != '/')
                continue;
        } else if (length != 1 || at[0] != '.') {
            path[size++] = '/';
            memmove(path + size, at, length);
            size += length;
        }
        at += length;
    }
    path[size ? size : 1] = '\0';
}

bool path_within(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    if (!length || strncmp(path, folder, length) != 0)
        return false;
    return folder[length - 1] == '/' || path[length] == '/' || path[length] == '\0';
}

const char *path_after_tilde(const char *path)
{
    return path[0] == '~' && (!path[1] || path[1] == '/') ? path + 1 + strspn(path + 1, "/") : NULL;
}

bool path_list_next(const char **list, const char *name, char out[PATH_MAX])
{
    while (*list) {
        const char *folder = *list;
        int length = (int)strcspn(folder, ":");
        *list = folder[length] ? folder + length + 1 : NULL;
        if (text_format(out, PATH_MAX, "%.*s%s", length, folder, length ? "" : ".") &&
            path_join(out, out, name))
            return true;
    }
    return false;
}

bool path_list_next_absolute(const char **list, const char *name, char out[PATH_MAX])
{
    while (path_list_next(list, name, out))
        if (*out == '/')
            return true;
    return false;
}

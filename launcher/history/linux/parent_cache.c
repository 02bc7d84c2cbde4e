#include "launcher/history/linux/parent_cache.h"

#include "base/fd.h"
#include "base/linux/no_links.h"
#include "base/path.h"
#include <errno.h>
#include <fcntl.h>

void parent_cache_clear(struct parent_cache *cache)
{
    if (cache->path.size)
        fd_close(&cache->folder);
    buffer_free(&cache->path);
}

int parent_cache_open(struct parent_cache *cache, const char *path)
{
    size_t length = (size_t)(path_base(path) - path);
    if (cache->path.size == length && length && memcmp(cache->path.data, path, length) == 0)
        return cache->folder;
    parent_cache_clear(cache);
    AUTO_FD int folder = open_without_links(AT_FDCWD, path, length - (length > 1));
    if (folder < 0)
        return -1;
    buffer_add(&cache->path, path, length);
    if (cache->path.failed) {
        errno = ENOMEM;
        return -1;
    }
    return cache->folder = fd_take(&folder);
}

const char *parent_cache_name(const char *path)
{
    return path[1] ? path_base(path) : ".";
}

int parent_cache_read(struct parent_cache *cache, const char *path, struct file_state *state,
                      struct buffer *extra)
{
    int folder = parent_cache_open(cache, path);
    if (folder >= 0)
        return file_state_read(folder, parent_cache_name(path), state, extra);
    *state = (struct file_state){0};
    return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : errno;
}

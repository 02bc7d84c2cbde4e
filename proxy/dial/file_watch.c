#include "proxy/dial/file_watch.h"

#include <string.h>
#include <sys/stat.h>

#ifdef __APPLE__
#define st_ctim st_ctimespec
#endif

bool file_watch_changed(struct file_watch *watch, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        memset(&status, 0, sizeof status);
    const uint64_t identity[] = {(uint64_t)status.st_dev, status.st_ino, (uint64_t)status.st_size,
                                 (uint64_t)status.st_ctim.tv_sec, (uint64_t)status.st_ctim.tv_nsec};
    bool changed = !watch->looked || memcmp(identity, watch->identity, sizeof identity) != 0;
    memcpy(watch->identity, identity, sizeof identity);
    watch->looked = true;
    return changed;
}

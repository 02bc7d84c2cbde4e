#include "launcher/linux/snapshot_file.h"

#include "launcher/linux/memfd.h"
#include "policy/snapshot.h"
#include <unistd.h>

bool snapshot_file_open(struct snapshot_file *file, struct error *error)
{
    *file = (struct snapshot_file){memfd_writable(error)};
    return file->fd >= 0;
}

bool snapshot_file_append(struct snapshot_file *file, const struct ruleset *ruleset,
                          struct error *error)
{
    AUTO_BUFFER struct buffer bytes = {0};
    if (file->fd < 0)
        return true;
    snapshot_encode(ruleset, &bytes);
    if (bytes.failed)
        return fail_memory(error);
    if (pwrite(file->fd, bytes.data, bytes.size, file->size) != (ssize_t)bytes.size)
        return fail_errno(error, "can't copy the policy for the sandbox");
    file->size += (off_t)bytes.size;
    return true;
}

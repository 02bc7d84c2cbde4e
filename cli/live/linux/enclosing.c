#include "cli/live/enclosing.h"

#include "base/fd.h"
#include "base/file.h"
#include "base/linux/no_links.h"
#include "policy/snapshot.h"
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

/* The kernel answers this listen with EBADF. The descriptor is opened again, because every caller's
 * copy shares one offset. */
bool enclosing_ruleset(const struct context *context, struct ruleset **ruleset, struct error *error)
{
    AUTO_BUFFER struct buffer series = {0};
    AUTO_FD int fd = (int)TEMP_FAILURE_RETRY(listen(-1, SNAPSHOT_REQUEST));
    *ruleset = NULL;
    if (fd < 0)
        return true;
    if (!file_read(own_descriptor_name(fd).text, BUFFER_DEFAULT_LIMIT, &series, error))
        return fail_within(error, "can't read the sandbox's policy");
    *ruleset = snapshot_load(cursor_over(series.data, series.size), context->environment, error);
    return *ruleset != NULL;
}

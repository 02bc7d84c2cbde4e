/* The remote commands of rsync and `scp -O`, for ssh.transfers. Only listed options are taken, and
 * paths in which a shell would do nothing but expand wildcards. */
#pragma once

#include "base/buffer.h"

enum ssh_copy {
    COPY_NONE, /* it is another command */
    COPY_DOWNLOAD,
    COPY_UPLOAD,
    COPY_REFUSED
};

/* For a download or an upload, `out` gets the command to run, with `--` before its paths so that
 * none can expand to an option. For a refusal it gets the word that can't be honoured. */
enum ssh_copy ssh_copy_read(const char *command, struct buffer *out);

/* One handler for each kind of write. A call that would fail anyway gets the same error as outside
 * the sandbox, and is not recorded as a denial: `mkdir -p` tries every parent folder. */
#pragma once

#include "launcher/init/broker/seccomp_notify.h"

/* handle_open.c */
notify_handler handle_open, handle_open_how, handle_access;
/* handle_entry.c */
notify_handler handle_mkdir, handle_mknod, handle_symlink, handle_unlink;
/* handle_move.c */
notify_handler handle_rename, handle_link;
/* handle_bind.c */
notify_handler handle_bind;
/* handle_attribute.c */
notify_handler handle_chmod, handle_chown, handle_truncate, handle_times, handle_xattr;

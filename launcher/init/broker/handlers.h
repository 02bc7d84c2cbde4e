/* One handler for each kind of write. A call that would fail anyway gets the error that it would
 * get outside, and no record: `mkdir -p` tries every folder on its way. */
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

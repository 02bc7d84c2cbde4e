/* Lists and stops the user's named sandboxes. A process in a sandbox can do neither. */
#pragma once

#include "base/strvec.h"
#include "launcher/named/name.h"

/* Owns its vectors and `encoded`, into which its strings point. */
struct sandbox_status {
    const char *name, *project, *folder;
    uint32_t pid;      /* of the supervisor */
    uint32_t commands; /* that are attached now */
    uint64_t started;  /* in seconds since the epoch */
    struct strvec flags, urls;
    struct buffer encoded;
};

/* Lists the keys of the control sockets that claim to be named sandboxes. */
bool manage_list(struct strvec *keys, struct error *error) MUST_USE;
/* These two fail with the codes of control_socket_connect. Free `status` either way. */
bool manage_describe(const char *key, struct sandbox_status *status, struct error *error) MUST_USE;
/* Returns once nothing of the sandbox is left. Unless `supervisor` is 0, a sandbox that has
 * another supervisor is left running. */
bool manage_stop(const char *key, pid_t supervisor, struct error *error) MUST_USE;
void sandbox_status_free(struct sandbox_status *status);

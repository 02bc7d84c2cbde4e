/* Tells the requests to an SSH agent that git's signing needs from all others. No I/O. */
#pragma once

#include "base/cursor.h"

#define AGENT_MAX_MESSAGE ((size_t)256 << 10) /* as in OpenSSH */
#define AGENT_FAILURE "\0\0\0\1\5"            /* a whole reply, with its length */

enum agent_use {
    AGENT_LISTS_KEYS,
    AGENT_SIGNS_FOR_GIT, /* SSHSIG data in the namespace `git`, which no server takes as a login */
    AGENT_SIGNS_OTHER,
    AGENT_OTHER
};

/* `message` is what follows the length. */
enum agent_use agent_request_check(struct cursor message);

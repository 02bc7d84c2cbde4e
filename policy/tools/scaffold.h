/* Starting policies, for `config init`. `extends` may be NULL. */
#pragma once

#include "base/buffer.h"
#include "policy/core/context.h"

struct scaffold_choice {
    const char *extends;
    bool always;      /* hide the usual credentials, and the SSH keys that the user has now */
    bool empty_lists; /* add the commonest lists, to fill in */
};

/* Plain JSON, for the user's own policy. */
void scaffold_user(const struct context *context, const struct scaffold_choice *choice,
                   struct buffer *out);
/* A commented policy with the hosts and caches of the toolchains whose files lie in the folder. */
void scaffold_project(const struct context *context, const char *folder, const char *extends,
                      struct buffer *out);

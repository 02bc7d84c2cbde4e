/* Starting policies, for `config init`. `extends` may be NULL. */
#pragma once

#include "base/buffer.h"

/* Plain JSON with the commonest lists, all empty. */
void scaffold_empty(const char *extends, struct buffer *out);
/* A commented policy with the hosts and caches of the toolchains whose files lie in the folder. */
void scaffold_project(const char *folder, const char *extends, struct buffer *out);

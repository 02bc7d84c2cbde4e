/* Turns what the user asked to run into an argument vector. */
#pragma once

#include "base/strvec.h"
#include "policy/core/context.h"

struct shell_choice {
    bool user;  /* $SHELL, rather than bash or sh */
    bool login; /* it reads the login profile first */
};

/* Either `script` is run by a shell, or else the NULL-terminated `words` are run as they are,
 * through a shell only if one was chosen. */
bool shell_arguments(const struct context *context, struct shell_choice choice, const char *script,
                     const char *const *words, struct strvec *out, struct error *error) MUST_USE;
/* Whether these arguments start a shell that reads its commands from the terminal. */
bool shell_is_interactive(const char *const *arguments);

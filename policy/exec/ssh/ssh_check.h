/* The ssh rules' part of policy/exec/command_check.h, for rules that are in force. Each function
 * returns whether it allows, and otherwise fills in the finding. */
#pragma once

#include "policy/exec/command_compiled.h"

#define SSH_UNLISTED_COMMAND "command not in allowedCommands"

/* Accepts any command, but checks only ssh and, before the start, scp and sftp. */
bool ssh_check_view(const struct command_context *context, const struct command_view *view,
                    bool at_exec, struct command_finding *finding);
/* The words of an ssh command. */
bool ssh_check_words(const struct command_context *context, const struct shell_word *words,
                     size_t count, bool at_exec, struct command_finding *finding);
/* What the remote shell is to run. */
bool ssh_check_remote(const struct command_context *context, const char *text,
                      struct command_finding *finding);
/* Refuses something that an allow list can't check. */
bool ssh_refuse_unjudged(struct command_finding *finding, const char *reason);

/* The files in which coding agents keep their hooks. Once one of them holds a picket hook, every
 * sandbox protects it, along with any other file that could switch the hook off. Otherwise one
 * command could remove the hook that confines the next. Agents are named as in `picket hooks`, for
 * example "claude". */
#pragma once

#include "base/strvec.h"
#include "policy/core/context.h"

/* The flag that runs the agent's hook. */
const char *agent_files_flag(const char *agent);
/* Where the user's own hook goes. False if there is no home folder. */
bool agent_files_default(const struct context *context, const char *agent, char out[PATH_MAX])
    MUST_USE;
/* Adds the absolute path of each of the agent's files, whether or not it exists. `repository` is
 * NULL, or the root of the repository around the working directory. */
void agent_files_list(const struct context *context, const char *agent, const char *repository,
                      struct strvec *out);
/* Adds the files of every agent that has a picket hook, has settings that can't be read, or is
 * named by $PICKET_AGENT (which Pi's extension sets). */
void agent_files_to_protect(const struct context *context, const char *repository,
                            struct strvec *out);

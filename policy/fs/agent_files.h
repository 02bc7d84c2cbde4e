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
/* Adds the absolute path of each of the agent's settings files, whether or not it exists. */
void agent_files_list(const struct context *context, const char *agent, struct strvec *out);
/* The same for the files that may hold its hook. A project's are also looked for in `roots`. */
void agent_files_with_hooks(const struct context *context, const char *agent,
                            const struct strvec *roots, struct strvec *out);
/* Adds to `closed` the files of every agent that has a picket hook, has settings that can't be
 * read, or is named by $PICKET_AGENT (which Pi's extension sets). A project's files are looked for
 * in the working directory and in `roots`.
 *
 * The folders where such an agent keeps its shell snapshots go to `closed` too if the command is
 * one of the agent's. Otherwise the command may be the agent itself, and they go to `sessions`. */
void agent_files_to_protect(const struct context *context, const struct strvec *roots,
                            struct strvec *closed, struct strvec *sessions);

/* libpicket: load a policy, ask it questions, and run commands in its sandbox.
 *
 * Every type is opaque. What a function returns by pointer is the caller's, to be given to the
 * matching _free, which accepts NULL; a string lasts as long as the object that it came from.
 * Arguments are copied. A function that can fail returns NULL or false and, if `error` is not NULL,
 * stores a new error there. The library never prints or exits, and sets no signal handler. */
#ifndef PICKET_H
#define PICKET_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* "MAJOR.MINOR.PATCH" */
const char *picket_version(void);

/* Errors */

typedef struct picket_error picket_error;

/* It may hold text from a policy or a command, unescaped. */
const char *picket_error_message(const picket_error *error);
void picket_error_free(picket_error *error);

/* Choosing a policy. With no settings file and no template, it is found as the command line finds
 * it. If a setter runs out of memory, picket_policy_load fails. */

typedef struct picket_options picket_options;

picket_options *picket_options_new(picket_error **error);
void picket_options_free(picket_options *options);
void picket_options_set_settings(picket_options *options, const char *path);
/* Several names may be joined by commas. */
void picket_options_set_template(picket_options *options, const char *name);
/* Where relative paths start and commands run. By default the process's working directory. */
void picket_options_set_directory(picket_options *options, const char *path);
/* A NULL-terminated array of NAME=value. By default the process's own, at the time of loading. */
void picket_options_set_environment(picket_options *options, const char *const *variables);
/* As `picket check --unsandboxed`, for a program that opens the paths itself once they are checked.
 * Without it, a verdict is for a sandbox, which has its own /tmp and /proc. It has no effect on
 * picket_spawn. */
void picket_options_set_unsandboxed(picket_options *options, bool unsandboxed);
/* Adds to a list field, or sets any other: ("network.allowedDomains", "example.com"). */
void picket_options_add(picket_options *options, const char *field, const char *value);

/* A policy. It never changes, and any number of threads may use it at once. Free it after the
 * processes that it spawned. */

typedef struct picket_policy picket_policy;

/* `options` may be NULL. */
picket_policy *picket_policy_load(const picket_options *options, picket_error **error);
void picket_policy_free(picket_policy *policy);
/* Returns a warning from loading, such as an unknown key, or NULL if `index` is past the last. */
const char *picket_policy_warning(const picket_policy *policy, size_t index);

/* Checks. They run nothing and look up no name. `directory` is where a relative path starts; NULL
 * means the policy's. */

typedef struct picket_verdict picket_verdict;

picket_verdict *picket_check_read(const picket_policy *policy, const char *path,
                                  const char *directory, picket_error **error);
picket_verdict *picket_check_write(const picket_policy *policy, const char *path,
                                   const char *directory, picket_error **error);
picket_verdict *picket_check_command(const picket_policy *policy, const char *shell_command,
                                     const char *directory, picket_error **error);
/* A URL, or host[:port]. Request rules take a web address for a GET. */
picket_verdict *picket_check_url(const picket_policy *policy, const char *url,
                                 picket_error **error);
/* A method and a URL, as in "POST https://api.example.com/items". */
picket_verdict *picket_check_request(const picket_policy *policy, const char *request,
                                     picket_error **error);
void picket_verdict_free(picket_verdict *verdict);

/* False for NULL, so that a check which failed denies. */
bool picket_verdict_allowed(const picket_verdict *verdict);
/* "read", "write", "command", "url" or "request". */
const char *picket_verdict_kind(const picket_verdict *verdict);
const char *picket_verdict_subject(const picket_verdict *verdict);
/* These four are NULL where there is none: the field that decided, the entry that matched, its
 * file:line, and what would lift a denial. */
const char *picket_verdict_rule(const picket_verdict *verdict);
const char *picket_verdict_pattern(const picket_verdict *verdict);
const char *picket_verdict_source(const picket_verdict *verdict);
const char *picket_verdict_suggestion(const picket_verdict *verdict);
/* What `picket check` prints, and what `picket check --json` prints. */
const char *picket_verdict_message(const picket_verdict *verdict);
const char *picket_verdict_json(const picket_verdict *verdict);

/* A command to run. If a setter runs out of memory, picket_spawn fails. */

typedef struct picket_command picket_command;

/* A NULL-terminated vector, whose first word is looked up in PATH. */
picket_command *picket_command_new(const char *const *arguments, picket_error **error);
/* As `picket -c`. */
picket_command *picket_command_new_shell(const char *shell_command, picket_error **error);
/* No command, but a named sandbox under picket_spawn's policy, which commands then join. It lasts
 * until it is signalled, freed, stopped or idle. Its callbacks hear of every command. Linux only.
 */
picket_command *picket_command_new_sandbox(const char *name, picket_error **error);
void picket_command_free(picket_command *command);
/* By default 0, 1 and 2. The caller keeps them, and may close them once picket_spawn returns. The
 * command gets no other descriptor. */
void picket_command_set_streams(picket_command *command, int input, int output, int errors);
/* As `picket --port`: "3000", "8080:3000", "0.0.0.0:3000" or "3000-3005". */
void picket_command_expose_port(picket_command *command, const char *port);
/* As `picket --strict`: picket_spawn fails where it would have warned of a fallback. */
void picket_command_set_strict(picket_command *command, bool strict);
/* These two callbacks run on a thread of the library's, one call at a time for each process, from
 * picket_spawn until the process has ended. The sandbox's network is stalled while they run. They
 * must not wait for or free the process, and their arguments are valid only during the call. */
void picket_command_on_denial(picket_command *command,
                              void (*callback)(void *context, const picket_verdict *verdict),
                              void *context);
void picket_command_on_warning(picket_command *command,
                               void (*callback)(void *context, const char *message), void *context);

/* A running command, in a session of its own, served by one thread. It ends with the program that
 * spawned it, and can't be used in a child after fork. */

typedef struct picket_process picket_process;

/* Returns once the sandbox is set up and its exposed ports are bound. */
picket_process *picket_spawn(const picket_policy *policy, const picket_command *command,
                             picket_error **error);
/* Runs the command in a named sandbox that is already running, under that sandbox's policy.
 * `options`, which may be NULL, gives the command's directory, by which the sandbox is found, and
 * its environment. It is an error to choose a policy, expose a port or ask for strictness here.
 * What the calls below say of the sandbox then holds for this command and its children, except that
 * a command that exits leaves its background processes running. */
picket_process *picket_join(const char *name, const picket_options *options,
                            const picket_command *command, picket_error **error);
/* Safe from any thread. SIGKILL ends the whole sandbox; any other signal goes to the command. */
void picket_process_signal(picket_process *process, int number);
/* Becomes readable when the process has ended, for poll and the like. Don't read or close it. */
int picket_process_fd(const picket_process *process);
/* Waits until nothing of the sandbox is left, and stores the exit status that `picket` would have.
 * False, with the status still stored, if the command could not be executed or the sandbox was
 * lost. It may be called again. */
bool picket_process_wait(picket_process *process, int *status, picket_error **error);
/* Kills the sandbox if it still runs. */
void picket_process_free(picket_process *process);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif

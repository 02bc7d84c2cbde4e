/* Checks commands against the command and ssh rules. It runs nothing, and reads no file except
 * ssh's configuration. It is thread-safe, and uses only libc. */
#pragma once

#include "policy/exec/command_rules.h"
#include "policy/exec/ssh/ssh_rules.h"

enum command_input {
    INPUT_UNKNOWN,
    INPUT_TERMINAL,
    INPUT_OTHER
};

struct command_finding;

/* The first three members are required. The rest may be zero. */
struct command_context {
    const struct command_rules *commands;
    const struct ssh_rules *ssh;
    const char *cwd;
    const char *home; /* $HOME, where ssh looks for included files */
    enum command_input input;
    bool final;     /* no check at exec follows, so refuse an ssh command that is in doubt */
    bool under_ssh; /* it is started by an ssh client, to reach a jump host */
    /* Lifts the denies that a person may lift at exec: not a managed one, nor one that only the
     * check before the start can see. */
    bool user_agrees;
    bool unsandboxed; /* it would run outside any sandbox, where no git rule binds it */
    int (*open_file)(
        const char *path); /* replaces open(); must open for reading without blocking */
    /* If set, it judges the host and the finding's remote command in place of the ssh rules. */
    bool (*at_gateway)(const void *argument, const char *host, const char *alias,
                       struct command_finding *finding);
    const void *gateway_argument;
};

#define COMMAND_TEXT_SIZE 1024

/* The strings are set only for a denial. They are truncated to fit, and not escaped for a
 * terminal. */
struct command_finding {
    struct verdict verdict;
    char subject[COMMAND_TEXT_SIZE]; /* the simple command that was denied */
    char value[COMMAND_TEXT_SIZE];   /* for verdict_suggest */
    char host[256];                  /* "" unless an ssh rule denied it */
    char remote[COMMAND_TEXT_SIZE];  /* what was to run there */
};

/* Each of the three command_check functions returns whether the command is allowed. */
bool command_check_script(const struct command_context *context, const char *script,
                          struct command_finding *finding);
/* Checks a NULL-terminated argument vector, and whatever it would run through wrappers and `sh
 * -c`. */
bool command_check_words(const struct command_context *context, const char *const *arguments,
                         struct command_finding *finding);

/* One exec call. Whatever that program runs later is checked at its own exec. */
struct command_exec {
    const char *path;             /* as the caller gave it */
    const char *real_path;        /* with symlinks resolved */
    const char *const *arguments; /* NULL-terminated */
    const char *interpreter;      /* what follows #! in the file, or NULL */
    const char *const *caller;    /* the calling program and its arguments, or NULL */
};

bool command_check_exec(const struct command_context *context, const struct command_exec *exec,
                        struct command_finding *finding);

/* A denial in one line: `command blocked by sandbox command policy: "git push x" matches ...`. */
void command_explain(const struct command_finding *finding, struct buffer *out);

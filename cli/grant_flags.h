/* --workspace, --enforcement and the --allow flags, which a run, `check` and `config plan` share,
 * so that all three see the same policy. */
#pragma once

#include "cli/cli.h"

struct grant_flags {
    const char *workspace, *enforcement;
    bool nested;
    struct strvec domains, requests, writable, readable, commands, local_ports, variables, sockets,
        packages;
};

// clang-format off
#define GRANT_AT(type, member, name) (offsetof(type, member) + offsetof(struct grant_flags, name))
/* The rows of an option table, for a `struct grant_flags` that is this member of the options. */
#define GRANT_OPTIONS(type, member)                                                                \
    {"workspace", 0, OPTION_TEXT, GRANT_AT(type, member, workspace), "FOLDER", HINT_FILE,          \
     "Find the policy, and resolve relative paths, from this folder"},                             \
    {"allow-domain", 0, OPTION_LIST, GRANT_AT(type, member, domains), "DOMAIN", HINT_NONE,         \
     "Allow a host for this run"},                                                                 \
    {"allow-request", 0, OPTION_LIST, GRANT_AT(type, member, requests), "RULE", HINT_NONE,         \
     "Allow 'METHODS HOST/PATH' for this run, and limit that host to such rules"},                 \
    {"allow-package", 0, OPTION_LIST, GRANT_AT(type, member, packages), "PACKAGE", HINT_NONE,      \
     "Exempt KIND:NAME@VERSION from the minimum age and the malware list for this run"},             \
    {"allow-write", 0, OPTION_LIST, GRANT_AT(type, member, writable), "PATH", HINT_FILE,           \
     "Allow writing to a path for this run"},                                                          \
    {"allow-read", 0, OPTION_LIST, GRANT_AT(type, member, readable), "PATH", HINT_FILE,            \
     "Allow reading a path for this run"},                                                          \
    {"allow-command", 0, OPTION_LIST, GRANT_AT(type, member, commands), "COMMAND", HINT_NONE,      \
     "Allow a denied command for this run"},                                                       \
    {"allow-local", 0, OPTION_LIST, GRANT_AT(type, member, local_ports), "PORT", HINT_NONE,        \
     "Allow a port of the host's loopback, or FIRST-LAST, for this run"},                          \
    {"allow-env", 0, OPTION_LIST, GRANT_AT(type, member, variables), "NAME", HINT_NONE,            \
     "Pass a hidden environment variable for this run"},                                                       \
    {"allow-socket", 0, OPTION_LIST, GRANT_AT(type, member, sockets), "PATH", HINT_FILE,           \
     "Allow a Unix socket of the host for this run"},                                              \
    {"allow-nested", 0, OPTION_FLAG, GRANT_AT(type, member, nested),                               \
     .help = "Let the command start nested sandboxes"},                                        \
    {"enforcement", 0, OPTION_TEXT, GRANT_AT(type, member, enforcement), "broker|mounts",          \
     HINT_NONE, "With mounts, writes are native, and denies cover only what exists"}
// clang-format on

/* What to load a ruleset from. The caller sets `request`, but for its grants, and zeroes the rest.
 */
struct flagged_request {
    struct policy_request request;
    struct context context;
    struct buffer grants; /* of struct policy_grant */
    struct strvec ports;
    struct arena arena;
};

void flagged_request_free(struct flagged_request *flagged);
#define AUTO_FLAGGED_REQUEST __attribute__((cleanup(flagged_request_free)))

/* Adds the grant of a flag that is not in the table, unless `value` is NULL. It borrows all three.
 */
void flagged_request_add(struct flagged_request *flagged, const char *field, const char *value,
                         const char *flag);
/* Adds the flags' grants, and completes `request` and `context`. */
bool grant_flags_apply(const struct grant_flags *flags, struct flagged_request *flagged,
                       struct error *error) MUST_USE;
/* Fails if a variable that --allow-env names stays hidden. */
bool grant_flags_verify(const struct grant_flags *flags, const struct ruleset *ruleset,
                        struct error *error) MUST_USE;
/* The context of this process, as --workspace changes it unless `workspace` is NULL. */
bool grant_flags_context(const char *workspace, struct context *context, struct error *error)
    MUST_USE;
/* Where picket was started, which --workspace doesn't change. */
const char *grant_flags_folder(const struct context *context);

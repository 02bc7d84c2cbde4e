/* A policy: files, templates and grants merged into one immutable value. It holds what was written
 * and where; the *_rules.h headers give it meaning. It owns every string that it points to. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "policy/core/context.h"
#include <stdint.h>

/* Where something was written. `file` is a path, "template:NAME", "always:PATH" or a flag; NULL for
 * a default. */
struct origin {
    const char *file;
    unsigned line; /* 0 for a flag */
    unsigned column;
    bool managed;  /* no other file, flag, exception or grant may lift it */
    bool repeated; /* another source has the same entry, and this one has taken its place */
};

/* The prefix of origin.file for anything that comes from a template. */
#define TEMPLATE_ORIGIN "template:"
/* The prefix for what stands under `always` in the user's policy. Such an origin is managed. */
#define ALWAYS_ORIGIN "always:"

bool origin_is_always(const struct origin *origin);
/* origin.file without ALWAYS_ORIGIN. */
const char *origin_file(const struct origin *origin);
bool origin_is_template(const struct origin *origin);
bool origin_is_flag(const struct origin *origin);

/* A list entry or a string field. `text` is NULL for a field that is not set. */
struct rule {
    const char *text;
    struct origin origin;
};

struct rule_list {
    struct rule *items;
    size_t count;
};

struct opt_bool {
    bool on;
    bool set;
    struct origin origin;
};

/* 0 means not set. Sizes are in bytes. */
struct opt_u64 {
    uint64_t value;
    struct origin origin;
};

struct policy_network {
    struct rule_list allowed_domains, denied_domains;
    struct rule_list allowed_requests, denied_requests, trusted_cas;
    struct opt_bool allow_local_binding, allow_local_outbound;
    struct rule_list allow_local_outbound_ports; /* in decimal */
    struct rule_list expose_ports;
    struct rule_list allow_unix_sockets;
    struct opt_bool allow_all_unix_sockets;
    struct opt_u64 http_proxy_port, socks_proxy_port;
    struct rule default_action, upstream_proxy, parent_proxy, sni, mode;
    struct rule_list allowed_addresses, denied_addresses;
    struct rule_list geoip_databases, allowed_countries, denied_countries;
    struct rule_list denied_asns; /* in decimal */
    bool managed_addresses;       /* the managed policy has a rule that needs a host's address */
    const char *always_addresses; /* NULL, or a file whose `always` has such a rule */
};

struct policy_filesystem {
    struct rule_list allow_read, allow_execute, deny_read, except_read;
    struct rule_list allow_write, deny_write, except_write, allow_git_config_keys;
    struct opt_bool default_deny_read, strict_deny_read, allow_git_config, wsl_interop, share_tmp;
    struct rule enforcement;
    struct rule_list expose, expose_writable; /* from flags alone */
};

struct policy_command {
    struct rule_list deny, allow, accept_shared_binary;
    struct opt_bool use_defaults;
    struct rule runtime_exec_policy;
};

struct policy_ssh {
    struct rule_list allowed_hosts, denied_hosts, allowed_commands, denied_commands;
    struct opt_bool allow_all_commands, inherit_deny, allow_shell, allow_signing;
    struct rule mode, transfers;
};

struct policy_git {
    struct rule_list fetch;
    struct rule_list push; /* `REPOSITORY REF`, one for each ref */
    struct opt_bool allow_delete;
};

struct policy_devices {
    struct rule mode;
    struct rule_list allow;
};

struct policy_macos {
    struct rule_list mach_lookup, mach_register;
    struct opt_bool allow_keychain;
};

struct policy_env {
    struct rule_list allow, deny, except;
    struct rule_list set; /* NAME=value, one for each name */
};

struct policy_secret {
    struct rule name; /* of the variable */
    struct rule_list hosts, headers, command, mask_files, other_credentials, unless_set;
    struct rule file, pattern;
    struct opt_u64 ttl_seconds;
    struct opt_bool optional;
};

struct policy_secrets {
    struct policy_secret *items; /* each has a name of its own */
    size_t count;
};

struct policy_packages {
    struct opt_bool read_only, block_malware, private_caches;
    struct rule minimum_age;
    struct rule_list deny, except;
    struct rule_list registries; /* PLACE=KIND, one for each place */
};

struct policy_limits {
    struct opt_u64 memory, processes, cpu_seconds, wall_seconds, file_size, tmp_size, idle_seconds;
};

struct policy_history {
    struct opt_bool enabled;
    struct rule_list exclude;
    struct opt_u64 max_size, keep_days;
};

struct policy_audit {
    struct rule file, level;
    struct opt_u64 keep_days;
};

struct policy_client {
    struct rule name, policy, mode, password_hash;
    struct rule_list sources, certificate_names;
    struct opt_u64 max_connections, requests_per_second;
};

struct policy_proxy {
    struct rule tls_certificate, tls_key, tls_client_ca, user;
    struct opt_bool tls_required;
    struct rule intercept_certificate, intercept_key;
    struct rule_list proxy_protocol;
    struct opt_u64 max_connections, requests_per_second;
    struct opt_u64 handshake_seconds, idle_seconds, drain_seconds;
    struct policy_client *clients; /* each has a name of its own */
    size_t client_count;
};

enum policy_source_kind {
    SOURCE_PROJECT,  /* found by discovery in this folder or a parent */
    SOURCE_USER,     /* the user's own, by discovery or as @base */
    SOURCE_SETTINGS, /* named by --settings */
    SOURCE_EXTENDED, /* a file that another extends */
    SOURCE_TEMPLATE,
    SOURCE_MANAGED, /* with `of_user`, the `always` of one of the user's files */
};

struct policy_source {
    enum policy_source_kind kind;
    const char *name; /* an absolute path, or a template's name */
    const char *text; /* what was parsed */
    bool of_user;     /* it is the user's own policy, or that extends it */
};

struct policy {
    struct policy_network network;
    struct policy_filesystem filesystem;
    struct policy_command command;
    struct policy_ssh ssh;
    struct policy_git git;
    struct policy_devices devices;
    struct policy_macos macos;
    struct policy_env env;
    struct policy_secrets secrets;
    struct policy_packages packages;
    struct policy_limits limits;
    struct policy_history history;
    struct policy_audit audit;
    struct policy_proxy proxy;
    struct opt_bool allow_pty, force_new_session, require_trust, allow_nested_sandboxes;
    struct rule workspace;

    struct policy_source *sources; /* parents first */
    size_t source_count;
    /* The absolute paths of the files that govern other runs here and are not among the sources:
     * the chains of the user's policy, of the clients', and of the projects' here and above. A
     * file that is named there but is missing or broken is listed too. */
    struct rule_list other_files;
    struct rule_list warnings; /* each text is a whole message, with file:line in it */
    const char *unenforced;    /* NULL, or the first warning that means a rule has no effect */
    struct rule_list idle;     /* likewise, shown only by `config lint`: settings with no effect */
    struct rule_list unhidden; /* the entries of denyRead that `remove` names */
    struct rule_list unhidden_variables, unlisted_variables; /* likewise: env.deny, env.allow */
    struct policy *lender; /* NULL, or another policy, owned by this one, that has lent it rules */
    struct arena arena;
};

#define POLICY_MAX_EXTENDS 10
#define POLICY_MAX_PARENTS 16
/* The files and templates of one chain. Four chains can meet in a policy (an untrusted project's,
 * its baseline, `always` and the managed one), and enum fs_rank has room for 99 sources. */
#define POLICY_MAX_SOURCES 24
#define POLICY_MAX_CLIENTS 1000
#define POLICY_MAX_SECRETS 64
#define AUDIT_DEFAULT_KEEP_DAYS 7
#define HISTORY_DEFAULT_KEEP_DAYS 7
#define HISTORY_DEFAULT_MAX_SIZE 2147483648
#define SANDBOX_IDLE_SECONDS 1800
/* When picket edits a policy, it keeps the old one under a name with this suffix. */
#define BACKUP_SUFFIX ".bak"

/* A value from the command line: appended to a list field, or set in any other. */
struct policy_grant {
    const char *field; /* "network.allowedDomains"; also "filesystem.expose", ".exposeWritable" */
    const char *value;
    const char *flag; /* "--allow-domain": the origin */
};

struct policy_request {
    const char *settings;      /* NULL, or a file */
    const char *template_name; /* NULL, or templates joined by commas; with neither, discovery */
    const struct policy_grant *grants;
    size_t grant_count;
    const char *draft; /* NULL, or text to read in place of `settings`, as a project's policy */
    /* NULL, or the folder from which discovery looks for a project's policy. "" finds none. */
    const char *search_from;
    bool strict; /* a warning that a rule is not enforced, as for an unknown key, is an error */
    bool warn_dropped; /* warn if the named policy lacks a denyRead of the user's own files */
};

/* In each list the managed entries come first, then those of `always`. */
struct policy *policy_load(const struct policy_request *request, const struct context *context,
                           struct error *error);
void policy_free(struct policy *policy);
/* The project's policy, or NULL if none is in use. */
const struct policy_source *policy_project(const struct policy *policy);
/* The position of an origin in the order of precedence: templates, then files, each with parents
 * first, then flags, then what is managed. */
size_t policy_precedence(const struct policy *policy, const struct origin *origin);
bool policy_uses_gateway(const struct policy *policy);
bool policy_source_is_always(const struct policy_source *source);
/* The last source that the origin names, or NULL, as for a flag or a default. */
const struct policy_source *policy_source_of(const struct policy *policy,
                                             const struct origin *origin);

/* A package manager installs from a warm cache without asking the registry, so the proxy would
 * never see a version that has since been refused. The ledger of a project's private caches has a
 * line for each version that was let in. It lies in picket's state, where no sandbox can write.
 *
 * A stamp beside it says how much of the ledger has passed which rules, so that a run checks only
 * what is new. */
#pragma once

#include "policy/packages/package_rules.h"

#define CACHE_LEDGER_MAX_BYTES ((size_t)16 << 20)
#define PROJECT_KEY_SIZE 17

/* The name under which picket keeps what belongs to the project at that root. */
void packages_project_key(const char *project, char out[PROJECT_KEY_SIZE]);
/* The folder of a project's private caches. Its parent has its symlinks resolved. */
bool private_caches_folder(const struct context *context, const char *project, char out[PATH_MAX],
                           struct error *error) MUST_USE;

/* Returns a descriptor for the calls below, or -1. */
int cache_ledger_open(const struct context *context, const char *project, struct error *error);
bool cache_ledger_add(int ledger, const struct package *package, int64_t published) MUST_USE;

struct cache_check {
    const struct context *context;
    const char *project;
    const struct package_rules *rules;
    const struct malware_list *malware;
};

/* Appends why the caches must be emptied, if they must. The caller then truncates the ledger. */
bool cache_ledger_check(int ledger, const struct cache_check *check, struct buffer *why,
                        struct error *error) MUST_USE;

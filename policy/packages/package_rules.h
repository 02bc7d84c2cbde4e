/* The policy's packages section, compiled to give verdicts. The rules borrow the policy.
 *
 * packages.deny comes first, and nothing lifts it. Then comes the malware list, and then the
 * minimum age. packages.except lifts those two, unless they are managed. */
#pragma once

#include "base/strvec.h"
#include "policy/packages/malware_list.h"
#include "policy/packages/registry.h"

#define PACKAGES_READ_ONLY "packages.readOnly"
#define PACKAGES_MINIMUM_AGE "packages.minimumAge"
#define PACKAGES_BLOCK_MALWARE "packages.blockMalware"
#define PACKAGES_DENY "packages.deny"
#define PACKAGES_EXCEPT "packages.except"
#define PACKAGES_REGISTRIES "packages.registries"
#define PACKAGES_PRIVATE_CACHES "packages.privateCaches"

struct package_patterns {
    struct table exact, prefixes;
};

/* `{0}` holds no rules. */
struct package_rules {
    const struct policy_packages *section;
    const char *field; /* the first that is in force, or NULL if none is */
    struct rule rule;  /* its value */
    bool managed;      /* one that is in force is managed */
    bool judges_versions;
    int64_t minimum_age;
    struct registry *registries;
    size_t registry_count;
    struct package_patterns denies, exceptions;
    struct arena arena;
};

/* The caller frees the rules, also after a failure. */
bool package_rules_build(struct package_rules *rules, const struct policy_packages *section,
                         struct error *error) MUST_USE;
void package_rules_free(struct package_rules *rules);

/* Whether one value of a field is well formed. The error shows what to write instead. */
bool package_pattern_valid(const char *text, struct error *error);
bool package_age_valid(const char *text, struct error *error);
bool package_registry_valid(const char *text, struct error *error);

/* Whether the proxy must read the requests to a host. */
bool package_rules_watch(const struct package_rules *rules, const struct endpoint *target);
/* Adds those hosts, as termination_list_hosts does. */
void package_rules_list_hosts(const struct package_rules *rules, struct strvec *hosts);

/* Whether a request to such a host is none of these rules' business. `so_far` is the verdict of the
 * network rules. */
bool package_rules_leave_alone(const struct registry_match *match, const struct verdict *so_far);
/* The verdict on a request as such, whatever package it is for. It `carries` data if it has a body
 * or asks for an upgrade. */
struct verdict package_rules_judge_shape(const struct package_rules *rules, const char *method,
                                         bool carries, enum request_shape shape);

/* What the rules say about one name, looked up once for all of its versions. */
struct package_case {
    const struct package_rules *rules;
    struct package package;
    struct cursor malware;
    int64_t now;
    /* The chains of entries that match the name: for each length of prefix, and the exact one. */
    const struct package_entry *denies[PACKAGE_TEXT_SIZE], *exceptions[PACKAGE_TEXT_SIZE];
    size_t deny_count, exception_count;
    char reason[160]; /* of the last verdict */
};

void package_case_open(struct package_case *judged, const struct package_rules *rules,
                       const struct malware_list *malware, const struct package *package);

/* For `published`: the date has not been looked for. 0 means that the registry gives none. */
#define PACKAGE_DATE_PENDING (-1)

/* The verdict on a version, or with "" on the name as a whole. Its reason lasts until the next
 * call. An outcome of VERDICT_ASK means that it depends on the date, which is pending. */
struct verdict package_case_judge(struct package_case *judged, const char *version,
                                  int64_t published);

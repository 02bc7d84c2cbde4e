/* The distinct denials of a run, with their counts. When it is full, the oldest of the least
 * relevant is evicted, since a command usually fails because of a recent denial. The caller owns
 * the struct; `{0}` is an empty one. */
#pragma once

#include "policy/core/record.h"
#include "policy/ruleset.h"

#define DENIAL_COUNTS_SIZE 64

enum denial_relevance {
    DENIAL_NOISE,      /* programs work without it: a history file, bytecode, telemetry */
    DENIAL_DELIBERATE, /* a rule denies it */
    DENIAL_UNLISTED,   /* nothing allows it */
};

/* What a denial means if the command succeeds all the same. */
enum denial_weight {
    DENIAL_ROUTINE,  /* nothing: noise, a cache, a read, a probe for a local service */
    DENIAL_NOTABLE,  /* --fail-on-denial counts it */
    DENIAL_ALARMING, /* the user is also told, unasked */
};

/* Denials that the same grant would fix count as one. The strings are printable, and never NULL. */
struct denial {
    enum denial_relevance relevance;
    enum verdict_kind kind;
    enum verdict_grant grant;
    char *identity; /* the host, path or command that a grant would name */
    char *subject;  /* the first subject that was denied, formatted for display */
    char *rule;
    char *value;  /* "" if no grant would help */
    char *advice; /* what to do instead, or "" */
    enum denial_weight weight;
    bool needs_workspace; /* "workspace": "project" would allow it */
    bool left_by_git;     /* a file of the work tree that git couldn't update */
    uint64_t count;
    uint64_t latest; /* the value of `clock` when it was last seen */
};

struct denial_counts {
    struct denial items[DENIAL_COUNTS_SIZE]; /* in the order in which they were first seen */
    size_t count;
    uint64_t clock;
    uint64_t evicted;
    enum denial_weight heaviest; /* of all, the evicted too */
};

enum denial_weight denial_weight_of(const struct ruleset *ruleset, const struct record *record);
void denial_counts_add(struct denial_counts *counts, const struct ruleset *ruleset,
                       const struct record *record);
/* Adds a denial that was inferred rather than seen. `why` is shown after the rule. */
void denial_counts_add_suspect(struct denial_counts *counts, const struct ruleset *ruleset,
                               const struct record *record, const char *why);
void denial_counts_free(struct denial_counts *counts);

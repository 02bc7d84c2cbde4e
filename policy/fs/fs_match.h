/* Private to policy/fs/: which rules cover a path. What a rule then decides is in fs_verdict.c. */
#pragma once

#include "policy/fs/fs_rules.h"
#include <string.h>

/* The result of matching a path against a rule. */
struct fs_match {
    bool covered;
    size_t length;  /* of the shortest leading part of the path that matches */
    bool may_cover; /* the rule may cover something inside the path */
    bool leads;     /* the rule names the path as a parent directory of what it covers */
};

struct fs_match fs_match_rule(const struct fs_rule *rule, const char *path, size_t length);

/* A search for the first rule of an effect that covers a path and passes a test. */
struct fs_search {
    const struct fs_rules *rules;
    const char *path;
    size_t length;
    /* May be NULL. `matched` is as `length` in struct fs_match. */
    bool (*accepts)(const struct fs_search *search, const struct fs_rule *rule, size_t matched);
    const void *context;
    struct fs_bloom bloom; /* of the path */
    const struct fs_rule **found;
};

static inline struct fs_search fs_search_for(const struct fs_rules *rules, const char *path)
{
    return (struct fs_search){rules, path, strlen(path), .bloom = fs_bloom_of_path(path)};
}

const struct fs_rule *fs_search_first(struct fs_search search, enum fs_effect effect);

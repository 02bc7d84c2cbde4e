/* Finds the command rules that start with some words, or that some words start with, without
 * reading the whole list. Words are compared as they are spelled. The index borrows the rules'
 * texts; `{0}` is an empty one. */
#pragma once

#include "base/table.h"
#include "policy/core/field.h"

struct rule_index {
    struct table table;
    struct arena arena;
};

/* Rules in the order of their list. */
struct rule_chain {
    struct rule rule;
    struct rule_chain *next;
};

/* Returns false if memory runs out. */
bool rule_index_add(struct rule_index *index, const struct rule_list *rules) MUST_USE;
void rule_index_free(struct rule_index *index);
#define AUTO_RULE_INDEX __attribute__((cleanup(rule_index_free)))

/* The rules that start with `words`, or equal them: for `git`, both `git` and `git push`. */
const struct rule_chain *rule_index_within(const struct rule_index *index, const char *words);
/* The rules that cover `words` and have fewer of them. Set `*at` to 0, and call until it returns
 * NULL. */
const struct rule *rule_index_next_wider(const struct rule_index *index, const char *words,
                                         size_t *at);

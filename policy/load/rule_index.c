#include "policy/load/rule_index.h"

#include "base/text.h"
#include <string.h>

/* The first words of one or more rules. The empty prefix stands for `*`. */
struct prefix {
    struct table_key key;
    struct rule_chain *first, *last;
    const struct rule *whole; /* the first rule that has no more words */
};

/* A final `*` adds nothing to a rule. */
static size_t significant_length(const char *words)
{
    return text_equal(words, "*") ? 0 : strlen(words) - (text_ends(words, " *") ? 2 : 0);
}

static bool add_prefix(struct rule_index *index, const struct rule *rule, size_t length, bool whole)
{
    struct prefix *prefix = table_find(&index->table, rule->text, length);
    struct rule_chain *link = arena_alloc(&index->arena, 1, sizeof *link);
    if (!link)
        return false;
    *link = (struct rule_chain){*rule};
    if (prefix) {
        prefix->last->next = link;
    } else {
        prefix = arena_alloc(&index->arena, 1, sizeof *prefix);
        if (!prefix)
            return false;
        *prefix = (struct prefix){{rule->text, length}, link};
        if (!table_add(&index->table, &prefix->key))
            return false;
    }
    prefix->last = link;
    if (whole && !prefix->whole)
        prefix->whole = &link->rule;
    return true;
}

bool rule_index_add(struct rule_index *index, const struct rule_list *rules)
{
    for (size_t i = 0; i < rules->count; i++) {
        const struct rule *rule = &rules->items[i];
        size_t length = significant_length(rule->text);
        for (size_t at = 0; at <= length; at++)
            if ((!at || at == length || rule->text[at] == ' ') &&
                !add_prefix(index, rule, at, at == length))
                return false;
    }
    return true;
}

void rule_index_free(struct rule_index *index)
{
    table_free(&index->table);
    arena_free(&index->arena);
}

const struct rule_chain *rule_index_within(const struct rule_index *index, const char *words)
{
    const struct prefix *prefix = table_find(&index->table, words, significant_length(words));
    return prefix ? prefix->first : NULL;
}

const struct rule *rule_index_next_wider(const struct rule_index *index, const char *words,
                                         size_t *at)
{
    for (size_t length = significant_length(words); *at < length;) {
        size_t end = (*at)++;
        const struct prefix *prefix =
            !end || words[end] == ' ' ? table_find(&index->table, words, end) : NULL;
        if (prefix && prefix->whole)
            return prefix->whole;
    }
    return NULL;
}

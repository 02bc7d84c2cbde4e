/* The first document of a YAML text, as a tree that knows where each node was written. A tree owns
 * its nodes; `{0}` is an empty one. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

#define YAML_TREE_MAX_BYTES ((size_t)4 << 20)
#define YAML_TREE_MAX_DEPTH 64

enum yaml_tree_type {
    TREE_NULL,
    TREE_SCALAR,
    TREE_ALIAS,
    TREE_LIST,
    TREE_MAP
};

struct yaml_tree_node {
    enum yaml_tree_type type;
    bool flow;     /* in flow style, with [] or {} */
    bool labelled; /* it has an anchor or a tag */
    const char *text;
    size_t start, end; /* in bytes */
    const struct yaml_tree_node *key;
    struct yaml_tree_node *first, *next; /* elements, or the values of a map */
};

struct yaml_tree {
    struct yaml_tree_node *root; /* NULL if there is nothing but space and comments */
    size_t end;                  /* of the document, after its last comments */
    struct arena arena;
};

/* Replaces the tree's contents. An error message starts with `name`. */
bool yaml_tree_parse(struct yaml_tree *tree, const char *name, const struct buffer *text,
                     struct error *error) MUST_USE;
void yaml_tree_free(struct yaml_tree *tree);
#define AUTO_YAML_TREE __attribute__((cleanup(yaml_tree_free)))

/* Returns the value of `key`, or NULL. If the key is repeated, the last one wins. `map` may be
 * NULL. */
const struct yaml_tree_node *yaml_tree_member(const struct yaml_tree_node *map, const char *key);

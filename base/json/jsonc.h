/* JSON with comments and trailing commas, as a tree that knows where each value was written.
 * A document owns its text and its nodes; `{0}` is an empty one. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/json/encoding.h"

#define JSONC_MAX_BYTES ((size_t)16 << 20)
#define JSONC_MAX_DEPTH 64
#define JSONC_MAX_VALUES 1000000
#define JSONC_MAX_CONTAINERS 50000

enum jsonc_type {
    JSONC_NULL,
    JSONC_BOOLEAN,
    JSONC_NUMBER,
    JSONC_STRING,
    JSONC_ARRAY,
    JSONC_OBJECT
};

struct jsonc_position {
    uint32_t offset;       /* into the document's text */
    uint32_t line, column; /* from 1; columns count characters */
};

struct jsonc_node {
    enum jsonc_type type;
    uint32_t count;                  /* of members or elements */
    const char *key;                 /* of a member, else NULL */
    const char *text;                /* a string's value; another scalar as written; else NULL */
    struct jsonc_node *first, *next; /* first child, next sibling */
    struct jsonc_position key_at;    /* the same as `at` unless this is a member */
    struct jsonc_position at;
    uint32_t end;   /* the offset just past the value */
    uint32_t comma; /* the offset of the comma after it, or 0 */
};

struct jsonc {
    const char *name;   /* for messages */
    struct buffer text; /* in UTF-8, without a byte order mark */
    struct encoding encoding;
    struct jsonc_node *root; /* NULL if there is nothing but space and comments */
    struct arena arena;
};

/* An error starts with NAME:LINE:COLUMN. Free the document even after a failure. */
bool jsonc_parse(struct jsonc *document, const char *name, const void *bytes, size_t size,
                 struct error *error) MUST_USE;
/* error->code is ENOENT for a missing file. */
bool jsonc_read(struct jsonc *document, const char *path, struct error *error) MUST_USE;
void jsonc_free(struct jsonc *document);
#define AUTO_JSONC __attribute__((cleanup(jsonc_free)))

/* These return NULL or false if the node is NULL or has another type. */
const struct jsonc_node *jsonc_member(const struct jsonc_node *object, const char *key);
const struct jsonc_node *jsonc_member_any_case(const struct jsonc_node *object, const char *key);
const char *jsonc_string(const struct jsonc_node *node);
bool jsonc_is_true(const struct jsonc_node *node);
/* The text of a member that is a string or a number, or else "". */
const char *jsonc_member_text(const struct jsonc_node *object, const char *key);

/* Returns the name for messages, such as "a string" or "a list". */
const char *jsonc_type_name(enum jsonc_type type);
/* Puts NAME:LINE:COLUMN in front of an error that is already set, and evaluates to false. */
#define jsonc_fail_at(document, position, error)                                                   \
    fail_within(error, "%s:%u:%u", (document)->name, (position).line, (position).column)

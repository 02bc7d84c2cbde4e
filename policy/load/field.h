/* The table of policy fields, from which parsing, merging, `config show`, the schema and the manual
 * all come. Everything here is static. */
#pragma once

#include "base/buffer.h"
#include "policy/core/policy.h"

/* The type also fixes how a file merges with the one that it extends. */
enum field_type {
    FIELD_SECTION,   /* an object that holds the fields whose names start with its own */
    FIELD_LIST,      /* rule_list of strings: appended, without duplicates */
    FIELD_NUMBERS,   /* rule_list of numbers in decimal: likewise */
    FIELD_VARIABLES, /* rule_list of NAME=value, written as an object: the child's value wins */
    FIELD_SWITCH,    /* opt_bool: on if any file turns it on */
    FIELD_TRISTATE,  /* opt_bool: the child wins if set */
    FIELD_TEXT,      /* rule: the child wins unless empty */
    FIELD_NUMBER,    /* opt_u64: the child wins unless 0 */
    FIELD_SIZE,      /* opt_u64, written as bytes or as "512M": likewise */
    FIELD_CLIENTS,   /* proxy.clients, a list of such objects: appended, or replaced by name */
};

/* What a field means in the managed policy. */
enum field_managed {
    MANAGED_IGNORED, /* it could only grant, so it draws a warning */
    MANAGED_DENIES,  /* its entries are added for good */
    MANAGED_CEILING, /* a number may be lowered and a list narrowed, but no more */
    MANAGED_ON,      /* true is final */
    MANAGED_OFF,     /* false is final */
    MANAGED_FIXED,   /* the value is final */
};

enum field_trait {
    TRAIT_HOST = 1,      /* trimmed; spellings of one host are one entry */
    TRAIT_UPPER = 2,     /* kept in upper case */
    TRAIT_EMPTY_SET = 4, /* "" drops what was inherited */
    TRAIT_FLAG_ONLY = 8, /* no file can set it */
    TRAIT_SECRET = 16,   /* a URL that may hold a password */
    TRAIT_RANKED = 32,   /* which file said it matters, so a repeated entry is the child's */
    TRAIT_HIDDEN = 64,   /* never shown */
    TRAIT_CLIENT = 128,  /* its offset is in struct policy_client */
    TRAIT_WORDS = 256,   /* a no-break space, as pasted from a web page, is a plain one */
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order in which a row reads
struct field {
    const char *name; /* "network.allowedDomains" */
    enum field_type type;
    size_t offset; /* in its holder: the policy, or with TRAIT_CLIENT a client */
    enum field_managed managed;
    const char *help;
    bool (*valid)(const char *text, struct error *error); /* of the string, or of each entry */
    const char *choices; /* words joined by |, the only ones accepted */
    uint64_t most;       /* of a number */
    unsigned traits;
};

/* A section comes before its fields. */
extern const struct field policy_fields[];
extern const size_t policy_field_count;

/* NULL if there is none. */
const struct field *field_find(const char *name);
/* The field of a section after `previous`, or the first after NULL. A NULL section is the top. */
const struct field *field_next(const struct field *section, const struct field *previous);
/* Ignores letter case, as Fence does. */
const struct field *field_in_section(const struct field *section, const char *key);
/* The last part of the name. */
const char *field_key(const struct field *field);
/* Whether other fields lie inside it. */
bool field_has_members(const struct field *field);
bool field_is_list(const struct field *field);

/* The field's member of its holder: a rule_list, opt_bool, rule or opt_u64, by its type. */
void *field_slot(const struct field *field, void *holder);
const void *field_value(const struct field *field, const void *holder);
/* Whether `config show` would leave it out. */
bool field_is_empty(const struct field *field, const void *holder);
/* Gives a list's entries in turn, or any other value as the one entry, which has no text if it is a
 * switch or a number. False past the last. A field with members has no entries. */
bool field_entry(const struct field *field, const void *holder, size_t index, struct rule *entry);

/* Checks a string or one entry of a list, and gives the form to keep, which `arena` owns. */
const char *field_accept_text(const struct field *field, const char *text, struct arena *arena,
                              struct error *error);
/* Likewise for a number or a size. */
bool field_accept_number(const struct field *field, const char *text, uint64_t *value,
                         struct error *error) MUST_USE;
/* "512M", in the largest unit that loses nothing. */
void field_add_size(struct buffer *out, uint64_t bytes);

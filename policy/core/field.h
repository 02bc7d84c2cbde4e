/* The table of policy fields. A row holds all that is known of a field: parsing, merging, the path
 * rules, lint, the service's warnings, `config show` and `config plan`, the schema and the manual
 * read it from there. Everything here is static. */
#pragma once

#include "base/buffer.h"
#include "policy/core/policy.h"

#define SIZE_UNITS "KMGT"

/* A field's type also determines how its value merges with the one inherited through `extends`. */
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
    FIELD_SECRETS,   /* secrets, an object of such objects: likewise */
};

/* What a field means in the managed policy. */
enum field_managed {
    MANAGED_IGNORED, /* it could only grant access, so it is ignored with a warning */
    MANAGED_DENIES,  /* its entries are added, and can't be removed */
    MANAGED_CEILING, /* other policies may only lower the number or narrow the list */
    MANAGED_FLOOR,   /* other policies may only raise it */
    MANAGED_ON,      /* true is final */
    MANAGED_OFF,     /* false is final */
    MANAGED_FIXED,   /* the value is final */
};

/* Which change of a field gives the command more. The trust review reports each such change. */
enum field_direction {
    LOOSER_BY_MEMBERS = 1, /* a section: each of its fields has a direction */
    LOOSER_IF_ADDED,       /* a list of grants or exceptions */
    LOOSER_IF_REMOVED,     /* a list of denies */
    LOOSER_IF_WIDENED,     /* a list that allows everything while it is empty */
    LOOSER_IF_ON,
    LOOSER_IF_OFF,
    LOOSER_IF_RAISED, /* a limit, of which none is the highest */
    LOOSER_IF_LOWERED,
    LOOSER_IF_LATER,   /* a word, by its position in `scale` */
    LOOSER_IF_CHANGED, /* no value is safer than another */
};

struct field_loosening {
    enum field_direction direction;
    const char *gain;     /* what a looser value does, to follow the field's name in a sentence */
    const char *fallback; /* the value when it is not set, unless that is false, 0 or nothing */
    const char *scale;    /* words separated by |, from the strictest */
};

/* The form of a string, or of each entry of a list. policy/load/field_parse.c checks it. */
enum field_syntax {
    SYNTAX_ANY,
    SYNTAX_PATH,
    SYNTAX_DOMAIN,
    SYNTAX_ADDRESS,
    SYNTAX_COUNTRY,   /* kept in upper case */
    SYNTAX_PROXY_URL, /* may hold a password */
    SYNTAX_COMMAND,
    SYNTAX_SSH_HOST,
    SYNTAX_EXPOSED_PORT, /* also written as a number */
    SYNTAX_DEVICE,
    SYNTAX_MACH_SERVICE,
    SYNTAX_VARIABLE_GLOB,
    SYNTAX_VARIABLE, /* NAME=value */
    SYNTAX_CLIENT_NAME,
    SYNTAX_GIT_KEY,
    SYNTAX_REQUEST,
    SYNTAX_HEADER,
    SYNTAX_PACKAGE,
    SYNTAX_AGE,
    SYNTAX_REGISTRY, /* PLACE=KIND */
    SYNTAX_GIT_REPOSITORY,
    SYNTAX_GIT_PUSH, /* `REPOSITORY REF`, written as an object of lists */
    SYNTAX_COUNT
};

/* What a rule on a path does. Denies come first, then exceptions, then grants. */
enum fs_effect {
    FS_DENY_READ, /* and write */
    FS_DENY_WRITE,
    FS_EXCEPT_READ,
    FS_EXCEPT_WRITE,
    FS_ALLOW_WRITE, /* and read */
    FS_ALLOW_READ,
    FS_ALLOW_EXECUTE, /* read, but not list */
    FS_ALLOW_SOCKET,  /* connect to a host's Unix socket */
    FS_SHOW,          /* uses the host's path inside a sandbox-private folder; grants nothing */
    FS_EFFECT_COUNT
};

/* How `picket proxy` treats a field. A section's scope applies to all of its fields. */
enum field_scope {
    SCOPE_ANY,
    SCOPE_SANDBOX,        /* only a sandbox can enforce it */
    SCOPE_REMOTE_COMMAND, /* likewise: a proxy sees an SSH host, but not what runs there */
    SCOPE_SERVICE,        /* read from the top-level policy, never from a client's */
};

enum field_trait {
    TRAIT_EMPTY_SET = 1, /* "" drops what was inherited */
    TRAIT_FLAG_ONLY = 2, /* no file can set it */
    TRAIT_HIDDEN = 4,    /* never shown */
    TRAIT_CLIENT = 8,    /* its offset is in struct policy_client */
    TRAIT_USUAL = 16,    /* a project may loosen it unasked, unless the user's own file sets it */
    TRAIT_OUTSIDE = 32,  /* it acts outside the sandbox, so an untrusted policy can't set it */
    TRAIT_SECRET = 64,   /* its offset is in struct policy_secret */
    TRAIT_NESTED = TRAIT_CLIENT | TRAIT_SECRET, /* its offset is not in struct policy */
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order in which a row reads
struct field {
    const char *name; /* "network.allowedDomains" */
    enum field_type type;
    size_t offset; /* into struct policy, but for TRAIT_NESTED */
    enum field_managed managed;
    struct field_loosening loosening; /* before `help`, so that a row without it doesn't compile */
    const char *help;
    enum field_syntax syntax;
    const char *choices; /* the accepted values, separated by | */
    uint64_t most;       /* the maximum of a number */
    unsigned traits;
    enum fs_effect effect; /* of each entry, with SYNTAX_PATH */
    enum field_scope scope;
    const char *needs; /* sibling keys, separated by |; it has no effect unless one is set */
    const char *label; /* what `config plan` prints before each entry */
};

/* A section comes before its fields. */
extern const struct field policy_fields[];
extern const size_t policy_field_count;

// NOLINTBEGIN(bugprone-macro-parentheses): `field` is a name to declare
#define FIELD_EACH(field)                                                                          \
    for (const struct field *field = policy_fields; field < policy_fields + policy_field_count;    \
         field++)
// NOLINTEND(bugprone-macro-parentheses)

/* NULL if there is none. */
const struct field *field_find(const char *name);
/* Iterates over a section's fields. Pass NULL as `previous` to get the first one. A NULL section
 * means the top level. */
const struct field *field_next(const struct field *section, const struct field *previous);
/* Looks up a key in a section. Ignores letter case, as Fence does. */
const struct field *field_in_section(const struct field *section, const char *key);
/* The last part of the name. */
const char *field_key(const struct field *field);
/* Whether other fields lie inside it. */
bool field_has_members(const struct field *field);
bool field_is_list(const struct field *field);
/* Whether its entries are hosts or addresses. Different spellings of one host count as one
 * entry. */
bool field_holds_hosts(const struct field *field);
/* The section that holds the field, or NULL at the top. */
const struct field *field_section(const struct field *field);

/* Returns a pointer to the field's value in `holder`, a policy, client or secret. Depending on
 * the field's type, the value is a rule_list, opt_bool, rule or opt_u64. */
void *field_slot(const struct field *field, void *holder);
const void *field_value(const struct field *field, const void *holder);
/* Whether `config show` would leave it out. */
bool field_is_empty(const struct field *field, const void *holder);
/* Gets the entry at `index`, or returns false if there is none. A field that is not a list has one
 * entry, whose text is NULL for a boolean or a number. A field with members has no entries. */
bool field_entry(const struct field *field, const void *holder, size_t index, struct rule *entry);

/* Appends a size such as "512M", in the largest unit that represents it exactly. */
void field_add_size(struct buffer *out, uint64_t bytes);

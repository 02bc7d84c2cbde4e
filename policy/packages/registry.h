/* Which hosts are registries, and what a URL on one of them asks for. The public registries are
 * built in, and packages.registries adds others. */
#pragma once

#include "policy/net/domain_set.h"
#include "policy/packages/ecosystem.h"

#define REGISTRY_PREFIX_SIZE 512
#define POLICY_MAX_REGISTRIES 256

struct registry_place {
    struct domain_pattern host;
    char prefix[REGISTRY_PREFIX_SIZE]; /* "" or a path with no final slash */
};

struct registry {
    struct registry_place place;
    const struct ecosystem *ecosystem; /* NULL if picket knows only the shapes of its URLs */
    const char *const *shapes;         /* then these are what may be read, as path patterns */
    bool files_only;                   /* its files are listed, with their dates, by `index` */
    struct registry_place index;
    /* It holds only files that a registry redirects to, and the rest of its host is not picket's
     * business. */
    bool storage;
    const struct rule *rule; /* NULL if it is built in */
};

/* Parses an entry of packages.registries, which is stored as `PLACE=KIND[ INDEX]`. */
bool registry_parse(struct registry *registry, const char *text, struct error *error) MUST_USE;
/* Fills in a built-in registry, or returns false if `index` is past the last. */
bool registry_builtin(struct registry *registry, size_t index) MUST_USE;
bool registry_serves(const struct registry *registry, const struct endpoint *target);

struct registry_match {
    /* NULL if the path is none of a registry's business: it lies beside the prefix of a store. */
    const struct registry *registry;
    bool inside; /* the path is below the registry's prefix */
    enum request_shape shape;
    struct package_request request;
};

/* Classifies a request to a host that one of the registries serves. `path` may have a query. */
void registry_classify(const struct registry *registries, size_t count,
                       const struct endpoint *target, const char *path,
                       struct registry_match *match);
/* Finds the host and appends the path of the document that dates a package, for a request that went
 * to `target`. */
void registry_locate_dates(const struct registry *registry, const struct package *package,
                           bool secure, struct endpoint *target, struct buffer *path);

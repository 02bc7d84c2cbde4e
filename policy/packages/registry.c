#include "policy/packages/registry.h"

#include "base/text.h"
#include "policy/net/request_path.h"

#define SHAPES(...)                                                                                \
    (const char *const[])                                                                          \
    {                                                                                              \
        __VA_ARGS__, NULL                                                                          \
    }

static const struct builtin_registry {
    const char *place, *kind;
    const char *const *shapes;
    bool storage;
} builtin_registries[] = {
    {"*.npmjs.org", "npm"},
    {"registry.yarnpkg.com", "npm"},
    {"pypi.org/simple", "pypi"},
    {"pypi.org/pypi", .shapes = SHAPES("/pypi/*/json", "/pypi/*/*/json")},
    {"files.pythonhosted.org/packages", "pypi pypi.org/simple"},
    {"upload.pypi.org", .shapes = SHAPES("/")},
    {"index.crates.io", "cargo"},
    {"static.crates.io/crates", "cargo index.crates.io"},
    {"crates.io/api/v1/crates", "cargo index.crates.io"},
    {"proxy.golang.org", "go"},
    {"storage.googleapis.com/proxy-golang-org-prod", .shapes = SHAPES("/**"), .storage = true},
    {"sum.golang.org", .shapes = SHAPES("/latest", "/lookup/**", "/tile/**")},
    {"repo.yarnpkg.com", .shapes = SHAPES("/tags", "/*/packages/**")},
    {"nodejs.org", .shapes = SHAPES("/dist/**", "/download/**")},
    {"rubygems.org", .shapes = SHAPES("/", "/versions", "/names", "/info/*", "/gems/*.gem",
                                      "/quick/**", "/*specs.4.8.gz", "/api/v1/dependencies")},
    {"index.rubygems.org", .shapes = SHAPES("/", "/versions", "/names", "/info/*", "/gems/*.gem",
                                            "/quick/**", "/*specs.4.8.gz", "/api/v1/dependencies")},
    {"repo.maven.apache.org", .shapes = SHAPES("/maven2/**")},
    {"repo1.maven.org", .shapes = SHAPES("/maven2/**")},
    {"api.nuget.org", .shapes = SHAPES("/v3/**", "/v3-*/**")},
};

/* A URL that was pasted from a package manager's settings is taken too. */
static bool parse_place(struct registry_place *place, const char *text, size_t length,
                        struct error *error)
{
    char copy[DOMAIN_TEXT_SIZE + REGISTRY_PREFIX_SIZE], decoded[REQUEST_PATH_MAX_BYTES + 1];
    if (!text_format(copy, sizeof copy, "%.*s", (int)length, text))
        return fail(error, "a registry's address is longer than %zu bytes", sizeof copy - 1);
    char *host = strstr(copy, "://") ? strstr(copy, "://") + 3 : copy;
    while (text_ends(host, "/"))
        host[strlen(host) - 1] = '\0';
    char *path = host + strcspn(host, "/");
    if (memchr(host, '@', (size_t)(path - host)))
        return fail(error, "a registry's address can't hold a user or a password");
    if (*path && (!only_of(path, ALPHANUMERIC "-._~/@+") ||
                  request_path_decode(path, strlen(path), decoded)))
        return fail(error, "\"%.300s\" is not a plain path, like /repository/npm", path);
    if (!text_copy(place->prefix, sizeof place->prefix, path))
        return fail(error, "a registry's path is longer than %d bytes", REGISTRY_PREFIX_SIZE - 1);
    *path = '\0';
    return domain_pattern_parse(&place->host, host, error) &&
           (place->host.reach != DOMAIN_ANY || fail(error, "name the registry's host, not *"));
}

static bool parse_kind(struct registry *registry, const char *text, struct error *error)
{
    text += strspn(text, " ");
    size_t length = strcspn(text, " ");
    const char *index = text + length + strspn(text + length, " ");
    registry->ecosystem = ecosystem_named(text, length);
    registry->files_only = *index != '\0';
    if (!registry->ecosystem)
        return fail(error, "\"%.*s\" is not a kind of registry; write npm, pypi, cargo or go",
                    length < 100 ? (int)length : 100, text);
    return !*index || (parse_place(&registry->index, index, strlen(index), error) &&
                       (registry->index.host.reach == DOMAIN_EXACT ||
                        fail(error, "the index after the kind must be one host")));
}

bool registry_parse(struct registry *registry, const char *text, struct error *error)
{
    size_t length = strcspn(text, "=");
    *registry = (struct registry){0};
    return parse_place(&registry->place, text, length, error) &&
           parse_kind(registry, text + length + (text[length] != '\0'), error);
}

bool registry_builtin(struct registry *registry, size_t index)
{
    struct error ignored;
    if (index >= COUNT_OF(builtin_registries))
        return false;
    const struct builtin_registry *row = &builtin_registries[index];
    *registry = (struct registry){.shapes = row->shapes, .storage = row->storage};
    return parse_place(&registry->place, row->place, strlen(row->place), &ignored) &&
           (!row->kind || parse_kind(registry, row->kind, &ignored));
}

bool registry_serves(const struct registry *registry, const struct endpoint *target)
{
    return domain_port_covers_http(registry->place.host.port, target->port) &&
           domain_pattern_covers(&registry->place.host, &target->host);
}

/* A built-in registry has its host to itself, and after those so has a managed one. Otherwise a
 * longer prefix in a project's policy could take requests away from it. */
static int registry_firmness(const struct registry *registry)
{
    return !registry->rule ? 2 : registry->rule->origin.managed;
}

/* How much of the path the prefix shares. A prefix that holds the path outranks all that don't. */
static size_t prefix_score(const struct registry *registry, const char *path)
{
    const char *prefix = registry->place.prefix;
    size_t shared = 0;
    while (prefix[shared] && prefix[shared] == path[shared])
        shared++;
    bool inside = !prefix[shared] && (path[shared] == '/' || !path[shared]);
    return shared + (inside ? REGISTRY_PREFIX_SIZE : 0);
}

/* Outside every prefix, only a registry that may keep files there is a candidate. */
static void choose_registry(const struct registry *registries, size_t count,
                            const struct endpoint *target, const char *path,
                            struct registry_match *match)
{
    size_t best = 0;
    for (const struct registry *registry = registries; registry < registries + count; registry++) {
        if (!registry_serves(registry, target))
            continue;
        struct package_request request = {.package.ecosystem = registry->ecosystem};
        size_t score = prefix_score(registry, path);
        if (score < REGISTRY_PREFIX_SIZE)
            score = registry->ecosystem && registry->ecosystem->is_file &&
                            registry->ecosystem->is_file(path, &request)
                        ? score
                        : 0;
        int order =
            match->registry ? registry_firmness(registry) - registry_firmness(match->registry) : 1;
        if (order > 0 || (order == 0 && score > best)) {
            match->registry = registry;
            best = score;
        }
    }
    match->inside = best >= REGISTRY_PREFIX_SIZE;
}

static bool has_known_shape(const struct registry *registry, const char *decoded)
{
    char pattern[REQUEST_PATH_MAX_BYTES + 1];
    struct error ignored;
    for (const char *const *shape = registry->shapes; *shape; shape++)
        if (request_pattern_decode(*shape, pattern, &ignored) &&
            request_pattern_allows(pattern, decoded))
            return true;
    return false;
}

static enum request_shape classify_path(struct registry_match *match, const char *path)
{
    const struct registry *registry = match->registry;
    const struct ecosystem *ecosystem = registry->ecosystem;
    match->request.package.ecosystem = ecosystem;
    if (!match->inside)
        return ecosystem->is_file && ecosystem->is_file(path, &match->request) ? SHAPE_DOWNLOAD
                                                                               : SHAPE_UNKNOWN;
    path += strlen(registry->place.prefix);
    enum request_shape shape = ecosystem->classify(path + (*path == '/'), &match->request);
    return registry->files_only && shape != SHAPE_DOWNLOAD ? SHAPE_UNKNOWN : shape;
}

void registry_classify(const struct registry *registries, size_t count,
                       const struct endpoint *target, const char *path,
                       struct registry_match *match)
{
    char decoded[REQUEST_PATH_MAX_BYTES + 1], plain[REQUEST_PATH_MAX_BYTES + 1];
    bool ambiguous = request_path_decode(path, strlen(path), decoded) != NULL;
    *match = (struct registry_match){0};
    if (ambiguous)
        text_copy(decoded, sizeof decoded, "/");
    request_path_with_scopes(decoded, plain);
    choose_registry(registries, count, target, plain, match);
    const struct registry *registry = match->registry;
    if (!registry || ambiguous)
        return;
    if (registry->storage && !match->inside) {
        match->registry = NULL;
    } else if (!registry->ecosystem) {
        match->shape = has_known_shape(registry, decoded) ? SHAPE_READ : SHAPE_UNKNOWN;
    } else if (!request_path_has_encoded_slash(decoded)) {
        match->shape = classify_path(match, plain);
    }
}

void registry_locate_dates(const struct registry *registry, const struct package *package,
                           bool secure, struct endpoint *target, struct buffer *path)
{
    const struct registry_place *index = registry->files_only ? &registry->index : &registry->place;
    if (registry->files_only)
        *target = (struct endpoint){index->host.host, index->host.port ? index->host.port
                                                      : secure         ? 443
                                                                       : 80};
    buffer_printf(path, "%s/", index->prefix);
    package->ecosystem->add_dates_path(package, path);
}

/* The npm registry. A package's document has its versions as the members of `versions`, and their
 * dates in `time`, which the abbreviated form leaves out. */
#include "base/json/json_walk.h"
#include "base/text.h"
#include "policy/packages/ecosystem.h"

/* Old packages have capitals and a few signs, and the registry tells letter cases apart. */
#define NAME_CHARACTERS ALPHANUMERIC "-_.~!()"

static bool npm_normalize_name(char *name)
{
    if (*name != '@')
        return *name != '.' && *name != '_' && !text_equal(name, "-") &&
               only_of(name, NAME_CHARACTERS);
    size_t scope = strspn(name + 1, NAME_CHARACTERS);
    return scope && name[1 + scope] == '/' && only_of(name + 2 + scope, NAME_CHARACTERS);
}

/* Reads the name at the start of a path, and returns what follows, or NULL. */
static const char *npm_take_name(const char *path, struct package *package)
{
    size_t length = strcspn(path, "/");
    if (*path == '@' && path[length])
        length += 1 + strcspn(path + length + 1, "/");
    return package_set_name(package, path, length) ? path + length : NULL;
}

/* GitLab and Artifactory repeat the scope in the file's name. */
static bool npm_is_tarball(const char *file, struct package *package)
{
    const char *slash = strchr(package->name, '/');
    const char *rest = after_prefix(file, package->name);
    if (!rest && slash)
        rest = after_prefix(file, slash + 1);
    return rest && *rest == '-' && text_ends(rest, ".tgz") &&
           package_set_version(package, rest + 1, strlen(rest + 1) - strlen(".tgz"));
}

/* GitHub's form is download/@SCOPE/NAME/VERSION/HASH. */
static bool npm_is_github_tarball(const char *path, struct package *package)
{
    const char *rest = text_starts(path, "download/@") ? strchr(path, '@') : NULL;
    if (!rest || !(rest = npm_take_name(rest, package)) || !*rest++)
        return false;
    size_t length = strcspn(rest, "/");
    return rest[length] && only_of(rest + length + 1, DIGITS "abcdef") &&
           package_set_version(package, rest, length);
}

static enum request_shape npm_classify_service(const char *path, struct package *package)
{
    static const char *const reads[] = {"ping", "whoami", "npm/v1/keys", "v1/search"};
    static const char *const audits[] = {"advisories/bulk", "audits", "audits/quick"};
    const char *rest;
    for (size_t i = 0; i < COUNT_OF(reads); i++)
        if (text_equal(path, reads[i]))
            return SHAPE_READ;
    for (size_t i = 0; i < COUNT_OF(audits); i++)
        if (text_equal(after_prefix(path, "npm/v1/security/"), audits[i]))
            return SHAPE_AUDIT;
    if ((rest = after_prefix(path, "npm/v1/attestations/")))
        return only_of(rest, NAME_CHARACTERS "@/+") ? SHAPE_READ : SHAPE_UNKNOWN;
    if ((rest = after_prefix(path, "package/")))
        rest = npm_take_name(rest, package);
    return text_equal(rest, "/dist-tags") ? SHAPE_READ : SHAPE_UNKNOWN;
}

static enum request_shape npm_classify(const char *path, struct package_request *request)
{
    struct package *package = &request->package;
    if (text_starts(path, "-/"))
        return npm_classify_service(path + 2, package);
    if (npm_is_github_tarball(path, package))
        return SHAPE_DOWNLOAD;
    const char *rest = npm_take_name(path, package);
    if (!rest)
        return SHAPE_UNKNOWN;
    if (!*rest || text_equal(rest, "/"))
        return SHAPE_METADATA;
    if (text_starts(rest, "/-/"))
        return npm_is_tarball(rest + 3, package) ? SHAPE_DOWNLOAD : SHAPE_UNKNOWN;
    /* The manifest of one version or tag. */
    bool manifest = only_of(rest + 1, ALPHANUMERIC ".+-_") && !text_ends(rest, ".tgz");
    return manifest ? SHAPE_READ : SHAPE_UNKNOWN;
}

static void npm_add_dates_path(const struct package *package, struct buffer *out)
{
    for (const char *at = package->name; *at; at++)
        buffer_printf(out, *at == '/' ? "%%2f" : "%c", *at);
}

/* An entry whose version can't be read gets "", which no download matches. */
static const char *npm_scan_versions(struct json_walk *walk, const char *text,
                                     struct releases *releases)
{
    char version[PACKAGE_VERSION_SIZE];
    const char *problem = NULL;
    for (json_walk_enter(walk, '{'); !problem && json_walk_member(walk, version, sizeof version);) {
        json_walk_skip(walk);
        problem = releases_add(releases, (struct release){semver_normalize(version) ? version : "",
                                                          .start = (size_t)(walk->item - text),
                                                          .end = (size_t)(walk->at - text)});
    }
    return problem;
}

static int npm_compare_texts(const void *a, const void *b)
{
    return strcmp((*(struct release *const *)a)->version, (*(struct release *const *)b)->version);
}

/* Returns pointers to the releases, in order for npm_find. The caller frees them. */
static struct release **npm_index(const struct releases *releases)
{
    struct release **index = calloc(releases->count + 1, sizeof(struct release *));
    if (!index)
        return NULL;
    for (size_t i = 0; i < releases->count; i++)
        index[i] = &releases->items[i];
    qsort(index, releases->count, sizeof(struct release *), npm_compare_texts);
    return index;
}

static struct release *npm_find(struct release *const *index, size_t count, const char *version)
{
    const struct release *wanted = &(struct release){.version = version};
    struct release **found =
        bsearch(&wanted, index, count, sizeof(struct release *), npm_compare_texts);
    return found && *version ? *found : NULL;
}

static const char *npm_scan_dates(struct json_walk walk, struct releases *releases)
{
    char version[PACKAGE_VERSION_SIZE], date[64];
    AUTO_FREE struct release **index = npm_index(releases);
    if (!index)
        return "picket ran out of memory";
    for (json_walk_enter(&walk, '{'); json_walk_member(&walk, version, sizeof version);) {
        struct release *release = npm_find(index, releases->count, version);
        json_walk_text(&walk, date, sizeof date);
        if (release)
            release->published = package_date_parse(date);
    }
    return NULL;
}

static const char *npm_scan(const char *text, size_t size, const struct package *package,
                            struct releases *releases)
{
    struct json_walk walk = json_walk_over(text, size), dates = json_walk_over("", 0);
    const char *problem = NULL;
    bool has_versions = false;
    char key[16];
    (void)package;
    for (json_walk_enter(&walk, '{'); !problem && json_walk_member(&walk, key, sizeof key);) {
        bool is_object = json_walk_peek(&walk) == '{';
        size_t start = (size_t)(walk.at - text);
        if (text_equal(key, "versions")) {
            problem = has_versions ? METADATA_MALFORMED : npm_scan_versions(&walk, text, releases);
            has_versions = true;
            continue;
        }
        if (is_object && text_equal(key, "time"))
            dates = walk;
        json_walk_skip(&walk);
        if (is_object && text_equal(key, "dist-tags")) {
            releases->tags_start = start;
            releases->tags_end = (size_t)(walk.at - text);
        }
    }
    if (problem || !json_walk_done(&walk))
        return problem ? problem : METADATA_MALFORMED;
    return npm_scan_dates(dates, releases);
}

/* Prefers a version below the hidden one, since a higher one may be unfinished, and then one that
 * is no pre-release. */
static const struct release *npm_choose_latest(const struct releases *releases, const char *hidden)
{
    const struct release *best = NULL;
    int best_rank = -1;
    for (size_t i = 0; i < releases->count; i++) {
        const struct release *release = &releases->items[i];
        if (release->hidden || !*release->version)
            continue;
        int rank = 2 * (semver_compare(release->version, hidden) < 0) +
                   !semver_is_prerelease(release->version);
        if (!best || rank > best_rank ||
            (rank == best_rank && semver_compare(release->version, best->version) > 0)) {
            best = release;
            best_rank = rank;
        }
    }
    return best;
}

/* pnpm and Yarn fail if `latest` names a missing version. Other such tags are dropped. */
static void npm_rewrite_tags(const char *text, const struct releases *releases, struct buffer *out)
{
    struct json_walk walk =
        json_walk_over(text + releases->tags_start, releases->tags_end - releases->tags_start);
    AUTO_FREE struct release **index = npm_index(releases);
    char tag[8], version[PACKAGE_VERSION_SIZE];
    bool any = false, repaired = false;
    out->failed |= !index;
    buffer_add_char(out, '{');
    for (json_walk_enter(&walk, '{'); index && json_walk_member(&walk, tag, sizeof tag);) {
        json_walk_text(&walk, version, sizeof version);
        const struct release *named = npm_find(index, releases->count, version);
        if (!named || !named->hidden) {
            buffer_add(out, ",", any);
            buffer_add(out, walk.item, (size_t)(walk.at - walk.item));
            any = true;
        } else if (!repaired && text_equal(tag, "latest")) {
            repaired = true;
            if ((named = npm_choose_latest(releases, version)))
                buffer_printf(out, "%s\"latest\":\"%s\"", any ? "," : "", named->version);
            any |= named != NULL;
        }
    }
    buffer_add_char(out, '}');
}

static void npm_rewrite(const char *text, size_t size, const struct releases *releases,
                        struct buffer *out)
{
    if (!releases->tags_end || !releases->count) {
        releases_add_shown(releases, text, 0, size, ',', out);
    } else if (releases->tags_start < releases->items[0].start) {
        buffer_add(out, text, releases->tags_start);
        npm_rewrite_tags(text, releases, out);
        releases_add_shown(releases, text, releases->tags_end, size, ',', out);
    } else {
        releases_add_shown(releases, text, 0, releases->tags_start, ',', out);
        npm_rewrite_tags(text, releases, out);
        buffer_add(out, text + releases->tags_end, size - releases->tags_end);
    }
}

const struct ecosystem ecosystem_npm = {
    .name = "npm",
    .purl_type = "npm",
    .osv_name = "npm",
    .accept = "application/json",
    .normalize_name = npm_normalize_name,
    .normalize_version = semver_normalize,
    .compare = semver_compare,
    .is_prerelease = semver_is_prerelease,
    .classify = npm_classify,
    .add_dates_path = npm_add_dates_path,
    .scan = npm_scan,
    .rewrite = npm_rewrite,
};

/* Python's simple repository API. Its JSON form lists a project's `files`, each with its own
 * `upload-time`, since a wheel can be added to an old version. The HTML form has no dates. */
#include "base/json/json_walk.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/packages/ecosystem.h"
#include "policy/packages/pep440.h"

#define FILE_CHARACTERS ALPHANUMERIC "-_.+!"

static bool pypi_normalize_name(char *name)
{
    if (!only_of(name, ALPHANUMERIC "-_.") || strchr("-_.", *name) ||
        strchr("-_.", name[strlen(name) - 1]))
        return false;
    char *out = name;
    lower_case(name);
    for (const char *at = name; *at; at++) {
        if (!strchr("-_.", *at))
            *out++ = *at;
        else if (out[-1] != '-')
            *out++ = '-';
    }
    *out = '\0';
    return true;
}

/* A wheel's name has no hyphen before its version. An old source archive's may, so its version
 * starts at the first hyphen after which all the rest is one. */
static bool pypi_split_file(const char *file, struct package *package)
{
    static const char *const archives[] = {".tar.gz", ".zip", ".tar.bz2", ".tar.xz", ".tgz"};
    const char *hyphen = strchr(file, '-');
    if (!hyphen || !only_of(file, FILE_CHARACTERS))
        return false;
    if (text_ends(file, ".whl")) {
        const char *end = strchr(hyphen + 1, '-');
        return end && package_set_name(package, file, (size_t)(hyphen - file)) &&
               package_set_version(package, hyphen + 1, (size_t)(end - hyphen - 1));
    }
    for (size_t i = 0; i < COUNT_OF(archives); i++)
        for (; hyphen && text_ends(file, archives[i]); hyphen = strchr(hyphen + 1, '-'))
            if (package_set_version(package, hyphen + 1, strlen(hyphen + 1) - strlen(archives[i])))
                return package_set_name(package, file, (size_t)(hyphen - file));
    return false;
}

static bool pypi_is_file(const char *path, struct package_request *request)
{
    if (!text_copy(request->file, sizeof request->file, path_base(path)))
        return false;
    request->preview = text_ends(request->file, ".metadata");
    if (request->preview)
        request->file[strlen(request->file) - strlen(".metadata")] = '\0';
    return pypi_split_file(request->file, &request->package);
}

/* The JSON API, which Poetry reads, is pypi/NAME[/VERSION]/json. */
static enum request_shape pypi_classify(const char *path, struct package_request *request)
{
    size_t length = strcspn(path, "/");
    if (!*path)
        return SHAPE_READ;
    if (pypi_is_file(path, request))
        return SHAPE_DOWNLOAD;
    *request = (struct package_request){.package.ecosystem = &ecosystem_pypi};
    if (path[length] && path[length + 1])
        return text_ends(path, "/json") && only_of(path, FILE_CHARACTERS "/") ? SHAPE_READ
                                                                              : SHAPE_UNKNOWN;
    /* Without its slash, a name with a dot could be a file that the shapes above don't know. */
    if (!path[length] && strchr(path, '.'))
        return SHAPE_UNKNOWN;
    return package_set_name(&request->package, path, length) ? SHAPE_METADATA : SHAPE_UNKNOWN;
}

static void pypi_add_dates_path(const struct package *package, struct buffer *out)
{
    buffer_printf(out, "%s/", package->name);
}

/* A file that picket wouldn't download, such as an egg, gets the version "". */
static const char *pypi_scan_file(struct json_walk *walk, const char *text,
                                  struct releases *releases)
{
    char key[16], file[PACKAGE_FILE_SIZE] = "", date[64] = "";
    struct package package = {.ecosystem = &ecosystem_pypi};
    size_t start = (size_t)(walk->item - text);
    for (json_walk_enter(walk, '{'); json_walk_member(walk, key, sizeof key);) {
        if (text_equal(key, "filename"))
            json_walk_text(walk, file, sizeof file);
        else if (text_equal(key, "upload-time"))
            json_walk_text(walk, date, sizeof date);
        else
            json_walk_skip(walk);
    }
    return releases_add(
        releases, (struct release){pypi_split_file(file, &package) ? package.version : "", file,
                                   package_date_parse(date), start, (size_t)(walk->at - text)});
}

static const char *pypi_scan(const char *text, size_t size, const struct package *package,
                             struct releases *releases)
{
    struct json_walk walk = json_walk_over(text, size);
    const char *problem = NULL;
    bool has_files = false;
    char key[16];
    (void)package;
    if (json_walk_peek(&walk) == '<')
        return "it is HTML, which has no dates";
    for (json_walk_enter(&walk, '{'); !problem && json_walk_member(&walk, key, sizeof key);) {
        if (!text_equal(key, "files")) {
            json_walk_skip(&walk);
            continue;
        }
        walk.failed |= has_files;
        has_files = true;
        for (json_walk_enter(&walk, '['); !problem && json_walk_element(&walk);)
            problem = pypi_scan_file(&walk, text, releases);
    }
    return problem || (has_files && json_walk_done(&walk)) ? problem : METADATA_MALFORMED;
}

static void pypi_rewrite(const char *text, size_t size, const struct releases *releases,
                         struct buffer *out)
{
    releases_add_shown(releases, text, 0, size, ',', out);
}

const struct ecosystem ecosystem_pypi = {
    .name = "pypi",
    .purl_type = "pypi",
    .osv_name = "PyPI",
    .accept = "application/vnd.pypi.simple.v1+json",
    .normalize_name = pypi_normalize_name,
    .normalize_version = pep440_normalize,
    .compare = pep440_compare,
    .is_prerelease = pep440_is_prerelease,
    .classify = pypi_classify,
    .is_file = pypi_is_file,
    .add_dates_path = pypi_add_dates_path,
    .scan = pypi_scan,
    .rewrite = pypi_rewrite,
};

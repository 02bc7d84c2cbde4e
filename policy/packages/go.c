/* Go's module proxy. MODULE/@v/list has a version on each line, and MODULE/@v/VERSION.info that
 * version's `Time`, which is its commit's. In a URL, `!a` stands for `A`. */
#include "base/json/json_walk.h"
#include "base/text.h"
#include "policy/packages/ecosystem.h"

#define PATH_CHARACTERS ALPHANUMERIC "-._~/"

static bool go_normalize_name(char *name)
{
    return only_of(name, PATH_CHARACTERS) && !strchr("./-", *name) && !strstr(name, "//") &&
           !strstr(name, "/.") && !text_ends(name, "/");
}

/* OSV's records leave the `v` out. */
static bool go_normalize_version(char *version)
{
    if (!semver_normalize(version) || strlen(version) + 2 > PACKAGE_VERSION_SIZE)
        return false;
    memmove(version + 1, version, strlen(version) + 1);
    *version = 'v';
    return true;
}

static bool go_unescape(const char *text, size_t length, char out[PACKAGE_NAME_SIZE])
{
    size_t used = 0;
    for (size_t i = 0; i < length; i++) {
        bool capital = text[i] == '!';
        i += capital;
        if (i == length || used + 1 == PACKAGE_NAME_SIZE || (text[i] >= 'A' && text[i] <= 'Z') ||
            (capital && (text[i] < 'a' || text[i] > 'z')))
            return false;
        out[used++] = (char)(capital ? text[i] & ~0x20 : text[i]);
    }
    out[used] = '\0';
    return true;
}

static void go_add_escaped(const char *text, struct buffer *out)
{
    for (; *text; text++) {
        bool capital = *text >= 'A' && *text <= 'Z';
        buffer_printf(out, capital ? "!%c" : "%c", capital ? *text | 0x20 : *text);
    }
}

/* The go command reads the .mod and .info files of many versions that it never builds. */
static enum request_shape go_classify(const char *path, struct package_request *request)
{
    struct package *package = &request->package;
    char plain[PACKAGE_NAME_SIZE];
    if (text_starts(path, "sumdb/"))
        return only_of(path, PATH_CHARACTERS "!@+") && !strstr(path, "/@") ? SHAPE_READ
                                                                           : SHAPE_UNKNOWN;
    const char *rest = strstr(path, "/@");
    if (!rest || !go_unescape(path, (size_t)(rest - path), plain) ||
        !package_set_name(package, plain, strlen(plain)))
        return SHAPE_UNKNOWN;
    if (text_equal(rest, "/@latest"))
        return SHAPE_READ;
    const char *file = after_prefix(rest, "/@v/");
    if (!file || !only_of(file, ALPHANUMERIC "-._~+!"))
        return SHAPE_UNKNOWN;
    if (text_equal(file, "list"))
        return SHAPE_METADATA;
    if (text_ends(file, ".info") || text_ends(file, ".mod"))
        return SHAPE_READ;
    bool is_zip = *file == 'v' && text_ends(file, ".zip") &&
                  go_unescape(file, strlen(file) - strlen(".zip"), plain) &&
                  package_set_version(package, plain, strlen(plain));
    return is_zip ? SHAPE_DOWNLOAD : SHAPE_UNKNOWN;
}

static void go_add_dates_path(const struct package *package, struct buffer *out)
{
    go_add_escaped(package->name, out);
    buffer_add_text(out, "/@v/");
    go_add_escaped(package->version, out);
    buffer_add_text(out, ".info");
}

static const char *go_scan_info(const char *text, size_t size, struct releases *releases)
{
    struct json_walk walk = json_walk_over(text, size);
    char key[16], version[PACKAGE_VERSION_SIZE] = "", date[64] = "";
    for (json_walk_enter(&walk, '{'); json_walk_member(&walk, key, sizeof key);) {
        if (text_equal(key, "Version"))
            json_walk_text(&walk, version, sizeof version);
        else if (text_equal(key, "Time"))
            json_walk_text(&walk, date, sizeof date);
        else
            json_walk_skip(&walk);
    }
    if (!json_walk_done(&walk) || !go_normalize_version(version))
        return METADATA_MALFORMED;
    return releases_add(releases,
                        (struct release){version, NULL, package_date_parse(date), 0, size});
}

/* A package with a version asks for that version's .info, and one without for the list. */
static const char *go_scan(const char *text, size_t size, const struct package *package,
                           struct releases *releases)
{
    const char *problem = NULL;
    if (package->version[0])
        return go_scan_info(text, size, releases);
    for (size_t start = 0, end; !problem && start < size; start = end + 1) {
        struct package listed = {.ecosystem = &ecosystem_go};
        const char *line = text + start, *newline = memchr(line, '\n', size - start);
        size_t length = 0;
        end = newline ? (size_t)(newline - text) : size;
        while (start + length < end && line[length] != ' ' && line[length] != '\r')
            length++;
        if (!length)
            continue;
        if (!package_set_version(&listed, line, length))
            listed.version[0] = '\0';
        problem = releases_add(releases, (struct release){listed.version, NULL, 0, start, end});
    }
    return problem;
}

static void go_rewrite(const char *text, size_t size, const struct releases *releases,
                       struct buffer *out)
{
    releases_add_shown(releases, text, 0, size, '\n', out);
}

const struct ecosystem ecosystem_go = {
    .name = "go",
    .purl_type = "golang",
    .osv_name = "Go",
    .normalize_name = go_normalize_name,
    .normalize_version = go_normalize_version,
    .compare = semver_compare,
    .is_prerelease = semver_is_prerelease,
    .classify = go_classify,
    .add_dates_path = go_add_dates_path,
    .dates_apart = true,
    .scan = go_scan,
    .rewrite = go_rewrite,
};

/* Cargo's sparse index. A crate's file has a JSON object on a line for each version, with its date
 * in `pubtime`. config.json says where the crates are, which is often outside the index. */
#include "base/json/json_walk.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/packages/ecosystem.h"

static bool cargo_normalize_name(char *name)
{
    return only_of(name, ALPHANUMERIC "-_");
}

static void cargo_fold_name(char *name)
{
    lower_case(name);
    while ((name = strchr(name, '_')))
        *name = '-';
}

static void cargo_add_dates_path(const struct package *package, struct buffer *out)
{
    char name[PACKAGE_NAME_SIZE];
    text_copy(name, sizeof name, package->name);
    lower_case(name);
    if (strlen(name) < 3)
        buffer_printf(out, "%zu/%s", strlen(name), name);
    else if (strlen(name) == 3)
        buffer_printf(out, "3/%c/%s", name[0], name);
    else
        buffer_printf(out, "%.2s/%.2s/%s", name, name + 2, name);
}

/* Returns the start of the segment that ends at `end`. */
static const char *segment_before(const char *path, const char *end)
{
    while (end > path && end[-1] != '/')
        end--;
    return end;
}

/* A crate is at NAME/VERSION/download or at NAME-VERSION.crate. A name has no dot, so in the second
 * form the version starts after the last hyphen before the first dot. */
static bool cargo_is_file(const char *path, struct package_request *request)
{
    const char *file = path_base(path), *name = file, *version, *end;
    if (text_ends(file, ".crate")) {
        end = strrchr(file, '.');
        for (version = strchr(file, '.'); version > file && version[-1] != '-';)
            version--;
    } else if (text_equal(file, "download") && file > path) {
        end = file - 1;
        version = segment_before(path, end);
        name = segment_before(path, version - (version > path));
    } else {
        return false;
    }
    return version > name &&
           package_set_name(&request->package, name, (size_t)(version - name - 1)) &&
           package_set_version(&request->package, version, (size_t)(end - version));
}

static enum request_shape cargo_classify(const char *path, struct package_request *request)
{
    AUTO_BUFFER struct buffer expected = {0};
    const char *name = path_base(path);
    if (text_equal(path, "config.json"))
        return SHAPE_READ;
    if (cargo_is_file(path, request))
        return SHAPE_DOWNLOAD;
    request->package.version[0] = '\0';
    if (!package_set_name(&request->package, name, strlen(name)))
        return SHAPE_UNKNOWN;
    cargo_add_dates_path(&request->package, &expected);
    return text_equal(path, buffer_text(&expected)) ? SHAPE_METADATA : SHAPE_UNKNOWN;
}

static const char *cargo_scan(const char *text, size_t size, const struct package *package,
                              struct releases *releases)
{
    struct json_walk walk = json_walk_over(text, size);
    const char *problem = NULL;
    (void)package;
    while (!problem && json_walk_peek(&walk)) {
        char key[16], version[PACKAGE_VERSION_SIZE] = "", date[64] = "";
        size_t start = (size_t)(walk.at - text);
        for (json_walk_enter(&walk, '{'); json_walk_member(&walk, key, sizeof key);) {
            if (text_equal(key, "vers"))
                json_walk_text(&walk, version, sizeof version);
            else if (text_equal(key, "pubtime"))
                json_walk_text(&walk, date, sizeof date);
            else
                json_walk_skip(&walk);
        }
        problem = releases_add(releases, (struct release){semver_normalize(version) ? version : "",
                                                          NULL, package_date_parse(date), start,
                                                          (size_t)(walk.at - text)});
    }
    return problem || json_walk_done(&walk) ? problem : METADATA_MALFORMED;
}

static void cargo_add_yanked(const char *entry, size_t size, struct buffer *out)
{
    struct json_walk walk = json_walk_over(entry, size);
    char key[16];
    buffer_add_char(out, '{');
    for (json_walk_enter(&walk, '{'); json_walk_member(&walk, key, sizeof key);) {
        json_walk_skip(&walk);
        if (text_equal(key, "yanked"))
            continue;
        buffer_add(out, walk.item, (size_t)(walk.at - walk.item));
        buffer_add_char(out, ',');
    }
    buffer_add_text(out, "\"yanked\":true}");
}

/* A yanked version still serves a lockfile, whose download then gets the reason. */
static void cargo_rewrite(const char *text, size_t size, const struct releases *releases,
                          struct buffer *out)
{
    (void)size;
    for (size_t i = 0; i < releases->count; i++) {
        const struct release *release = &releases->items[i];
        if (release->hidden)
            cargo_add_yanked(text + release->start, release->end - release->start, out);
        else
            buffer_add(out, text + release->start, release->end - release->start);
        buffer_add_char(out, '\n');
    }
}

const struct ecosystem ecosystem_cargo = {
    .name = "cargo",
    .purl_type = "cargo",
    .osv_name = "crates.io",
    .yanks = true,
    .normalize_name = cargo_normalize_name,
    .normalize_version = semver_normalize,
    .fold_name = cargo_fold_name,
    .compare = semver_compare,
    .is_prerelease = semver_is_prerelease,
    .classify = cargo_classify,
    .is_file = cargo_is_file,
    .add_dates_path = cargo_add_dates_path,
    .scan = cargo_scan,
    .rewrite = cargo_rewrite,
};

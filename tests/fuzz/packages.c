/* Any text is tried as each registry's metadata, as a path on each, and as OSV records. A rewritten
 * document must scan again to just the releases that were shown, a package that a path names must
 * parse back to itself, and a compiled list must be safe to search. */
#include "base/text.h"
#include "policy/packages/osv.h"
#include "policy/packages/package_rules.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int sign_of(int order)
{
    return (order > 0) - (order < 0);
}

static void check_metadata(const struct ecosystem *ecosystem, const char *text, size_t size)
{
    AUTO_BUFFER struct buffer out = {0};
    struct releases before = {0}, after = {0};
    const struct package package = {ecosystem};
    size_t shown = 0;
    if (!ecosystem->scan(text, size, &package, &before)) {
        for (size_t i = 0; i < before.count; i++) {
            const char *one = before.items[i].version, *other = before.items[0].version;
            if (sign_of(ecosystem->compare(one, other)) != -sign_of(ecosystem->compare(other, one)))
                abort();
            before.items[i].hidden = size >> i % 4 & 1;
            shown += ecosystem->yanks || !before.items[i].hidden;
        }
        ecosystem->rewrite(text, size, &before, &out);
        if (ecosystem->scan(buffer_text(&out), out.size, &package, &after) || after.count != shown)
            abort();
    }
    releases_free(&before);
    releases_free(&after);
    (void)ecosystem->scan(text, size, &(struct package){ecosystem, .version = "1"}, &after);
    releases_free(&after);
}

static void check_path(const struct ecosystem *ecosystem, const char *path)
{
    struct registry registry = {.ecosystem = ecosystem, .place.host.reach = DOMAIN_ANY};
    struct registry_match match;
    struct package again;
    struct error error;
    char text[PACKAGE_TEXT_SIZE];
    registry_classify(&registry, 1, &(struct endpoint){.port = 443}, path, &match);
    if (match.shape < SHAPE_METADATA)
        return;
    package_format(&match.request.package, text);
    if (!package_parse(&again, text, false, &error) ||
        !text_equal(again.name, match.request.package.name) ||
        !text_equal(again.version, match.request.package.version) ||
        (match.shape == SHAPE_DOWNLOAD) != (*again.version != '\0'))
        abort();
}

static void check_records(const char *text, size_t size)
{
    AUTO_BUFFER struct buffer list = {0};
    struct osv_compiler compiler = {0};
    struct error error;
    char id[MALWARE_ID_SIZE];
    bool compiled = osv_compiler_add(&compiler, text, size, &error) &&
                    osv_compiler_finish(&compiler, 1, &list, &error);
    for (size_t i = 0; compiled && i < ECOSYSTEM_COUNT; i++) {
        const struct package package = {ecosystems[i], "a", "1.0.0"};
        malware_lines_match(
            malware_list_find(&(struct malware_list){list.data, list.size}, &package), &package,
            id);
    }
    osv_compiler_free(&compiler);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *text = size ? (const char *)data : "";
    AUTO_FREE char *path = strndup(text, size);
    for (size_t i = 0; path && i < ECOSYSTEM_COUNT; i++) {
        check_metadata(ecosystems[i], text, size);
        check_path(ecosystems[i], path);
    }
    check_records(text, size);
    return 0;
}

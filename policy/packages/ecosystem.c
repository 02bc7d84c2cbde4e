#include "policy/packages/ecosystem.h"

#include "base/text.h"
#include <strings.h>

const struct ecosystem *const ecosystems[ECOSYSTEM_COUNT] = {&ecosystem_npm, &ecosystem_pypi,
                                                             &ecosystem_cargo, &ecosystem_go};

const struct ecosystem *ecosystem_named(const char *text, size_t length)
{
    for (size_t i = 0; i < ECOSYSTEM_COUNT; i++)
        if (strlen(ecosystems[i]->name) == length &&
            strncasecmp(ecosystems[i]->name, text, length) == 0)
            return ecosystems[i];
    return NULL;
}

void releases_free(struct releases *releases)
{
    arena_free(&releases->arena);
    *releases = (struct releases){0};
}

/* `1.0.0+a` and `1.0.0+b` rank the same but may be two uploads, so only the same text counts. */
const struct release *releases_find(const struct releases *releases,
                                    const struct package_request *request)
{
    for (size_t i = 0; i < releases->count; i++)
        if (text_equal(releases->items[i].version, request->package.version) &&
            text_equal(releases->items[i].file, request->file))
            return &releases->items[i];
    return NULL;
}

const char *releases_add(struct releases *releases, struct release release)
{
    if (releases->count == METADATA_MAX_RELEASES)
        return "it lists more than 200,000 releases";
    struct release *items =
        arena_grow(&releases->arena, releases->items, releases->count, sizeof release);
    release.version = arena_text(&releases->arena, release.version);
    release.file = release.file ? arena_text(&releases->arena, release.file) : "";
    if (!items || !release.version || !release.file)
        return "picket ran out of memory";
    releases->items = items;
    items[releases->count++] = release;
    return NULL;
}

void releases_add_shown(const struct releases *releases, const char *text, size_t from, size_t to,
                        char separator, struct buffer *out)
{
    bool any = false;
    if (releases->count) {
        buffer_add(out, text + from, releases->items[0].start - from);
        from = releases->items[releases->count - 1].end;
    }
    for (size_t i = 0; i < releases->count; i++) {
        const struct release *release = &releases->items[i];
        if (release->hidden)
            continue;
        buffer_add(out, &separator, any);
        buffer_add(out, text + release->start, release->end - release->start);
        any = true;
    }
    buffer_add(out, text + from, to - from);
}

bool only_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

void lower_case(char *text)
{
    for (; *text; text++)
        if (*text >= 'A' && *text <= 'Z')
            *text |= 0x20;
}

const char *after_prefix(const char *text, const char *prefix)
{
    return text_starts(text, prefix) ? text + strlen(prefix) : NULL;
}

bool semver_normalize(char *version)
{
    if (*version == 'v')
        memmove(version, version + 1, strlen(version));
    const char *at = version;
    for (int part = 0; part < 3; part++) {
        size_t digits = strspn(at, DIGITS);
        if (!digits || (part < 2 && at[digits] != '.'))
            return false;
        at += digits + (part < 2);
    }
    return !*at || only_of(at, ALPHANUMERIC ".+-");
}

int compare_digits(const char **a, const char **b)
{
    *a += strspn(*a, "0");
    *b += strspn(*b, "0");
    size_t one = strspn(*a, DIGITS), two = strspn(*b, DIGITS);
    int order = one == two ? memcmp(*a, *b, one) : one < two ? -1 : 1;
    *a += one;
    *b += two;
    return order;
}

/* Compares one dotted part of a pre-release. Numbers rank below words. */
static int compare_identifiers(const char **a, const char **b)
{
    size_t one = strcspn(*a, ".+"), two = strcspn(*b, ".+");
    bool numbers[] = {strspn(*a, DIGITS) == one, strspn(*b, DIGITS) == two};
    if (numbers[0] || numbers[1])
        return numbers[0] == numbers[1] ? compare_digits(a, b) : numbers[1] - numbers[0];
    int order = memcmp(*a, *b, one < two ? one : two);
    *a += one;
    *b += two;
    return order ? order : (one > two) - (one < two);
}

int semver_compare(const char *a, const char *b)
{
    int order = 0;
    a += *a == 'v';
    b += *b == 'v';
    for (int part = 0; part < 3 && !order; part++) {
        order = compare_digits(&a, &b);
        a += *a == (part < 2 ? '.' : '-');
        b += *b == (part < 2 ? '.' : '-');
    }
    /* A release ranks above its pre-releases, but a longer pre-release above a shorter one. */
    for (int sign = 1; !order; sign = -1) {
        bool ended[] = {!*a || *a == '+', !*b || *b == '+'};
        if (ended[0] || ended[1])
            return sign * (ended[0] - ended[1]);
        order = compare_identifiers(&a, &b);
        a += *a == '.';
        b += *b == '.';
    }
    return order;
}

bool semver_is_prerelease(const char *version)
{
    char next = version[strspn(version, "v" DIGITS ".")];
    return next && next != '+';
}

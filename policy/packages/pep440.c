#include "policy/packages/pep440.h"

#include "base/text.h"
#include "policy/packages/ecosystem.h"

/* Each member points at digits in the text, or is NULL if the version lacks that part. */
struct pep440 {
    const char *epoch, *release, *pre, *post, *dev;
    const char *phase; /* of `pre`: "a", "b" or "rc" */
    const char *local; /* what follows the + */
};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static const char *skip_separator(const char *at)
{
    return at + (*at == '.' || *at == '-' || *at == '_');
}

/* Reads a word and its number, which may be left out. Returns the number, or NULL. */
static const char *take_suffix(const char **at, const char *word)
{
    const char *rest = after_prefix(skip_separator(*at), word);
    if (!rest)
        return NULL;
    if (is_digit(*skip_separator(rest)))
        rest = skip_separator(rest);
    *at = rest + strspn(rest, DIGITS);
    return rest;
}

static bool pep440_parse(const char *at, struct pep440 *version)
{
    static const char *const phases[][2] = {{"alpha", "a"},    {"a", "a"},   {"beta", "b"},
                                            {"b", "b"},        {"rc", "rc"}, {"c", "rc"},
                                            {"preview", "rc"}, {"pre", "rc"}};
    static const char *const posts[] = {"post", "rev", "r"};
    *version = (struct pep440){.release = ""};
    at += *at == 'v';
    if (is_digit(*at) && at[strspn(at, DIGITS)] == '!') {
        version->epoch = at;
        at = strchr(at, '!') + 1;
    }
    if (!is_digit(*at))
        return false;
    for (version->release = at; is_digit(*at) || (*at == '.' && is_digit(at[1]));)
        at++;
    for (size_t i = 0; i < COUNT_OF(phases) && !version->pre; i++)
        if ((version->pre = take_suffix(&at, phases[i][0])))
            version->phase = phases[i][1];
    if (*at == '-' && is_digit(at[1])) {
        version->post = at + 1;
        at += 1 + strspn(at + 1, DIGITS);
    }
    for (size_t i = 0; i < COUNT_OF(posts) && !version->post; i++)
        version->post = take_suffix(&at, posts[i]);
    version->dev = take_suffix(&at, "dev");
    version->local = *at == '+' ? at + 1 : NULL;
    return !*at || (version->local && only_of(version->local, ALPHANUMERIC ".-_"));
}

/* Appends the number without leading zeros, and returns what follows it. */
static const char *add_part(struct buffer *out, const char *label, const char *digits)
{
    if (!digits)
        return NULL;
    digits += strspn(digits, "0");
    size_t length = strspn(digits, DIGITS);
    buffer_add_text(out, label);
    buffer_add(out, length ? digits : "0", length ? length : 1);
    return digits + length;
}

bool pep440_normalize(char *text)
{
    AUTO_BUFFER struct buffer out = {0};
    struct pep440 version;
    lower_case(text);
    if (!pep440_parse(text, &version))
        return false;
    if (version.epoch && version.epoch[strspn(version.epoch, "0")] != '!') {
        add_part(&out, "", version.epoch);
        buffer_add_char(&out, '!');
    }
    for (const char *at = add_part(&out, "", version.release); *at == '.' && is_digit(at[1]);)
        at = add_part(&out, ".", at + 1);
    add_part(&out, version.phase, version.pre);
    add_part(&out, ".post", version.post);
    add_part(&out, ".dev", version.dev);
    buffer_add_text(&out, version.local ? "+" : "");
    for (const char *at = version.local; at && *at; at++)
        buffer_add(&out, *at == '-' || *at == '_' ? "." : at, 1);
    return !out.failed && text_copy(text, PACKAGE_VERSION_SIZE, out.data);
}

/* `missing` is the order of a version that lacks the part against one that has it. */
static int compare_parts(const char *a, const char *b, int missing)
{
    if (a && b)
        return compare_digits(&a, &b);
    return a ? -missing : b ? missing : 0;
}

static int compare_releases(const char *a, const char *b)
{
    int order = 0;
    while (!order && (is_digit(*a) || is_digit(*b))) {
        order = compare_digits(&a, &b);
        a += *a == '.' && is_digit(a[1]);
        b += *b == '.' && is_digit(b[1]);
    }
    return order;
}

/* 1.0.dev1 comes before 1.0a1, and that before 1.0. */
static int phase_rank(const struct pep440 *version)
{
    if (version->pre)
        return version->phase[0];
    return version->dev && !version->post ? 0 : 'z';
}

/* A local label doesn't count, so that a rule on 1.0 covers 1.0+cpu. */
int pep440_compare(const char *a, const char *b)
{
    struct pep440 one, two;
    pep440_parse(a, &one);
    pep440_parse(b, &two);
    const int orders[] = {
        compare_parts(one.epoch ? one.epoch : "", two.epoch ? two.epoch : "", 0),
        compare_releases(one.release, two.release),
        phase_rank(&one) - phase_rank(&two),
        compare_parts(one.pre, two.pre, 0),
        compare_parts(one.post, two.post, -1),
        compare_parts(one.dev, two.dev, 1),
    };
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i])
            return orders[i];
    return 0;
}

bool pep440_is_prerelease(const char *text)
{
    struct pep440 version;
    return pep440_parse(text, &version) && (version.pre || version.dev);
}

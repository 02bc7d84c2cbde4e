#include "policy/packages/package.h"

#include "base/text.h"
#include "policy/packages/ecosystem.h"
#include <inttypes.h>
#include <strings.h>
#include <time.h>

#define MAX_AGE (3650 * SECONDS_PER_DAY)

static const struct age_unit {
    const char *word;
    int64_t seconds;
} age_units[] = {{"week", 7 * SECONDS_PER_DAY},
                 {"day", SECONDS_PER_DAY},
                 {"hour", 3600},
                 {"minute", 60},
                 {"second", 1}};

static bool copy_part(char *out, size_t size, const char *text, size_t length)
{
    if (!length || length >= size || memchr(text, '\0', length))
        return false;
    memmove(out, text, length);
    out[length] = '\0';
    return true;
}

bool package_set_name(struct package *package, const char *text, size_t length)
{
    return copy_part(package->name, sizeof package->name, text, length) &&
           package->ecosystem->normalize_name(package->name);
}

bool package_set_version(struct package *package, const char *text, size_t length)
{
    return copy_part(package->version, sizeof package->version, text, length) &&
           package->ecosystem->normalize_version(package->version);
}

/* A prefix is valid if some name starts with it. */
static bool set_name_prefix(struct package *package, const char *text, size_t length)
{
    char whole[PACKAGE_NAME_SIZE];
    if (!text_format(whole, sizeof whole, "%.*sx", (int)length, text) ||
        !package_set_name(package, whole, length + 1))
        return false;
    package->name[strlen(package->name) - 1] = '*';
    return true;
}

bool package_parse(struct package *package, const char *text, bool wildcard, struct error *error)
{
    size_t kind = strcspn(text, ":");
    *package = (struct package){.ecosystem = ecosystem_named(text, kind)};
    if (!package->ecosystem || !text[kind] || !text[kind + 1])
        return fail(error,
                    "\"%.300s\" is not a package; write npm:, pypi:, cargo: or go: and its name, "
                    "like \"npm:left-pad\" or \"pypi:example@1.2.3\"",
                    text);
    const char *name = text + kind + 1;
    size_t length = 1 + strcspn(name + 1, "@");
    if (!(wildcard && name[length - 1] == '*' ? set_name_prefix(package, name, length - 1)
                                              : package_set_name(package, name, length)))
        return fail(error, "\"%.300s\" is not a name that %s allows%s", text,
                    package->ecosystem->name,
                    wildcard ? "; a version follows @, and * may only end the name" : "");
    const char *version = name + length + 1;
    if (name[length] && !package_set_version(package, version, strlen(version)))
        return fail(error, "\"%.300s\" has no exact version after its @; give one, or leave it out",
                    text);
    return true;
}

void package_format(const struct package *package, char out[PACKAGE_TEXT_SIZE])
{
    text_format(out, PACKAGE_TEXT_SIZE, "%s:%s%s%s", package->ecosystem->name, package->name,
                package->version[0] ? "@" : "", package->version);
}

void package_key(const struct package *package, char out[PACKAGE_TEXT_SIZE])
{
    text_format(out, PACKAGE_TEXT_SIZE, "%s:%s", package->ecosystem->name, package->name);
    if (package->ecosystem->fold_name)
        package->ecosystem->fold_name(out);
}

static void add_purl_part(const char *text, struct buffer *out)
{
    for (; *text; text++)
        buffer_printf(out, strchr(ALPHANUMERIC "._-~/", *text) ? "%c" : "%%%02X", *text);
}

void package_add_purl(const struct package *package, struct buffer *out)
{
    buffer_printf(out, "pkg:%s/", package->ecosystem->purl_type);
    add_purl_part(package->name, out);
    buffer_add_text(out, package->version[0] ? "@" : "");
    add_purl_part(package->version, out);
}

/* A unit is its first letter or its word, which may be plural. A capital M could mean months. */
static bool is_age_unit(const char *text, const char *word)
{
    size_t length = strlen(word);
    if (text[0] && !text[1])
        return (text[0] | 0x20) == word[0] && text[0] != 'M';
    return strncasecmp(text, word, length) == 0 &&
           (!text[length] || strcasecmp(text + length, "s") == 0);
}

bool package_age_parse(const char *text, int64_t *seconds, struct error *error)
{
    size_t digits = strspn(text, DIGITS);
    const char *unit = text + digits + (text[digits] == ' ');
    uint64_t count;
    *seconds = 0;
    if (text_equal(text, "0"))
        return true;
    for (size_t i = 0; i < COUNT_OF(age_units); i++) {
        if (is_age_unit(unit, age_units[i].word) &&
            text_number(text, digits, (uint64_t)(MAX_AGE / age_units[i].seconds), &count)) {
            *seconds = (int64_t)count * age_units[i].seconds;
            return true;
        }
    }
    return fail(error,
                "\"%.100s\" is not an age of up to ten years; write a whole number and s, m, h, d "
                "or w, like \"3d\"",
                text);
}

int64_t package_age_of(const char *text)
{
    struct error ignored;
    int64_t seconds;
    return text && package_age_parse(text, &seconds, &ignored) ? seconds : 0;
}

void package_add_age(int64_t seconds, struct buffer *out)
{
    const struct age_unit *unit = &age_units[1];
    while (unit->seconds > 1 && seconds < unit->seconds)
        unit++;
    int64_t count = seconds > 0 ? seconds / unit->seconds : 0;
    buffer_printf(out, "%" PRId64 " %s%s", count, unit->word, count == 1 ? "" : "s");
}

/* Reads `width` digits, and then one of `separators` unless that is NULL. */
static bool take_date_part(const char **at, size_t width, uint64_t most, const char *separators,
                           int *value)
{
    uint64_t number;
    if (strnlen(*at, width) < width || !text_number(*at, width, most, &number))
        return false;
    *value = (int)number;
    *at += width;
    return !separators || (**at && strchr(separators, *(*at)++));
}

/* Counts in years that start in March, so that a leap day comes last. */
static int64_t days_since_1970(int year, int month, int day)
{
    int64_t years = year - (month <= 2);
    int64_t in_year = (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
    return years * 365 + years / 4 - years / 100 + years / 400 + in_year - 719468;
}

int64_t package_date_parse(const char *text)
{
    int year, month, day, hour, minute, second, zone_hours = 0, zone_minutes = 0;
    if (!take_date_part(&text, 4, 9999, "-", &year) || !take_date_part(&text, 2, 12, "-", &month) ||
        !take_date_part(&text, 2, 31, "Tt ", &day) || !take_date_part(&text, 2, 23, ":", &hour) ||
        !take_date_part(&text, 2, 59, ":", &minute) ||
        !take_date_part(&text, 2, 60, NULL, &second) || !month || !day)
        return 0;
    if (*text == '.')
        text += 1 + strspn(text + 1, DIGITS);
    char zone = *text;
    text += zone != '\0';
    if (zone == '+' || zone == '-') {
        if (!take_date_part(&text, 2, 23, ":", &zone_hours) ||
            !take_date_part(&text, 2, 59, NULL, &zone_minutes))
            return 0;
    } else if (zone && zone != 'Z' && zone != 'z') {
        return 0;
    }
    int offset = (zone == '-' ? -60 : 60) * (zone_hours * 60 + zone_minutes);
    int in_day = hour * 3600 + minute * 60 + second - offset;
    int64_t time = days_since_1970(year, month, day) * SECONDS_PER_DAY + in_day;
    return !*text && time > 0 ? time : 0;
}

void package_date_format(int64_t time, char out[PACKAGE_DATE_SIZE])
{
    struct tm parts;
    if (!gmtime_r(&(time_t){(time_t)time}, &parts) ||
        !strftime(out, PACKAGE_DATE_SIZE, "%Y-%m-%dT%H:%M:%SZ", &parts))
        *out = '\0';
}

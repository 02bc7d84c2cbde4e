#include "cli/report/since.h"

#include "base/text.h"
#include <ctype.h>
#include <string.h>

#define TO_SECONDS "%Y-%m-%dT%H:%M:%S"

static bool parse_age(const char *text, time_t now, char out[SINCE_SIZE])
{
    static const char units[] = "smhdw";
    static const time_t seconds[] = {1, 60, 3600, 86400, 604800};
    size_t length = strlen(text);
    const char *unit = length ? strchr(units, text[length - 1]) : NULL;
    uint64_t count;
    struct tm parts;
    if (!unit || !text_number(text, length - 1, UINT32_MAX, &count))
        return false;
    time_t age = (time_t)count * seconds[unit - units], then = age < now ? now - age : 0;
    return gmtime_r(&then, &parts) && strftime(out, SINCE_SIZE, TO_SECONDS, &parts);
}

static bool parse_date(const char *text, char out[SINCE_SIZE])
{
    static const char shape[] = "0000-00-00T00:00:00.000";
    char whole[] = "0000-00-00T00:00:00.000", again[SINCE_SIZE];
    size_t length = strlen(text) - text_ends(text, "Z");
    struct tm parts = {0};
    /* It may end after the day, the minutes, the seconds or the milliseconds. */
    if (length != 10 && length != 16 && length != 19 && length != 23)
        return false;
    for (size_t i = 0; i < length; i++) {
        whole[i] = (char)(text[i] == ' ' ? 'T' : text[i]);
        if (shape[i] == '0' ? !isdigit((unsigned char)whole[i]) : whole[i] != shape[i])
            return false;
    }
    /* timegm turns a day that doesn't exist, such as February 30, into another. */
    return strptime(whole, TO_SECONDS, &parts) && timegm(&parts) != -1 &&
           strftime(again, sizeof again, TO_SECONDS, &parts) && text_starts(whole, again) &&
           text_copy(out, SINCE_SIZE, whole);
}

bool since_parse(const char *text, time_t now, char out[SINCE_SIZE], struct error *error)
{
    return parse_age(text, now, out) || parse_date(text, out) ||
           fail(error,
                "--since takes an age, like 30s, 10m, 2h, 3d or 1w, or a time in UTC, like "
                "2026-03-02 or 2026-03-02T08:56; not \"%.100s\"",
                text);
}

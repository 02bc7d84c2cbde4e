#include "launcher/npmrc.h"

#include "base/text.h"
#include <string.h>

#define BLANKS " \t"
#define LINE_ENDS "\r\n"
#define QUOTES "\"'"
#define COMMENT_SIGNS "#;"

/* Without quotes, a comment ends the value. */
static void read_value(const char *text, struct npmrc_setting *setting)
{
    bool quoted = *text && strchr(QUOTES, *text);
    const char *value = text + quoted;
    size_t size = strcspn(value, !quoted        ? LINE_ENDS COMMENT_SIGNS
                                 : *text == '"' ? LINE_ENDS "\""
                                                : LINE_ENDS "'");
    while (size && strchr(BLANKS, value[size - 1]))
        size--;
    setting->value = value;
    setting->value_size = size;
}

bool npmrc_next(const char **at, struct npmrc_setting *setting)
{
    while (**at) {
        const char *line = *at + (text_starts(*at, "\ufeff") ? strlen("\ufeff") : 0);
        line += strspn(line, BLANKS LINE_ENDS);
        *at = line + strcspn(line, LINE_ENDS);
        setting->commented = strspn(line, COMMENT_SIGNS) > 0;
        setting->key = line + strspn(line, COMMENT_SIGNS BLANKS QUOTES);
        setting->key_size = strcspn(setting->key, "=" BLANKS QUOTES LINE_ENDS);
        const char *rest = setting->key + setting->key_size;
        rest += strspn(rest, QUOTES);
        rest += strspn(rest, BLANKS);
        rest += *rest == '=';
        read_value(rest + strspn(rest, BLANKS), setting);
        if (setting->key_size && setting->value_size)
            return true;
    }
    return false;
}

bool npmrc_key_ends(const struct npmrc_setting *setting, const char *suffix)
{
    size_t size = strlen(suffix);
    return setting->key_size >= size &&
           memcmp(setting->key + setting->key_size - size, suffix, size) == 0;
}

bool npmrc_key_is(const struct npmrc_setting *setting, const char *key)
{
    return setting->key_size == strlen(key) && npmrc_key_ends(setting, key);
}

bool npmrc_is_credential(const struct npmrc_setting *setting)
{
    return (npmrc_key_ends(setting, "_authToken") || npmrc_key_ends(setting, "_auth") ||
            npmrc_key_ends(setting, "_password")) &&
           !memmem(setting->value, setting->value_size, "${", strlen("${"));
}

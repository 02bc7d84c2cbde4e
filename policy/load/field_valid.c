#include "policy/load/field_valid.h"

#include "base/text.h"
#include <string.h>

static bool has_space_or_control(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)text[i] <= ' ' || text[i] == 0x7f)
            return true;
    return false;
}

bool valid_command(const char *text, struct error *error)
{
    return text[strspn(text, " \t\r\n")] || fail(error, "an entry is blank; delete it");
}

bool valid_ssh_host(const char *text, struct error *error)
{
    const char *colon = strchr(text, ':');
    bool has_port = colon && (!strchr(colon + 1, ':') || strstr(text, "]:"));
    if (strpbrk(text, "/@") || has_port || has_space_or_control(text, strlen(text)))
        return fail(error,
                    "\"%.300s\" is not a host; write the name alone, like \"*.example.com\", with "
                    "no user, port or path",
                    text);
    return true;
}

bool valid_device(const char *text, struct error *error)
{
    static const char folder[] = "/dev/";
    if (!text_starts(text, folder) || !text[strspn(text + 4, "/.") + 4] || strstr(text, "/../") ||
        text_ends(text, "/.."))
        return fail(error, "\"%.300s\" is not a path under /dev, like \"/dev/dri\"", text);
    return true;
}

bool valid_mach_service(const char *text, struct error *error)
{
    const char *star = strchr(text, '*');
    if ((star && star[1]) || has_space_or_control(text, strlen(text)))
        return fail(error, "\"%.300s\" is not a service's name, a prefix that ends in *, or *",
                    text);
    return true;
}

bool valid_variable_glob(const char *text, struct error *error)
{
    if (*text == '$' || strchr(text, '=') || has_space_or_control(text, strlen(text)))
        return fail(error, "\"%.300s\" is not a variable's name or a glob, like \"AWS_*\"", text);
    return true;
}

bool valid_variable(const char *text, struct error *error)
{
    size_t length = strcspn(text, "=");
    if (!length || !text[length] || *text == '$' || has_space_or_control(text, length))
        return fail(error, "\"%.*s\" is not a variable's name", (int)length, text);
    return true;
}

bool valid_client_name(const char *text, struct error *error)
{
    size_t length =
        strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-");
    return (!text[length] && length <= 64) ||
           fail(error, "\"%.100s\" is not a name of up to 64 letters, digits, '.', '_' and '-'",
                text);
}

/* Web frameworks have files like `$slug.tsx`, so a variable is in capitals or braces. */
static bool holds_variable(const char *text)
{
    for (const char *at = text; (at = strchr(at, '$')); at++) {
        size_t length = strspn(at + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
        if (at[1] == '{' || (length > 1 && (!at[1 + length] || at[1 + length] == '/')))
            return true;
    }
    return false;
}

const char *path_doubt(const char *text)
{
    size_t user = *text == '~' ? strspn(text + 1, "abcdefghijklmnopqrstuvwxyz0123456789._-") : 0;
    if (holds_variable(text))
        return "variables are not expanded, but ~ is";
    if (user && text[1 + user] == '/')
        return "only ~/ is expanded, so write that or the whole path";
    if (text_starts(text, "~\\"))
        return "separate folders with /, not a backslash";
    if (*text == ' ' || text_ends(text, " "))
        return "the space at its start or end is part of the name";
    return NULL;
}

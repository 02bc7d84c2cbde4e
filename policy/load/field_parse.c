#include "policy/load/field_parse.h"

#include "base/ascii.h"
#include "base/text.h"
#include "policy/fs/fs_rules.h"
#include "policy/net/git_rules.h"
#include "policy/net/net_rules.h"
#include "policy/net/port_map.h"
#include "policy/packages/package_rules.h"
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#define MAX_TEXT 32768
#define MAX_SIZE ((uint64_t)1 << 60)
#define MAX_FRACTION_DIGITS 3

static bool has_space_or_control(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)text[i] <= ' ' || text[i] == 0x7f)
            return true;
    return false;
}

static bool valid_command(const char *text, struct error *error)
{
    return text[strspn(text, " \t\r\n")] || fail(error, "an entry is blank; delete it");
}

static bool valid_ssh_host(const char *text, struct error *error)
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

static bool valid_device(const char *text, struct error *error)
{
    static const char folder[] = "/dev/";
    if (!text_starts(text, folder) || !text[strspn(text + 4, "/.") + 4] || strstr(text, "/../") ||
        text_ends(text, "/.."))
        return fail(error, "\"%.300s\" is not a path under /dev, like \"/dev/dri\"", text);
    return true;
}

static bool valid_mach_service(const char *text, struct error *error)
{
    const char *star = strchr(text, '*');
    bool malformed = (star && star[1]) || *text == ' ' || text_ends(text, " ");
    for (const char *at = text; *at; at++)
        malformed |= *at != ' ' && has_space_or_control(at, 1);
    if (malformed)
        return fail(error, "\"%.300s\" is not a service's name, a prefix that ends in *, or *",
                    text);
    return true;
}

static bool valid_variable_glob(const char *text, struct error *error)
{
    if (*text == '$' || strchr(text, '=') || has_space_or_control(text, strlen(text)))
        return fail(error, "\"%.300s\" is not a variable's name or a glob, like \"AWS_*\"", text);
    return true;
}

static bool valid_variable(const char *text, struct error *error)
{
    size_t length = strcspn(text, "=");
    if (!length || !text[length] || *text == '$' || has_space_or_control(text, length))
        return fail(error, "\"%.*s\" is not a variable's name", (int)length, text);
    return true;
}

static bool valid_client_name(const char *text, struct error *error)
{
    size_t length = strspn(text, ALPHANUMERIC "._-");
    return (!text[length] && length <= 64) ||
           fail(error, "\"%.100s\" is not a name of up to 64 letters, digits, '.', '_' and '-'",
                text);
}

static bool valid_git_key(const char *text, struct error *error)
{
    bool malformed = !strpbrk(text, ".*") || *text == '.' || text_ends(text, ".");
    for (const char *at = text; *at; at++)
        malformed |= *at != ' ' && has_space_or_control(at, 1);
    if (malformed)
        return fail(error, "\"%.300s\" is not a key of git's config, like \"core.hooksPath\"",
                    text);
    return true;
}

/* The reserved headers say where a request goes and where it ends. */
static bool valid_header(const char *text, struct error *error)
{
    static const char *const reserved[] = {"host", "connection", "upgrade", "content-length",
                                           "transfer-encoding"};
    size_t length = strspn(text, ALPHANUMERIC "-_");
    if (text[length] || length > 128)
        return fail(error, "give a header's name alone, like \"X-Api-Token\"");
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        if (strcasecmp(text, reserved[i]) == 0)
            return fail(error, "\"%s\" can't carry a secret", text);
    return true;
}

static bool (*const validators[SYNTAX_COUNT])(const char *text, struct error *error) = {
    [SYNTAX_PATH] = fs_pattern_valid,
    [SYNTAX_DOMAIN] = net_domain_rule_valid,
    [SYNTAX_ADDRESS] = net_address_rule_valid,
    [SYNTAX_COUNTRY] = net_country_rule_valid,
    [SYNTAX_PROXY_URL] = net_proxy_url_valid,
    [SYNTAX_COMMAND] = valid_command,
    [SYNTAX_SSH_HOST] = valid_ssh_host,
    [SYNTAX_EXPOSED_PORT] = port_rule_valid,
    [SYNTAX_DEVICE] = valid_device,
    [SYNTAX_MACH_SERVICE] = valid_mach_service,
    [SYNTAX_VARIABLE_GLOB] = valid_variable_glob,
    [SYNTAX_VARIABLE] = valid_variable,
    [SYNTAX_CLIENT_NAME] = valid_client_name,
    [SYNTAX_GIT_KEY] = valid_git_key,
    [SYNTAX_REQUEST] = request_rule_valid,
    [SYNTAX_HEADER] = valid_header,
    [SYNTAX_PACKAGE] = package_pattern_valid,
    [SYNTAX_AGE] = package_age_valid,
    [SYNTAX_REGISTRY] = package_registry_valid,
    [SYNTAX_GIT_REPOSITORY] = git_fetch_rule_valid,
    [SYNTAX_GIT_PUSH] = git_push_rule_valid,
};

static const char *copy_to_arena(struct arena *arena, const char *text, size_t length,
                                 struct error *error)
{
    const char *copy = arena_text_n(arena, text, length);
    if (!copy)
        error_set(error, "out of memory");
    return copy;
}

static const char *accept_choice(const struct field *field, const char *text, struct arena *arena,
                                 struct error *error)
{
    AUTO_BUFFER struct buffer all = {0};
    for (const char *choice = field->choices; *choice;) {
        size_t length = strcspn(choice, "|");
        if (strlen(text) == length && strncasecmp(text, choice, length) == 0)
            return copy_to_arena(arena, choice, length, error);
        buffer_printf(&all, "%s\"%.*s\"",
                      !all.size        ? ""
                      : choice[length] ? ", "
                                       : " or ",
                      (int)length, choice);
        choice += length + (choice[length] != '\0');
    }
    error_set(error, "\"%.100s\" is not one of its values; write %s", text, buffer_text(&all));
    return NULL;
}

/* A command that was pasted from a web page may hold no-break spaces. */
static void replace_no_break_spaces(char *text)
{
    char *out = text;
    for (; *text; text++) {
        bool no_break = text_starts(text, "\u00a0");
        *out++ = (char)(no_break ? ' ' : *text);
        text += no_break;
    }
    *out = '\0';
}

static char *normal_form(const struct field *field, const char *text, struct arena *arena)
{
    size_t length = strlen(text);
    if (field->choices || field_holds_hosts(field) || field->syntax == SYNTAX_COUNTRY ||
        field->syntax == SYNTAX_REQUEST || field->syntax == SYNTAX_PACKAGE ||
        field->syntax == SYNTAX_AGE || field->syntax == SYNTAX_REGISTRY ||
        field->syntax == SYNTAX_GIT_REPOSITORY || field->syntax == SYNTAX_GIT_PUSH) {
        for (; *text == ' ' || *text == '\t'; length--)
            text++;
        while (length && (text[length - 1] == ' ' || text[length - 1] == '\t'))
            length--;
    }
    char *copy = arena_text_n(arena, text, length);
    for (size_t i = 0; copy && field->syntax == SYNTAX_COUNTRY && i < length; i++)
        if (copy[i] >= 'a' && copy[i] <= 'z')
            copy[i] = (char)(copy[i] - 'a' + 'A');
    if (copy && field->syntax == SYNTAX_COMMAND)
        replace_no_break_spaces(copy);
    return copy;
}

const char *field_accept_text(const struct field *field, const char *text, struct arena *arena,
                              struct error *error)
{
    const char *kept = normal_form(field, text, arena);
    if (kept && field->choices)
        return accept_choice(field, kept, arena, error);
    if (!kept)
        error_set(error, "out of memory");
    else if (!*kept)
        error_set(error, "an entry is empty; delete it");
    else if (strlen(kept) > MAX_TEXT)
        error_set(error, "this is longer than the limit of %d bytes", MAX_TEXT);
    else if (!field->syntax || field->traits & TRAIT_FLAG_ONLY ||
             validators[field->syntax](kept, error))
        return kept;
    return NULL;
}

/* K, KB and KiB all mean 1024 bytes. */
static bool size_shift(const char *unit, unsigned *shift)
{
    const char *letter = *unit ? strchr(SIZE_UNITS, *unit & ~0x20) : NULL;
    *shift = 0;
    if (letter && *letter) {
        *shift = 10 * (unsigned)(letter - SIZE_UNITS + 1);
        unit += 1 + (unit[1] == 'i');
    }
    return !*unit || strcasecmp(unit, "B") == 0;
}

static bool parse_size(const char *text, uint64_t *bytes)
{
    size_t digits = strspn(text, "0123456789");
    const char *fraction = text + digits + (text[digits] == '.');
    size_t decimals = strspn(fraction, "0123456789");
    const char *unit = fraction + decimals + strspn(fraction + decimals, " ");
    uint64_t whole, part = 0;
    unsigned shift;
    if (!size_shift(unit, &shift) || !text_number(text, digits, MAX_SIZE >> shift, &whole))
        return false;
    if (decimals && (!shift || decimals > MAX_FRACTION_DIGITS ||
                     !text_number(fraction, decimals, UINT64_MAX, &part)))
        return false;
    for (part <<= shift; decimals; decimals--)
        part /= 10;
    *bytes = (whole << shift) + part;
    return true;
}

bool field_accept_number(const struct field *field, const char *text, uint64_t *value,
                         struct error *error)
{
    if (field->type == FIELD_SIZE)
        return parse_size(text, value) ||
               fail(error, "\"%.100s\" is not a size; write bytes, or like \"512M\" or \"1.5G\"",
                    text);
    uint64_t least = field->type == FIELD_NUMBERS;
    size_t digits = strlen(text) - (text_ends(text, ".0") ? 2 : 0);
    return (text_number(text, digits, field->most, value) && *value >= least) ||
           fail(error, "%.100s is not a whole number from %" PRIu64 " to %" PRIu64, text, least,
                field->most);
}

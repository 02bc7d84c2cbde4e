#include "launcher/init/shim_options.h"

#include "base/text.h"
#include <strings.h>
#include <unistd.h>

#define ONLY_CONFIG "picket's SSH gateway takes its settings from your ssh configuration alone"

enum terminal_wish {
    TERMINAL_FOR_LOGIN,
    TERMINAL_NEVER,
    TERMINAL_IF_LOCAL,
    TERMINAL_ALWAYS
};

struct shim_reader {
    struct shim_options *options;
    char *const *at;
    enum terminal_wish terminal;
    struct error *error;
};

/* What the gateway always sets. A NULL value stands for any. */
static const char *const settled[][2] = {
    {"BatchMode", NULL},
    {"ClearAllForwardings", NULL},
    {"ControlMaster", "no"},
    {"ControlPath", "none"},
    {"EscapeChar", "none"},
    {"ForwardAgent", "no"},
    {"ForwardX11", "no"},
    {"PermitLocalCommand", "no"},
    {"RemoteCommand", "none"},
    {"NumberOfPasswordPrompts", "0"},
    {"PasswordAuthentication", "no"},
};

/* As in ssh, the first value wins. */
static bool set_number(struct shim_reader *reader, const char *text, uint16_t *number)
{
    uint64_t value;
    if (!text_number(text, strlen(text), UINT16_MAX, &value))
        return fail(reader->error, "ssh: \"%.100s\" is not a number up to 65535", text);
    if (!*number)
        *number = (uint16_t)value;
    return true;
}

static bool set_user(struct shim_reader *reader, const char *user)
{
    if (!reader->options->request.user)
        reader->options->request.user = user;
    return true;
}

static bool read_setting(struct shim_reader *reader, const char *text)
{
    struct gateway_request *request = &reader->options->request;
    char name[64];
    size_t length = strcspn(text, " \t=");
    const char *value = text + length + strspn(text + length, " \t=");
    text_format(name, sizeof name, "%.*s", (int)length, text);
    for (size_t i = 0; i < COUNT_OF(settled); i++)
        if (!strcasecmp(name, settled[i][0]) &&
            (!settled[i][1] || !strcasecmp(value, settled[i][1])))
            return true;
    if (!strcasecmp(name, "User"))
        return set_user(reader, value);
    if (!strcasecmp(name, "Port"))
        return set_number(reader, value, &request->port);
    if (!strcasecmp(name, "ConnectTimeout"))
        return set_number(reader, value, &request->connect_seconds);
    if (!strcasecmp(name, "RequestTTY") && !strcasecmp(value, "no")) {
        reader->terminal = TERMINAL_NEVER;
        return true;
    }
    if (strcasecmp(name, "SendEnv") != 0 || !text_equal(value, "GIT_PROTOCOL"))
        return fail(reader->error, "ssh -o %s is refused: " ONLY_CONFIG, name);
    if (text_equal(getenv("GIT_PROTOCOL"), "version=2"))
        request->flags |= GATEWAY_GIT_VERSION_2;
    return true;
}

static bool read_flag(struct shim_reader *reader, char letter)
{
    struct shim_options *options = reader->options;
    if (!strchr("2aCGknqQsTtVx", letter))
        return fail(reader->error, "ssh -%c is refused: " ONLY_CONFIG, letter);
    options->local |= strchr("GQV", letter) != NULL;
    options->no_input |= letter == 'n';
    options->request.flags |= letter == 's'   ? GATEWAY_SUBSYSTEM
                              : letter == 'C' ? GATEWAY_COMPRESS
                              : letter == 'q' ? GATEWAY_QUIET
                                              : 0;
    if (letter == 'T')
        reader->terminal = TERMINAL_NEVER;
    if (letter == 't')
        reader->terminal =
            reader->terminal >= TERMINAL_IF_LOCAL ? TERMINAL_ALWAYS : TERMINAL_IF_LOCAL;
    return true;
}

static bool read_letters(struct shim_reader *reader, const char *letters)
{
    for (; *letters && !strchr("lop", *letters) && !reader->options->local; letters++)
        if (!read_flag(reader, *letters))
            return false;
    if (!*letters || reader->options->local)
        return true;
    if (!letters[1] && !*reader->at)
        return fail(reader->error, "ssh -%c needs a value", *letters);
    const char *value = letters[1] ? letters + 1 : *reader->at++;
    if (*letters == 'p')
        return set_number(reader, value, &reader->options->request.port);
    return *letters == 'l' ? set_user(reader, value) : read_setting(reader, value);
}

static bool read_options(struct shim_reader *reader)
{
    while (*reader->at && **reader->at == '-' && !reader->options->local) {
        const char *word = *reader->at++;
        if (text_equal(word, "--"))
            break;
        if (!read_letters(reader, word + 1))
            return false;
    }
    return true;
}

/* `[user@]host`, or `ssh://[user@]host[:port]`. */
static bool read_destination(struct shim_reader *reader, const char *word)
{
    bool is_url = text_starts(word, "ssh://");
    char *host = arena_text(&reader->options->arena, word + (is_url ? strlen("ssh://") : 0));
    if (!host)
        return fail_memory(reader->error);
    char *at = strrchr(host, '@');
    if (at) {
        *at = '\0';
        set_user(reader, host);
        host = at + 1;
    }
    reader->options->request.host = host + (is_url && *host == '[');
    if (!is_url)
        return true;
    host[strcspn(host, "/")] = '\0';
    char *end = host + strcspn(host, *host == '[' ? "]" : ":"), *port = end + (*end == ']');
    bool read = *port != ':' || set_number(reader, port + 1, &reader->options->request.port);
    *end = '\0';
    return read;
}

static bool read_command(struct shim_reader *reader)
{
    AUTO_BUFFER struct buffer command = {0};
    struct shim_options *options = reader->options;
    for (char *const *word = reader->at; *word; word++)
        buffer_printf(&command, word == reader->at ? "%s" : " %s", *word);
    if (command.size)
        options->request.command = arena_text(&options->arena, command.data);
    return (!command.failed && (options->request.command || !command.size)) ||
           fail_memory(reader->error);
}

static void choose_terminal(const struct shim_reader *reader)
{
    struct gateway_request *request = &reader->options->request;
    bool has_one = !reader->options->no_input && isatty(STDIN_FILENO);
    bool wanted = reader->terminal == TERMINAL_IF_LOCAL ||
                  (reader->terminal == TERMINAL_FOR_LOGIN && !request->command);
    if (reader->terminal != TERMINAL_ALWAYS && !(wanted && has_one))
        return;
    request->flags |= GATEWAY_REMOTE_TERMINAL | (has_one ? GATEWAY_LOCAL_TERMINAL : 0);
    request->terminal_type = getenv("TERM");
}

/* Options may follow the destination too, unless the word before it is `--`. */
bool shim_options_read(struct shim_options *options, char *const *arguments, struct error *error)
{
    struct shim_reader reader = {options, arguments + 1, .error = error};
    if (!read_options(&reader))
        return false;
    options->local |= !*reader.at; /* the real client prints its usage */
    if (options->local)
        return true;
    bool ended = text_equal(reader.at[-1], "--");
    if (!read_destination(&reader, *reader.at++) || (!ended && !read_options(&reader)) ||
        !read_command(&reader))
        return false;
    choose_terminal(&reader);
    return true;
}

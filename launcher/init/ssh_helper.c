#include "launcher/init/protocol/ssh_helper.h"

#include "base/ascii.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/table.h"
#include "base/text.h"
#include "launcher/init/gateway_shim.h"
#include "policy/exec/ssh/ssh_request.h"
#include "policy/net/host.h"
#include <arpa/inet.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define CONNECT_FLAG "--connect"
#define SSH_FAILED 255
#define MOST_REPLY_BYTES 8192
#define HOST_CHARACTERS ALPHANUMERIC "._-:"

static int print_error(const struct error *error)
{
    AUTO_BUFFER struct buffer line = {0};
    text_add_printable(&line, error->text);
    dprintf(STDERR_FILENO, "picket: %s\n", buffer_text(&line));
    return SSH_FAILED;
}

static bool read_port(const char *text, uint64_t *port)
{
    return text_number(text, strlen(text), UINT16_MAX, port);
}

/* Whether the name is safe to put in a shell command and in an HTTP request line. */
static bool is_plain_host(const char *host)
{
    return *host && !host[strspn(host, HOST_CHARACTERS)];
}

/* Reads a byte at a time, so as not to consume the server's banner after the response head. */
static void read_head(int proxy, struct buffer *head)
{
    for (char c;
         !head->failed && !text_ends(buffer_text(head), "\r\n\r\n") && read(proxy, &c, 1) == 1;)
        buffer_add_char(head, c);
}

static bool fail_with_proxy_reply(int proxy, const char *target, struct error *error)
{
    AUTO_BUFFER struct buffer body = {0};
    if (shutdown(proxy, SHUT_WR) != 0 || !file_read_fd(proxy, MOST_REPLY_BYTES, &body, error) ||
        !body.size)
        return fail(error, "the proxy could not reach %s", target);
    for (char *c = body.data; (c = strchr(c, '\n'));)
        *c = c[1] ? ' ' : '\0';
    return fail(error, "%s: %s", target, body.data);
}

static bool open_tunnel(int proxy, const char *host, uint64_t port, struct error *error)
{
    AUTO_BUFFER struct buffer head = {.limit = MOST_REPLY_BYTES};
    char target[ENDPOINT_TEXT_SIZE];
    if (!text_format(target, sizeof target, strchr(host, ':') ? "[%s]:%u" : "%s:%u", host,
                     (unsigned)port))
        return fail(error, "the host's name is too long");
    if (dprintf(proxy, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n\r\n", target, target) < 0)
        return fail_errno(error, "can't write to the proxy");
    read_head(proxy, &head);
    return text_starts(buffer_text(&head), "HTTP/1.1 200") ||
           fail_with_proxy_reply(proxy, target, error);
}

/* With ProxyUseFdpass ssh takes the socket over, and nothing stays behind to relay. */
static bool pass_socket_to_ssh(int fd, struct error *error)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof fd)];
    } control = {.bytes = {0}};
    struct msghdr message = {.msg_iov = &(struct iovec){(char[]){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    control.header.cmsg_len = CMSG_LEN(sizeof fd);
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy(control.bytes + CMSG_LEN(0), &fd, sizeof fd);
    return sendmsg(STDOUT_FILENO, &message, 0) == 1 ||
           fail_errno(error, "can't pass the connection to ssh");
}

/* `words` are the proxy's port, the destination host and the destination port. */
static bool connect_through_proxy(char **words, struct error *error)
{
    uint64_t proxy_port, port;
    if (!read_port(words[0], &proxy_port) || !is_plain_host(words[1]) ||
        !read_port(words[2], &port))
        return fail(error, "%s:%s is not a host and a port", words[1], words[2]);
    struct sockaddr_in address = {AF_INET, htons((uint16_t)proxy_port), {htonl(INADDR_LOOPBACK)}};
    AUTO_FD int proxy = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (proxy < 0 || connect(proxy, (struct sockaddr *)&address, sizeof address) != 0)
        return fail_errno(error, "can't reach the proxy");
    return open_tunnel(proxy, words[1], port, error) && pass_socket_to_ssh(proxy, error);
}

/* Static libc has no NSS, so this reads /etc/passwd, and falls back to $USER and $HOME. */
static void find_passwd_entry(char *user, char *home, size_t size)
{
    AUTO_BUFFER struct buffer accounts = {0};
    struct error ignored;
    char id[16], *rest;
    text_copy(user, size, getenv("USER") ? getenv("USER") : "");
    text_copy(home, size, getenv("HOME") ? getenv("HOME") : "");
    text_format(id, sizeof id, "%u", getuid());
    if (!file_read("/etc/passwd", BUFFER_DEFAULT_LIMIT, &accounts, &ignored))
        return;
    rest = accounts.data;
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *fields[6];
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            fields[i] = strsep(&line, ":");
        if (fields[5] && text_equal(fields[2], id)) {
            text_copy(user, size, fields[0]);
            text_copy(home, size, fields[5]);
            return;
        }
    }
}

static bool is_loopback(const char *host)
{
    struct address address;
    return text_equal(host, "localhost") ||
           (address_parse(&address, host, strlen(host)) && address_is_loopback(&address));
}

static bool find_proxy_port(uint64_t *port)
{
    static const char prefix[] = "http://127.0.0.1:";
    const char *url = getenv("HTTPS_PROXY");
    return url && text_starts(url, prefix) && read_port(url + strlen(prefix), port);
}

/* The user's own jump host or ProxyCommand stays in force. */
static void add_proxy_options(const struct ssh_outcome *outcome, struct strvec *words)
{
    uint64_t port;
    if (!find_proxy_port(&port) || !is_plain_host(outcome->alias) || is_loopback(outcome->host) ||
        ssh_setting(outcome, SSH_PROXY_JUMP) || ssh_setting(outcome, SSH_PROXY_COMMAND))
        return;
    strvec_add(words, "-oProxyUseFdpass=yes");
    strvec_printf(words, "-oProxyCommand=" SSH_HELPER " " CONNECT_FLAG " %u '%%h' %%p",
                  (unsigned)port);
}

/* Two aliases of one host may log in with different keys, so each gets a socket of its own. A hash
 * keeps the path within the length of a socket's address. */
static void add_control_path(const struct ssh_outcome *outcome, struct strvec *words)
{
    if (ssh_setting(outcome, SSH_CONTROL_PATH))
        strvec_printf(words, "-oControlPath=" SSH_HELPER_FOLDER "/%%C-%08x",
                      (unsigned)table_hash(outcome->alias, strlen(outcome->alias)));
}

/* A ControlPath on the command line is left alone, since the caller may look for the socket. */
static void add_options(const char *jobs, const char *const *arguments, struct strvec *words)
{
    AUTO_SHELL_SCRIPT struct shell_script script = {0};
    char cwd[PATH_MAX], user[PATH_MAX], home[PATH_MAX];
    find_passwd_entry(user, home, sizeof home);
    AUTO_SSH_REQUEST struct ssh_request request = {
        .config = {getcwd(cwd, sizeof cwd) ? cwd : "/", getenv("HOME") ? getenv("HOME") : home,
                   .with_control_path = true}};
    shell_script_add_words(&script, arguments);
    if (script.count)
        ssh_request_read(&request, script.commands->words, script.commands->count, false);
    if (!request.alias || request.local)
        return;
    struct ssh_outcome given = {request.alias, user}, outcome = given;
    ssh_config_apply(&request.config, &given);
    bool path_given = given.settings[SSH_CONTROL_PATH] != NULL;
    ssh_request_load(&request, home);
    ssh_config_apply(&request.config, &outcome);
    if (strstr(jobs, SSH_SHIM_PROXY))
        add_proxy_options(&outcome, words);
    if (strstr(jobs, SSH_SHIM_CONTROL) && !path_given)
        add_control_path(&outcome, words);
}

/* argv[0] stays the shim's path, because ssh uses it to start itself for a jump host. */
static bool run_client(const char *jobs, const char *const *arguments, struct error *error)
{
    AUTO_STRVEC struct strvec words = {0};
    strvec_add(&words, arguments[0]);
    add_options(jobs, arguments, &words);
    strvec_add_all(&words, arguments + 1);
    if (words.failed)
        return fail_memory(error);
    execv(SSH_REAL_CLIENT, words.items);
    return fail_errno(error, "can't run ssh");
}

int ssh_helper_main(int argc, char **argv)
{
    struct error error;
    if (argc > 2 && text_equal(argv[1], SSH_SHIM_FLAG SSH_SHIM_GATEWAY))
        return gateway_shim_run(argv + 2, &error) ? 0 : print_error(&error);
    if (argc > 2 && text_starts(argv[1], SSH_SHIM_FLAG))
        return run_client(argv[1], (const char *const *)argv + 2, &error) ? 0 : print_error(&error);
    if (argc == 5 && text_equal(argv[1], CONNECT_FLAG))
        return connect_through_proxy(argv + 2, &error) ? 0 : print_error(&error);
    return 2;
}

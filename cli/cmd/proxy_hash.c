/* `picket proxy hash`: turns a password into the value of a client's passwordHash. */
#include "cli/cli.h"
#include "proxy/service/password.h"
#include "proxy/wire/credentials.h"
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Reads one line, without its line break. A password is never an argument, which other users could
 * see. */
static const char *read_password(char *line, int size)
{
    if (isatty(STDIN_FILENO))
        return getpass("Password: ");
    if (!fgets(line, size, stdin))
        return NULL;
    line[strcspn(line, "\r\n")] = '\0';
    return line;
}

static int proxy_hash(const struct invocation *invocation)
{
    (void)invocation;
    char line[CREDENTIAL_SIZE + 2], hash[PASSWORD_HASH_SIZE];
    AUTO_BUFFER struct buffer out = {0};
    struct error error;
    const char *password = read_password(line, sizeof line);
    if (!password || !*password || strlen(password) >= CREDENTIAL_SIZE)
        return cli_error("give a password of 1 to 255 bytes on standard input");
    if (!password_hash(password, hash, &error))
        return cli_fail(&error);
    buffer_printf(&out, "%s\n", hash);
    return cli_print(&out);
}

const struct subcommand cmd_proxy_hash = {
    .name = "proxy hash",
    .summary = "Read a password, and print its hash for proxy.clients",
    .run = proxy_hash,
};

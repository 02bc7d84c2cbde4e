/* The first line is a command and the rest is ssh's configuration. Whatever they hold, the check
 * ends, and a denial names its rule. */
#include "base/fd.h"
#include "base/text.h"
#include "policy/exec/command_check.h"
#include "policy/exec/ssh/ssh_config.h"
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static FILE *configuration;

static int open_file(const char *path)
{
    errno = ENOENT;
    if (!text_equal(path, SSH_SYSTEM_CONFIG) || lseek(fileno(configuration), 0, SEEK_SET) != 0)
        return -1;
    return dup(fileno(configuration));
}

static void check(const char *command)
{
    struct rule hosts[] = {{"*.test"}}, commands[] = {{"ls"}, {"sudo git status"}, {"sh"}};
    struct policy policy = {
        .ssh = {{hosts, 1}, .allowed_commands = {commands, COUNT_OF(commands)}}};
    struct command_finding finding;
    struct error error;
    struct command_rules *rules = command_rules_build(&policy.command, &error);
    struct ssh_rules *ssh = ssh_rules_build(&policy, &error);
    struct command_context context = {rules,   ssh,           "/none",
                                      "/none", .final = true, .open_file = open_file};
    AUTO_BUFFER struct buffer message = {0};
    if (!command_check_script(&context, command, &finding)) {
        if (!finding.verdict.rule || !finding.verdict.reason)
            abort();
        command_explain(&finding, &message);
    }
    ssh_rules_free(ssh);
    command_rules_free(rules);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *command = strndup((const char *)data, size);
    size_t length = strcspn(command, "\n");
    command[length] = '\0';
    if (!configuration)
        configuration = tmpfile();
    if (!configuration || ftruncate(fileno(configuration), 0) != 0 ||
        pwrite(fileno(configuration), data + length, size - length, 0) < 0)
        abort();
    check(command);
    return 0;
}

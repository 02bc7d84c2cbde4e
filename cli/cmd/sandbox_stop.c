/* `picket sandbox stop NAME|--all`: ends named sandboxes, with all that runs in them. */
#include "cli/cli.h"
#include "cli/grant_flags.h"
#include "launcher/named/manage.h"
#include <errno.h>

struct stop_flags {
    const char *workspace;
    bool all;
};

static const struct option_spec option_table[] = {
    {"all", 0, OPTION_FLAG, offsetof(struct stop_flags, all),
     .help = "Stop all your named sandboxes, in every project"},
    {"workspace", 0, OPTION_TEXT, offsetof(struct stop_flags, workspace), "FOLDER", HINT_FILE,
     "Look for the name in this folder's project"},
};

static int stop_all(void)
{
    AUTO_STRVEC struct strvec keys = {0};
    struct error error;
    int status = 0;
    if (!manage_list(&keys, &error))
        return cli_fail(&error);
    for (size_t i = 0; i < keys.count; i++)
        if (!manage_stop(keys.items[i], 0, &error) && error.code != ECONNREFUSED)
            status = cli_error("a sandbox can't be stopped: %s", error.text);
    return status;
}

static int stop_main(const struct invocation *invocation)
{
    const struct stop_flags *flags = invocation->options;
    struct context context;
    struct sandbox_name name;
    struct error error;
    if (invocation->operand_count != (flags->all ? 0 : 1))
        return cli_error("give one sandbox's name, or --all; `%s sandbox list` shows the names",
                         invocation->program);
    if (flags->all)
        return stop_all();
    if (!grant_flags_context(flags->workspace, &context, &error) ||
        !sandbox_name_init(&name, invocation->operands[0], &context, &error))
        return cli_fail(&error);
    if (manage_stop(name.key, 0, &error))
        return 0;
    if (error.code != ECONNREFUSED)
        return cli_error("can't stop the sandbox %s: %s", name.text, error.text);
    return cli_error("no sandbox named %s is running for %s; see `%s sandbox list`", name.text,
                     name.project, invocation->program);
}

const struct subcommand cmd_sandbox_stop = {
    .name = "sandbox stop",
    .operands = "[NAME]",
    .summary = "Stop a named sandbox and everything in it",
    SUBCOMMAND_OPTIONS(option_table, struct stop_flags),
    .run = stop_main,
};

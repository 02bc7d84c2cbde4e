/* `picket config schema`: the policy's fields, for an editor or a reader. */
#include "base/text.h"
#include "cli/cli.h"
#include "policy/tools/describe.h"

struct config_schema_flags {
    const char *format;
};

static const struct option_spec options[] = {
    {"format", 0, OPTION_TEXT, offsetof(struct config_schema_flags, format), "json|markdown|man",
     HINT_NONE, "Print JSON Schema (the default), Markdown tables or a man page"},
};

static int config_schema_main(const struct invocation *invocation)
{
    const char *format = ((const struct config_schema_flags *)invocation->options)->format;
    AUTO_BUFFER struct buffer out = {0};
    if (text_equal(format, "markdown"))
        describe_markdown(&out);
    else if (text_equal(format, "man"))
        describe_manual(&out);
    else
        describe_schema(&out);
    return cli_print(&out);
}

const struct subcommand cmd_config_schema = {
    .name = "config schema",
    .summary = "Print the JSON Schema of a policy",
    SUBCOMMAND_OPTIONS(options, struct config_schema_flags),
    .run = config_schema_main,
};

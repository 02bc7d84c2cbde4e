/* `picket completion SHELL`: prints a script for that shell to load. */
#include "cli/completion/completion.h"
#include "base/text.h"

#define SHELLS "bash|zsh|fish"

static const struct {
    const char *name;
    void (*write)(const char *program, const struct subcommand *const *table, struct buffer *out);
} shells[] = {{"bash", completion_bash}, {"zsh", completion_zsh}, {"fish", completion_fish}};

static int completion_main(const struct invocation *invocation)
{
    AUTO_BUFFER struct buffer script = {0};
    const char *program = text_equal(invocation->program, "fence") ? "fence" : "picket";
    for (size_t i = 0; invocation->operand_count == 1 && i < COUNT_OF(shells); i++) {
        if (text_equal(invocation->operands[0], shells[i].name)) {
            shells[i].write(program, subcommands, &script);
            return cli_print(&script);
        }
    }
    return cli_error("write `%s completion " SHELLS "`", invocation->program);
}

const struct subcommand cmd_completion = {
    .name = "completion",
    .operands = SHELLS,
    .choices = SHELLS,
    .summary = "Print a shell's completion script",
    .run = completion_main,
};

/* `picket import`: another tool's settings as a policy. What can't be carried over is listed on
 * standard error. */
#include "policy/tools/import.h"
#include "base/path.h"
#include "cli/cli.h"
#include "cli/policy_output.h"
#include "policy/tools/show.h"
#include <stdio.h>

struct import_flags {
    bool claude, srt, save, no_extend, yes;
    const char *file, *output, *extend;
};

#define AT(member) offsetof(struct import_flags, member)

static const struct option_spec option_table[] = {
    {"claude", 0, OPTION_FLAG, AT(claude),
     .help = "Read Claude Code's permissions and sandbox settings"},
    {"srt", 0, OPTION_FLAG, AT(srt), .help = "Read sandbox-runtime's settings"},
    {"file", 'f', OPTION_TEXT, AT(file), "FILE", HINT_FILE,
     "Read this instead of the tool's file in your home folder"},
    {"output", 'o', OPTION_TEXT, AT(output), "FILE", HINT_FILE,
     "Write the policy to this file instead of printing it"},
    {"save", 0, OPTION_FLAG, AT(save), .help = "Write it as your own policy"},
    {"extend", 0, OPTION_TEXT, AT(extend), "NAME", HINT_TEMPLATE,
     "Extend this; with --claude, code is the default"},
    {"no-extend", 0, OPTION_FLAG, AT(no_extend), .help = "Extend nothing"},
    {"force", 'y', OPTION_FLAG, AT(yes), .help = "Overwrite a file without asking"},
};

static bool check_options(const struct import_flags *options, struct error *error)
{
    if (options->claude == options->srt)
        return fail(error, "name one source: --claude or --srt");
    if (options->save && options->output)
        return fail(error, "--save and --output can't be used together");
    return !(options->extend && options->no_extend) ||
           fail(error, "--extend and --no-extend can't be used together");
}

static bool read_source(const struct import_flags *options, const struct context *context,
                        struct jsonc *document, struct error *error)
{
    char path[PATH_MAX];
    const char *folder = context_variable(context, "CLAUDE_CONFIG_DIR");
    const char *name = options->srt ? "~/.srt-settings.json" : folder ? folder : "~/.claude";
    if (!context_expand(context, options->file ? options->file : name, path, error))
        return false;
    if (options->claude && !options->file && !path_join(path, path, "settings.json"))
        return fail(error, "the path of the settings is too long");
    return jsonc_read(document, path, error);
}

static int output_policy(const struct import_flags *options, struct import *import)
{
    AUTO_BUFFER struct buffer text = {0};
    char path[PATH_MAX];
    struct error error;
    const char *extends = options->extend                          ? options->extend
                          : options->claude && !options->no_extend ? "code"
                                                                   : NULL;
    show_child_policy(&import->policy, extends, &text);
    import_note_lifted(import, buffer_text(&text));
    (void)fputs(buffer_text(&import->notes), stderr);
    if (!options->save && !options->output)
        return policy_output_print(import->context, &text);
    if (options->save && !policy_output_user_path(import->context, path, &error))
        return cli_fail(&error);
    return policy_output_save(import->context, options->save ? path : options->output, &text,
                              options->yes);
}

static int import_main(const struct invocation *invocation)
{
    const struct import_flags *options = invocation->options;
    AUTO_JSONC struct jsonc document = {0};
    struct context context;
    struct import import = {&document, &context};
    struct error error;
    bool converted = check_options(options, &error) && context_init(&context, NULL, NULL, &error) &&
                     read_source(options, &context, &document, &error) &&
                     (options->claude ? import_claude : import_srt)(&import, &error);
    int status = converted ? output_policy(options, &import) : cli_fail(&error);
    buffer_free(&import.notes);
    arena_free(&import.policy.arena);
    return status;
}

const struct subcommand cmd_import = {
    .name = "import",
    .summary = "Convert the settings of Claude Code or sandbox-runtime",
    SUBCOMMAND_OPTIONS(option_table, struct import_flags),
    .run = import_main,
};

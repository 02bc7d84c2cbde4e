/* Picks the subcommand, parses its options, and runs it or prints its help. */
#include "base/path.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/options.h"
#include "policy/load/keys.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define HELP_COLUMN 32
#define HELP_WIDTH 100
#define STATUS_NOT_FOUND 127

#define SUBCOMMAND(name) extern const struct subcommand cmd_##name;
#include "subcommands.inc"
#undef SUBCOMMAND

#define SUBCOMMAND(name) &cmd_##name,
const struct subcommand *const subcommands[] = {
#include "subcommands.inc"
    NULL,
};

/* Opens /dev/null on any closed standard stream. Otherwise the next descriptor that picket opens
 * would get that number, and be passed to the command. */
static bool fill_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
            return false;
    return true;
}

/* Whether `words` start with the words of `name`. If so, `count` is their number. */
static bool matches_name(const char *name, char *const *words, size_t *count)
{
    for (*count = 0; *name; ++*count) {
        size_t length = strcspn(name, " ");
        const char *word = words[*count];
        if (!word || strlen(word) != length || memcmp(word, name, length) != 0)
            return false;
        name += length + strspn(name + length, " ");
    }
    return true;
}

/* A subcommand that is spelled as a flag may follow other flags: `--template T --windsurf-hook`.
 * This moves it to the front. */
static void hoist_flag_subcommand(char **words)
{
    for (size_t at = 0; words[at] && words[at][0] == '-' && !text_equal(words[at], "--");) {
        for (size_t i = 0; subcommands[i]; i++) {
            if (!text_equal(subcommands[i]->name, words[at]))
                continue;
            char *name = words[at];
            memmove(words + 1, words, at * sizeof *words);
            words[0] = name;
            return;
        }
        bool has_value = text_equal(words[at], "--settings") || text_equal(words[at], "-s") ||
                         text_equal(words[at], "--template") || text_equal(words[at], "-t");
        if (text_equal(words[at], "-c"))
            return;
        at += has_value && words[at + 1] ? 2 : 1;
    }
}

/* Returns the subcommand with the longest matching name. The one named "" always matches. */
static const struct subcommand *find_subcommand(char *const *words, size_t *used)
{
    const struct subcommand *found = NULL;
    for (size_t i = 0, count; subcommands[i]; i++) {
        if (matches_name(subcommands[i]->name, words, &count) && (!found || count > *used)) {
            found = subcommands[i];
            *used = count;
        }
    }
    return found;
}

/* Whether `word` is the first of a two-word name, such as "config". */
static bool is_group(const char *word)
{
    for (size_t i = 0; word && subcommands[i]; i++)
        if (text_starts(subcommands[i]->name, word) && subcommands[i]->name[strlen(word)] == ' ')
            return true;
    return false;
}

/* Finishes a row whose left side began at `start`, wrapping the text at spaces. */
static void end_row(struct buffer *out, size_t start, const char *text)
{
    size_t column = out->size - start;
    if (column + 2 > HELP_COLUMN) {
        buffer_add_char(out, '\n');
        column = 0;
    }
    do {
        size_t length = strlen(text);
        if (length > HELP_WIDTH - HELP_COLUMN)
            for (length = HELP_WIDTH - HELP_COLUMN; length > 1 && text[length] != ' ';)
                length--;
        buffer_printf(out, "%*s%.*s\n", (int)(HELP_COLUMN - column), "", (int)length, text);
        text += length + strspn(text + length, " ");
        column = 0;
    } while (*text);
}

static void describe_option(const struct option_spec *option, struct buffer *out)
{
    size_t start = out->size;
    if (option->letter)
        buffer_printf(out, "  -%c%s", option->letter, option->name ? ", " : "");
    else
        buffer_add_text(out, "      ");
    if (option->name)
        buffer_printf(out, "--%s", option->name);
    if (option->value)
        buffer_printf(out, " %s", option->value);
    end_row(out, start, option->help);
}

static void help_describe(const char *program, const struct subcommand *subcommand,
                          struct buffer *out)
{
    static const struct option_spec help = {"help", 'h', .help = "Print this help"};
    buffer_printf(out, "%s\n\nUsage: ", subcommand->summary);
    text_add_printable(out, program);
    buffer_printf(out, "%s%s [flags]", *subcommand->name ? " " : "", subcommand->name);
    if (subcommand->operands)
        buffer_printf(out, " %s", subcommand->operands);
    buffer_add_text(out, "\n\nFlags:\n");
    for (size_t i = 0; i < subcommand->option_count; i++)
        describe_option(&subcommand->options[i], out);
    describe_option(&help, out);
}

/* Lists the subcommands of a NULL-terminated table whose names start with `prefix`. */
static void help_list(const struct subcommand *const *table, const char *prefix, struct buffer *out)
{
    buffer_add_text(out, "Subcommands (each takes --help):\n");
    for (; *table; table++) {
        if (!*(*table)->name || !text_starts((*table)->name, prefix))
            continue;
        size_t start = out->size;
        buffer_printf(out, "  %s", (*table)->name);
        end_row(out, start, (*table)->summary);
    }
}

static int explain_group(char *const *words)
{
    AUTO_BUFFER struct buffer list = {0};
    help_list(subcommands, words[0], &list);
    if (!words[1] || text_equal(words[1], "-h") || text_equal(words[1], "--help"))
        return cli_print(&list);
    buffer_truncate(&list, list.size - 1);
    return cli_error("unknown subcommand \"%s %s\"\n%s", words[0], words[1], buffer_text(&list));
}

static int print_help(const char *program, const struct subcommand *subcommand)
{
    AUTO_BUFFER struct buffer help = {0};
    help_describe(program, subcommand, &help);
    if (!*subcommand->name) {
        buffer_add_char(&help, '\n');
        help_list(subcommands, "", &help);
    }
    return cli_print(&help);
}

/* `picket help [SUBCOMMAND]`. */
static int explain_topic(const char *program, char *const *words)
{
    size_t used = 0;
    const struct subcommand *subcommand = find_subcommand(words, &used);
    return !used && is_group(words[0]) ? explain_group(words) : print_help(program, subcommand);
}

static bool is_program(const char *word)
{
    char path[PATH_MAX];
    for (const char *list = getenv("PATH"); path_list_next_absolute(&list, word, path);)
        if (access(path, F_OK) == 0)
            return true;
    return strpbrk(word, "/ ") != NULL;
}

static bool follows_dashes(char *const *words, const char *operand)
{
    for (; *words && *words != operand; words++)
        if (text_equal(*words, "--") || text_equal(*words, "-c"))
            return true;
    return false;
}

/* For a first word that names no program, and may have been meant as a subcommand. */
static void suggest_subcommand(const char *program, const char *word, bool has_flags)
{
    AUTO_BUFFER struct buffer line = {0};
    for (size_t i = 0; subcommands[i]; i++) {
        const char *name = subcommands[i]->name, *space = strchr(name, ' ');
        if (!key_is_near(word, !*name ? "run" : space ? space + 1 : name))
            continue;
        buffer_add_text(&line, line.size ? " or `" : "Did you mean `");
        text_add_printable(&line, program);
        buffer_printf(&line, " %s`", *name ? name : "-- COMMAND");
    }
    if (!line.size)
        return;
    buffer_add_text(&line, has_flags ? "? Flags go after a subcommand.\n" : "?\n");
    cli_print_stderr(&line);
}

static int run_subcommand(const char *program, const struct subcommand *subcommand,
                          char *const *words)
{
    struct parsed_options parsed;
    struct error error;
    int status;
    if (!options_parse(subcommand, words, &parsed, &error)) {
        cli_error("%s; see `%s %s%s--help`", error.text, program, subcommand->name,
                  *subcommand->name ? " " : "");
        status = subcommand->usage_status ? subcommand->usage_status : 1;
    } else if (parsed.help) {
        status = print_help(program, subcommand);
    } else {
        if (parsed.dropped_template && !options_quiet(subcommand, &parsed))
            cli_warn("only the last --template counts, so \"%s\" is ignored; to merge several, "
                     "join their names with commas",
                     parsed.dropped_template);
        status = subcommand->run(&(struct invocation){program, subcommand, parsed.values,
                                                      parsed.operands, parsed.operand_count});
        if (status == STATUS_NOT_FOUND && !*subcommand->name && parsed.operand_count &&
            !follows_dashes(words, parsed.operands[0]) && !is_program(parsed.operands[0]) &&
            !options_quiet(subcommand, &parsed))
            suggest_subcommand(program, parsed.operands[0], words[0] != parsed.operands[0]);
    }
    options_free(subcommand, &parsed);
    return status;
}

int main(int argc, char **argv)
{
    if (argc < 1)
        return cli_error("started without a name");
    if (!fill_standard_streams())
        return cli_error("can't open /dev/null: %s", strerror(errno));
    char **words = argv + 1;
    size_t used = 0;
    hoist_flag_subcommand(words);
    const struct subcommand *subcommand = find_subcommand(words, &used);
    if (!used && is_group(words[0]))
        return explain_group(words);
    if (!subcommand)
        return cli_error("this build can't run commands");
    const char *program = path_base(argv[0]);
    if (text_equal(words[0], "help"))
        return explain_topic(program, words + 1);
    return run_subcommand(program, subcommand, words + used);
}

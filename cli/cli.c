#include "cli/cli.h"

#include "base/fd.h"
#include "base/text.h"
#include <errno.h>
#include <string.h>
#include <unistd.h>

void cli_print_stderr(const struct buffer *output)
{
    if (!fd_write_all(STDERR_FILENO, output->data, output->size))
        return; /* there is nowhere to report this failure */
}

/* Uses one write, so that the command's own output can't land in the middle of the line. */
static void print_message(const char *label, char *text, bool keep_lines)
{
    AUTO_BUFFER struct buffer line = {0};
    buffer_add_text(&line, label);
    for (char *end; keep_lines && (end = strchr(text, '\n')); text = end + 1) {
        *end = '\0';
        text_add_line(&line, "", text);
    }
    text_add_line(&line, "", text);
    cli_print_stderr(&line);
}

PRINTF_LIKE(3, 0)
static void print_formatted(const char *label, bool keep_lines, const char *format, va_list list)
{
    AUTO_BUFFER struct buffer text = {0};
    char no_memory[] = "out of memory";
    buffer_vprintf(&text, format, list);
    print_message(label, text.failed ? no_memory : text.data, keep_lines);
}

int cli_error(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    print_formatted("Error: ", true, format, list);
    va_end(list);
    return 1;
}

int cli_fail(const struct error *error)
{
    return cli_error("%s", error->text);
}

void cli_warn(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    print_formatted("Warning: ", false, format, list);
    va_end(list);
}

int cli_print(const struct buffer *output)
{
    if (output->failed)
        return cli_error("out of memory");
    if (!fd_write_all(STDOUT_FILENO, output->data, output->size))
        return cli_error("can't write to standard output: %s", strerror(errno));
    return 0;
}

static void print_warning(void *context, enum note_level level, const char *text)
{
    (void)context;
    if (level == NOTE_WARNING)
        cli_warn("%s", text);
}

const struct sink *cli_sink(bool quiet)
{
    static const struct sink printing = {.note = print_warning}, silent = {0};
    return quiet ? &silent : &printing;
}

struct ruleset *cli_load_ruleset(const struct policy_request *request, bool quiet,
                                 struct error *error)
{
    struct context context;
    if (!context_init(&context, NULL, NULL, error))
        return NULL;
    struct ruleset *ruleset = ruleset_load(request, &context, error);
    if (ruleset)
        sink_warn_each(cli_sink(quiet), &ruleset->policy->warnings);
    return ruleset;
}

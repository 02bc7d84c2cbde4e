/* `picket packages update`: compiles OSV records into the user's malware list. */
#include "base/file.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/packages/osv_sources.h"
#include "policy/packages/malware_list.h"
#include <time.h>
#include <unistd.h>

#define OSV_ARCHIVE "https://storage.googleapis.com/osv-vulnerabilities/%s/all.zip"

/* A URL may hold a password or a token. */
static void add_source_name(const char *source, struct buffer *out)
{
    const char *host = strstr(source, "://");
    if (!host) {
        buffer_add_text(out, source);
        return;
    }
    host += strlen("://");
    const char *at = memchr(host, '@', strcspn(host, "/"));
    host = at ? at + 1 : host;
    buffer_add(out, host, strcspn(host, "?"));
}

static bool read_sources(const struct strvec *sources, const struct context *context,
                         struct osv_compiler *compiler, struct error *error)
{
    bool progress = isatty(STDERR_FILENO);
    for (size_t i = 0; i < sources->count; i++) {
        AUTO_BUFFER struct buffer name = {0};
        AUTO_BUFFER struct buffer line = {0};
        size_t before = compiler->records;
        add_source_name(sources->items[i], &name);
        text_add_line(&line, "Reading ", buffer_text(&name));
        if (progress)
            cli_print_stderr(&line);
        if (!osv_source_read(sources->items[i], context, progress, compiler, error) ||
            (compiler->records == before && !fail(error, "it holds no OSV record")))
            return fail_within(error, "the malware list is unchanged: %s", buffer_text(&name));
    }
    return true;
}

static bool store_list(struct osv_compiler *compiler, const struct context *context,
                       struct error *error)
{
    AUTO_BUFFER struct buffer list = {0};
    char folder[PATH_MAX], path[PATH_MAX];
    return packages_state_path(context, "", folder, error) &&
           packages_state_path(context, MALWARE_FILE, path, error) &&
           osv_compiler_finish(compiler, time(NULL), &list, error) &&
           file_make_folders(folder, 0700, error) &&
           file_replace_name(path, list.data, list.size, 0644, error);
}

static int report_counts(const struct osv_compiler *compiler)
{
    AUTO_BUFFER struct buffer out = {0};
    buffer_printf(&out, "Read %zu record%s, %zu withdrawn. Malicious packages on the list now:",
                  compiler->records, compiler->records == 1 ? "" : "s", compiler->withdrawn);
    for (size_t i = 0; i < ECOSYSTEM_COUNT; i++)
        buffer_printf(&out, "%s %s %zu", i ? "," : "", ecosystems[i]->name, compiler->malicious[i]);
    buffer_add_text(&out, ".\n");
    if (compiler->unusable)
        cli_warn("left out %zu more, whose ecosystem, name or version picket doesn't know",
                 compiler->unusable);
    return cli_print(&out);
}

static int packages_update_main(const struct invocation *invocation)
{
    AUTO_STRVEC struct strvec sources = {0};
    struct osv_compiler compiler = {0};
    struct context context;
    struct error error;
    for (size_t i = 0; i < invocation->operand_count; i++)
        strvec_add(&sources, invocation->operands[i]);
    for (size_t i = 0; !invocation->operand_count && i < ECOSYSTEM_COUNT; i++)
        strvec_printf(&sources, OSV_ARCHIVE, ecosystems[i]->osv_name);
    bool updated = (!sources.failed || fail_memory(&error)) &&
                   context_init(&context, NULL, NULL, &error) &&
                   read_sources(&sources, &context, &compiler, &error) &&
                   store_list(&compiler, &context, &error);
    int status = updated ? report_counts(&compiler) : cli_fail(&error);
    osv_compiler_free(&compiler);
    return status;
}

const struct subcommand cmd_packages_update = {
    .name = "packages update",
    .operands = "[FILE|URL]...",
    .hint = HINT_FILE,
    .summary = "Replace the malware list, from OSV's archives or from the records named",
    .run = packages_update_main,
};

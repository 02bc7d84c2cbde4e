/* `picket proxy`: the filtering proxy alone, as a service. */
#include "base/text.h"
#include "cli/cli.h"
#include "proxy/service/platform.h"
#include "proxy/service/service.h"
#include <string.h>

enum {
    DEFAULT_WORKER_LIMIT = 8
};

struct proxy_flags {
    struct policy_choice policy;
    struct strvec listen;
    const char *metrics, *workers, *audit;
    bool monitor, debug, strict, quiet;
};

#define AT(member) offsetof(struct proxy_flags, member)

static const struct option_spec option_table[] = {
    POLICY_OPTIONS(struct proxy_flags, policy),
    {"listen", 0, OPTION_LIST, AT(listen), "ADDR:PORT", HINT_NONE,
     "Serve HTTP and SOCKS5 here; may be repeated"},
    {"metrics", 0, OPTION_TEXT, AT(metrics), "ADDR:PORT", HINT_NONE,
     "Serve /metrics and /healthz here"},
    {"workers", 0, OPTION_TEXT, AT(workers), "N", HINT_NONE,
     "Start N workers; the default is one for each CPU, up to 8"},
    {"audit", 0, OPTION_TEXT, AT(audit), "FILE", HINT_FILE,
     "Write the audit log to this file, or to standard output for -"},
    {"monitor", 'm', OPTION_FLAG, AT(monitor), .help = "Print denials as they happen"},
    {"debug", 'd', OPTION_FLAG, AT(debug), .help = "Print every decision and failure"},
    {"strict", 0, OPTION_FLAG, AT(strict),
     .help = "Refuse to run if the workers can't be confined"},
    {"quiet", 0, OPTION_FLAG, AT(quiet), .help = "Print nothing but errors"},
};

static int proxy(const struct invocation *invocation)
{
    const struct proxy_flags *options = invocation->options;
    struct error error;
    uint64_t workers = platform_processors();
    if (workers > DEFAULT_WORKER_LIMIT)
        workers = DEFAULT_WORKER_LIMIT;
    if (options->workers &&
        !(text_number(options->workers, strlen(options->workers), SERVICE_WORKER_LIMIT, &workers) &&
          workers))
        return cli_error("--workers %s: write a number from 1 to %d", options->workers,
                         SERVICE_WORKER_LIMIT);
    const struct policy_grant audit = {
        "audit.file", text_equal(options->audit, "-") ? "/dev/stdout" : options->audit, "--audit"};
    const struct service_options service = {
        .program = invocation->program,
        .request = {options->policy.settings, options->policy.template_name, &audit,
                    options->audit != NULL, .strict = options->strict},
        .listen = &options->listen,
        .metrics = options->metrics,
        .workers = (unsigned)workers,
        .monitor = options->monitor,
        .debug = options->debug,
        .strict = options->strict,
        .quiet = options->quiet,
    };
    return service_run(&service, &error) ? 0 : cli_fail(&error);
}

const struct subcommand cmd_proxy = {
    .name = "proxy",
    .summary = "Run the filtering proxy alone, as a service",
    SUBCOMMAND_OPTIONS(option_table, struct proxy_flags),
    .run = proxy,
};

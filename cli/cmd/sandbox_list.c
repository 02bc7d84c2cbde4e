/* `picket sandbox list`: shows the user's running named sandboxes, in every project. */
#include "base/text.h"
#include "cli/cli.h"
#include "launcher/named/manage.h"
#include <errno.h>
#include <time.h>

struct list_flags {
    bool json;
};

static const struct option_spec option_table[] = {
    {"json", 0, OPTION_FLAG, offsetof(struct list_flags, json), .help = "Print a JSON array"},
};

static void add_json_list(const char *key, const struct strvec *items, struct buffer *out)
{
    buffer_printf(out, ",\"%s\":[", key);
    for (size_t i = 0; i < items->count; i++) {
        buffer_add_text(out, i ? "," : "");
        text_add_json(out, items->items[i]);
    }
    buffer_add_char(out, ']');
}

static void add_json(const struct sandbox_status *status, struct buffer *out)
{
    time_t started = (time_t)status->started;
    struct tm parts;
    char time[32] = "";
    if (gmtime_r(&started, &parts))
        (void)strftime(time, sizeof time, "%Y-%m-%dT%H:%M:%SZ", &parts);
    buffer_add_text(out, "{\"name\":");
    text_add_json(out, status->name);
    buffer_add_text(out, ",\"project\":");
    text_add_json(out, status->project);
    buffer_add_text(out, ",\"folder\":");
    text_add_json(out, status->folder);
    buffer_printf(out, ",\"pid\":%u,\"commands\":%u,\"started\":\"%s\"", status->pid,
                  status->commands, time);
    add_json_list("flags", &status->flags, out);
    add_json_list("urls", &status->urls, out);
    buffer_add_char(out, '}');
}

static void add_words(const char *label, const struct strvec *words, struct buffer *out)
{
    for (size_t i = 0; i < words->count; i++) {
        buffer_add_text(out, i ? " " : label);
        text_add_printable(out, words->items[i]);
    }
    buffer_add_text(out, words->count ? "\n" : "");
}

static void add_readable(const struct sandbox_status *status, struct buffer *out)
{
    text_add_printable(out, status->name);
    text_add_line(out, " in ", status->project);
    buffer_printf(out, "  process %u, with %u command%s attached\n", status->pid, status->commands,
                  status->commands == 1 ? "" : "s");
    add_words("  flags: ", &status->flags, out);
    add_words("  ports: ", &status->urls, out);
}

/* A socket that has gone, or that is not the user's own to use, is no sandbox of theirs. */
static int describe_all(const struct strvec *keys, bool json, struct strvec *entries)
{
    int exit_status = 0;
    for (size_t i = 0; i < keys->count; i++) {
        AUTO_BUFFER struct buffer entry = {0};
        struct sandbox_status status;
        struct error error;
        if (manage_describe(keys->items[i], &status, &error)) {
            (json ? add_json : add_readable)(&status, &entry);
            strvec_add(entries, buffer_text(&entry));
            entries->failed |= entry.failed;
        } else if (error.code != ECONNREFUSED && error.code != EPERM) {
            exit_status = cli_error("a sandbox can't be listed: %s", error.text);
        }
        sandbox_status_free(&status);
    }
    return exit_status;
}

static int list_main(const struct invocation *invocation)
{
    const struct list_flags *flags = invocation->options;
    AUTO_STRVEC struct strvec keys = {0};
    AUTO_STRVEC struct strvec entries = {0};
    AUTO_BUFFER struct buffer out = {0};
    struct error error;
    if (!manage_list(&keys, &error))
        return cli_fail(&error);
    int status = describe_all(&keys, flags->json, &entries);
    strvec_sort(&entries);
    buffer_add_text(&out, flags->json     ? "["
                          : entries.count ? ""
                                          : "No named sandbox is running.\n");
    for (size_t i = 0; i < entries.count; i++)
        buffer_printf(&out, "%s%s", flags->json && i ? "," : "", entries.items[i]);
    buffer_add_text(&out, flags->json ? "]\n" : "");
    out.failed |= entries.failed;
    return cli_print(&out) ? 1 : status;
}

const struct subcommand cmd_sandbox_list = {
    .name = "sandbox list",
    .summary = "List your running named sandboxes",
    SUBCOMMAND_OPTIONS(option_table, struct list_flags),
    .run = list_main,
};

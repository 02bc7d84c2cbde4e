/* `picket packages list`: what the last run in this project fetched, refused and held back. */
#include "base/json/jsonc.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/report/package_log.h"
#include "policy/packages/package.h"
#include <errno.h>
#include <time.h>

struct packages_list_flags {
    bool json, cyclonedx;
};

static const struct option_spec option_table[] = {
    {"json", 0, OPTION_FLAG, offsetof(struct packages_list_flags, json),
     .help = "Print a JSON array"},
    {"cyclonedx", 0, OPTION_FLAG, offsetof(struct packages_list_flags, cyclonedx),
     .help = "Print what was fetched as a CycloneDX 1.5 document"},
};

/* A list belongs to a project's root, which is this folder or one above it. */
static bool read_nearest_list(struct jsonc *list, char path[PATH_MAX], struct error *error)
{
    struct context context;
    if (!context_init(&context, NULL, NULL, error))
        return false;
    do {
        jsonc_free(list);
        *list = (struct jsonc){0};
        if (!package_log_path(&context, context.cwd, path, error))
            return false;
        if (jsonc_read(list, path, error))
            return (list->root && list->root->type == JSONC_ARRAY) ||
                   fail(error, "%s is damaged; install again", path);
    } while (error->code == ENOENT && path_up(context.cwd));
    return error->code == ENOENT &&
           fail(error, "no run here has fetched a package under package rules; try "
                       "`picket -t install-strict -- npm install`");
}

static void add_table(const struct jsonc_node *entries, struct buffer *out)
{
    buffer_printf(out, "%-8s %-11s %9s  %-12s  %s\n", "VERDICT", "AGE", "BYTES", "SHA-256",
                  "PACKAGE");
    for (const struct jsonc_node *entry = entries; entry; entry = entry->next) {
        AUTO_BUFFER struct buffer age = {0};
        AUTO_BUFFER struct buffer line = {0};
        const char *seconds = jsonc_member_text(entry, "ageSeconds"),
                   *size = jsonc_member_text(entry, "size");
        const char *digest = jsonc_member_text(entry, "sha256"),
                   *reason = jsonc_member_text(entry, "reason");
        if (*seconds)
            package_add_age(strtoll(seconds, NULL, 10), &age);
        buffer_printf(&line, "%-8s %-11s %9s  %-12.12s  %s", jsonc_member_text(entry, "verdict"),
                      age.size ? age.data : "-", *size ? size : "-", *digest ? digest : "-",
                      jsonc_member_text(entry, "purl"));
        if (*reason)
            buffer_printf(&line, " (%s)", reason);
        text_add_line(out, "", buffer_text(&line));
        out->failed |= line.failed;
    }
}

static void add_component(const struct jsonc_node *entry, const struct package *package,
                          struct buffer *out)
{
    static const char *const properties[] = {"verdict", "registry", "size", "published",
                                             "ageSeconds"};
    const char *digest = jsonc_member_text(entry, "sha256");
    buffer_add_text(out, "{\"type\":\"library\"");
    verdict_add_member(out, "bom-ref", jsonc_member_text(entry, "purl"));
    verdict_add_member(out, "name", package->name);
    verdict_add_member(out, "version", package->version);
    verdict_add_member(out, "purl", jsonc_member_text(entry, "purl"));
    if (*digest) {
        buffer_add_text(out, ",\"hashes\":[{\"alg\":\"SHA-256\"");
        verdict_add_member(out, "content", digest);
        buffer_add_text(out, "}]");
    }
    buffer_add_text(out, ",\"properties\":[");
    for (size_t i = 0; i < COUNT_OF(properties); i++) {
        if (!*jsonc_member_text(entry, properties[i]))
            continue;
        buffer_printf(out, "%s{\"name\":\"picket:%s\"", i ? "," : "", properties[i]);
        verdict_add_member(out, "value", jsonc_member_text(entry, properties[i]));
        buffer_add_char(out, '}');
    }
    buffer_add_text(out, "]}");
}

/* A bill of materials lists what is there, so what was refused stays out. */
static void add_cyclonedx(const struct jsonc_node *entries, struct buffer *out)
{
    char now[PACKAGE_DATE_SIZE];
    const char *separator = "\n";
    package_date_format(time(NULL), now);
    buffer_printf(out,
                  "{\"bomFormat\":\"CycloneDX\",\"specVersion\":\"1.5\",\"version\":1,\n"
                  "\"metadata\":{\"timestamp\":\"%s\",\"tools\":{\"components\":[{\"type\":"
                  "\"application\",\"name\":\"picket\",\"version\":\"" PICKET_VERSION "\"}]}},\n"
                  "\"components\":[",
                  now);
    for (const struct jsonc_node *entry = entries; entry; entry = entry->next) {
        struct package package;
        struct error ignored;
        if (!text_equal(jsonc_member_text(entry, "verdict"), PACKAGE_FETCHED) ||
            !package_parse(&package, jsonc_member_text(entry, "package"), false, &ignored))
            continue;
        buffer_add_text(out, separator);
        add_component(entry, &package, out);
        separator = ",\n";
    }
    buffer_add_text(out, "\n]}\n");
}

static int packages_list_main(const struct invocation *invocation)
{
    const struct packages_list_flags *flags = invocation->options;
    AUTO_JSONC struct jsonc list = {0};
    AUTO_BUFFER struct buffer out = {0};
    char path[PATH_MAX];
    struct error error;
    if (flags->json && flags->cyclonedx)
        return cli_error("give --json or --cyclonedx, not both");
    if (!read_nearest_list(&list, path, &error))
        return cli_fail(&error);
    if (flags->json)
        return cli_print(&list.text);
    (flags->cyclonedx ? add_cyclonedx : add_table)(list.root->first, &out);
    return cli_print(&out);
}

const struct subcommand cmd_packages_list = {
    .name = "packages list",
    .summary = "List the packages that the last run here fetched, refused or held back",
    SUBCOMMAND_OPTIONS(option_table, struct packages_list_flags),
    .run = packages_list_main,
};

/* The filesystem's grants, the devices and the run's own folders, with the denies between them. */
#include "launcher/seatbelt/sections.h"

#include "base/path.h"
#include "base/text.h"
#include "launcher/seatbelt/syntax.h"
#include "policy/exec/command_rules.h"

/* Seatbelt would let an unreadable program be executed, so the two rights go together. */
#define READ "file-read* process-exec"

static const char *const devices[] = {"null",  "zero",   "random", "urandom", "tty",
                                      "stdin", "stdout", "stderr", "fd",      "dtracehelper"};

/* The dynamic loader reads the root folder, and /etc, /tmp and /var are symlinks. */
static const char root_and_symlinks[] = "(allow file-read* (literal \"/\") (vnode-type SYMLINK))\n";

/* The system's bash ignores TMPDIR for a here-document, and first asks if it may write there. */
static const char here_documents[] = "(allow file-write-data (literal \"/private/var/tmp\"))\n"
                                     "(allow file-read* file-write* (require-all (regex "
                                     "\"^/private/var/tmp/sh-thd[-.0-9A-Za-z]+$\")\n"
                                     "  (vnode-type REGULAR-FILE)))\n";

/* Only the ptys that the command opens itself carry this sandbox extension. */
static const char pseudo_terminals[] =
    "(allow pseudo-tty)\n"
    "(allow file-read* file-write* (literal \"/dev/ptmx\")\n"
    "  (require-all (regex \"^/dev/ttys[0-9]+$\") (extension \"com.apple.sandbox.pty\")))\n";

/* realpath and ttyname stat files that they don't open. The ioctl is TIOCSTI, which fakes input. */
static const char metadata_and_ioctl[] =
    "(allow file-read-metadata (vnode-type DIRECTORY) (subpath \"/dev\"))\n"
    "(allow file-ioctl (subpath \"/dev\"))\n"
    "(deny file-ioctl (ioctl-command 2147578994))\n";

static void add_grants(const struct fs_rules *rules, enum fs_effect effect,
                       const struct sbpl_rule *rule, struct buffer *out)
{
    struct strvec filters = {0};
    FS_EACH (grant, rules, effect, effect)
        if (!(grant->flags & FS_SANDBOX_PRIVATE))
            sbpl_add_path(&filters, grant->base, grant->glob, 0);
    sbpl_add_rule(out, rule, &filters);
}

static void add_host_grants(const struct fs_rules *rules, struct buffer *out)
{
    buffer_add_text(out, "\n; Files\n");
    if (rules->reads_need_grant) {
        buffer_add_text(out, root_and_symlinks);
        add_grants(rules, FS_ALLOW_READ, &(struct sbpl_rule){"allow " READ}, out);
        add_grants(rules, FS_ALLOW_EXECUTE,
                   &(struct sbpl_rule){"allow " READ, "(require-not (vnode-type DIRECTORY))"}, out);
    } else {
        buffer_add_text(out, "(allow " READ ")\n");
    }
    add_grants(rules, FS_ALLOW_WRITE, &(struct sbpl_rule){"allow " READ " file-write*"}, out);
    buffer_add_text(out, here_documents);
}

/* As in fs_judge_link, a new symlink in a granted path would redirect the next run's grant. */
static void add_link_protection(const struct seatbelt_profile *profile, struct buffer *out)
{
    struct strvec filters = {0};
    char path[PATH_MAX];
    FS_EACH (rule, profile->rules, FS_EXCEPT_READ, FS_ALLOW_SOCKET) {
        text_copy(path, sizeof path, rule->base);
        while (!(rule->flags & FS_SANDBOX_PRIVATE) &&
               fs_find(profile->rules, FS_ALLOW_WRITE, path)) {
            sbpl_add_filter(&filters, "literal", path);
            if (!path_up(path))
                break;
        }
    }
    sbpl_add_rule(out,
                  &(struct sbpl_rule){"deny file-write-create file-write-unlink",
                                      "(vnode-type SYMLINK)", .tag = profile->tag},
                  &filters);
}

/* /dev is the host's here, and holds the user's other terminals. */
static void add_devices(const struct seatbelt_profile *profile, struct buffer *out)
{
    struct strvec filters = {0};
    buffer_add_text(out, "\n; Devices\n");
    sbpl_add_filter(&filters, "subpath", "/dev");
    sbpl_add_rule(out, &(struct sbpl_rule){"deny file-read* file-write*", .tag = profile->tag},
                  &filters);
    buffer_add_text(out,
                    "(allow file-read* (literal \"/dev\") (literal \"/dev/autofs_nowait\"))\n");
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        strvec_printf(&filters, "(subpath \"/dev/%s\")", devices[i]);
    /* The default grants are skipped: they are for the system that built the rules, maybe Linux. */
    FS_EACH (grant, profile->rules, FS_ALLOW_WRITE, FS_ALLOW_WRITE)
        if (grant->flags & FS_SANDBOX_PRIVATE && !text_equal(grant->field, "default"))
            sbpl_add_path(&filters, grant->base, grant->glob, 0);
    for (size_t i = 0; i < profile->terminals.count; i++)
        sbpl_add_filter(&filters, "literal", profile->terminals.items[i]);
    sbpl_add_rule(out, &(struct sbpl_rule){"allow file-read* file-write*"}, &filters);
    if (profile->ruleset->policy->allow_pty.on)
        buffer_add_text(out, pseudo_terminals);
}

/* A deny that starts with `**` applies here too, so that moving a folder here reveals nothing. */
static void add_scratch(const struct seatbelt_profile *profile, struct buffer *out)
{
    struct strvec folders = {0}, hidden = {0};
    buffer_add_text(out, "\n; The run's own folders\n");
    for (size_t i = 0; i < profile->scratch.count; i++) {
        const char *folder = profile->scratch.items[i];
        sbpl_add_filter(&folders, "subpath", folder);
        FS_EACH (deny, profile->rules, FS_DENY_READ, FS_DENY_READ)
            if (deny->glob.count && glob_part_is_deep(deny->glob.parts[0]))
                sbpl_add_path(&hidden, folder, deny->glob,
                              SBPL_WIDE | (deny->flags & FS_FOLD ? SBPL_FOLD : 0));
    }
    sbpl_add_rule(out, &(struct sbpl_rule){"allow " READ " file-write* network-outbound"},
                  &folders);
    sbpl_add_rule(out, &(struct sbpl_rule){"deny " READ " file-write*", .tag = profile->tag},
                  &hidden);
}

static void add_denied_programs(const struct seatbelt_profile *profile, struct buffer *out)
{
    AUTO_STRVEC struct strvec names = {0};
    struct strvec filters = {0};
    command_rules_denied_programs(profile->ruleset->commands, true, &names);
    filters.failed = names.failed;
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        AUTO_BUFFER struct buffer part = {0};
        for (const char *at = path_base(name); *at; at++)
            buffer_printf(&part, "%s%c", *at == '*' && !at[1] ? "" : "\\", *at);
        filters.failed |= part.failed;
        sbpl_add_path(&filters, "/",
                      (struct fs_glob){(const char *[]){"**", buffer_text(&part)}, 2}, SBPL_EXACT);
    }
    for (size_t i = 0; i < profile->programs.count; i++)
        sbpl_add_filter(&filters, "literal", profile->programs.items[i]);
    buffer_add_text(out, "\n; Denied programs\n");
    sbpl_add_rule(out, &(struct sbpl_rule){"deny process-exec", .tag = profile->tag}, &filters);
}

void seatbelt_add_files(const struct seatbelt_profile *profile, struct buffer *out)
{
    add_host_grants(profile->rules, out);
    seatbelt_add_denies(profile, DENIES_OF_HOST, out);
    add_link_protection(profile, out);
    add_devices(profile, out);
    seatbelt_add_denies(profile, DENIES_OF_DEVICES, out);
    buffer_add_text(out, metadata_and_ioctl);
    add_scratch(profile, out);
    add_denied_programs(profile, out);
}

/* What ordinary programs need in order to start, and the Mach services that the policy adds. */
#include "launcher/seatbelt/sections.h"

#include "base/text.h"
#include "launcher/seatbelt/syntax.h"
#include <string.h>

/* Denying by default leaves process-info*, NVRAM and the two fcntl commands open. Those commands,
 * F_MAKECOMPRESSED and F_TRANSFEREXTENTS, change a file that was opened only for reading. */
static const char basics[] =
    "\n; Processes\n"
    "(allow process-fork)\n"
    "(deny process-info*)\n"
    "(deny nvram*)\n"
    "(deny system-fcntl (fcntl-command 80 110))\n"
    "(allow signal process-info* mach-priv-task-port (target same-sandbox))\n"
    "(allow ipc-posix-sem ipc-posix-shm user-preference-read)\n"
    "(allow iokit-open (iokit-registry-entry-class \"RootDomainUserClient\"))\n"
    "(allow sysctl-write (sysctl-name \"kern.grade_cputype\") (sysctl-name \"kern.tcsm_enable\"))\n"
    "(deny sysctl-read (sysctl-name-prefix \"kern.procargs\"))\n";

/* Not all of "kern.", which holds the arguments and environment of the user's other processes. */
static const char *const sysctl_prefixes[] = {
    "hw.",
    "machdep.",
    "vm.",
    "sysctl.",
    "user.",
    "security.mac.",
    "kern.os",
    "kern.max",
    "kern.argmax",
    "kern.boottime",
    "kern.bootargs",
    "kern.hostname",
    "kern.version",
    "kern.ngroups",
    "kern.usrstack",
    "kern.ipc.",
    "kern.sysv.semmns", /* sysconf, for Python's process pools */
    "kern.tcsm_",
    "kern.hv_",
    "kern.proc.pid.",
    "kern.proc.pgrp.",
    "kern.clockrate",
    "kern.iossupportversion",
    "kern.secure_kernel",
    "net.routetable.",
};

/* None of these starts a program, opens the keychain or the pasteboard, or reaches the network. */
static const char *const services[] = {
    "com.apple.system.opendirectoryd.libinfo",    /* getpwuid */
    "com.apple.system.opendirectoryd.membership", /* groups */
    "com.apple.system.notification_center",       /* libc's caches of users and time zones */
    "com.apple.system.logger",
    "com.apple.logd",
    "com.apple.bsd.dirhelper", /* confstr's temporary folder */
    "com.apple.FSEvents",      /* file watchers */
    "com.apple.PowerManagement.control",
};

/* The first two hold the keychains' keys, and the last checks certificates against their CAs. */
static const char *const keychain_services[] = {
    "com.apple.SecurityServer",
    "com.apple.securityd.xpc",
    "com.apple.trustd.agent",
};

static void add_service(struct strvec *filters, const char *name)
{
    if (text_equal(name, "*")) {
        sbpl_add_filter(filters, "global-name-regex", "^.");
    } else if (text_ends(name, "*")) {
        AUTO_FREE char *prefix = strndup(name, strlen(name) - 1);
        filters->failed |= !prefix;
        if (prefix)
            sbpl_add_filter(filters, "global-name-prefix", prefix);
    } else {
        sbpl_add_filter(filters, "global-name", name);
    }
}

/* Denying by default leaves open the XPC services that frameworks bundle, which run outside the
 * sandbox. */
static void add_xpc_services(const struct rule_list *allowed, struct buffer *out)
{
    struct strvec filters = {0};
    buffer_add_text(out, "(deny mach-lookup (xpc-service-name-prefix \"\"))\n");
    for (size_t i = 0; i < allowed->count; i++) {
        const char *name = allowed->items[i].text;
        bool is_prefix = text_ends(name, "*");
        AUTO_FREE char *stem = strndup(name, strlen(name) - is_prefix);
        filters.failed |= !stem;
        if (stem)
            sbpl_add_filter(&filters, is_prefix ? "xpc-service-name-prefix" : "xpc-service-name",
                            stem);
    }
    sbpl_add_rule(out, &(struct sbpl_rule){"allow mach-lookup"}, &filters);
}

static void add_services(const struct seatbelt_profile *profile, struct buffer *out)
{
    const struct policy_macos *macos = &profile->ruleset->policy->macos;
    struct strvec filters = {0};
    char control[128];
    buffer_add_text(out, "\n; Mach services\n");
    add_xpc_services(&macos->mach_lookup, out);
    for (size_t i = 0; i < COUNT_OF(services); i++)
        add_service(&filters, services[i]);
    for (size_t i = 0; macos->allow_keychain.on && i < COUNT_OF(keychain_services); i++)
        add_service(&filters, keychain_services[i]);
    for (size_t i = 0; i < macos->mach_lookup.count; i++)
        add_service(&filters, macos->mach_lookup.items[i].text);
    add_service(&filters, profile->tag);
    sbpl_add_rule(out, &(struct sbpl_rule){"allow mach-lookup"}, &filters);
    out->failed |=
        !text_format(control, sizeof control, "%s" SEATBELT_CONTROL_SUFFIX, profile->tag);
    add_service(&filters, control);
    sbpl_add_rule(out, &(struct sbpl_rule){"deny mach-lookup"}, &filters);
    for (size_t i = 0; i < macos->mach_register.count; i++)
        add_service(&filters, macos->mach_register.items[i].text);
    sbpl_add_rule(out, &(struct sbpl_rule){"allow mach-register"}, &filters);
}

void seatbelt_add_system(const struct seatbelt_profile *profile, struct buffer *out)
{
    struct strvec filters = {0};
    buffer_add_text(out, basics);
    for (size_t i = 0; i < COUNT_OF(sysctl_prefixes); i++)
        sbpl_add_filter(&filters, "sysctl-name-prefix", sysctl_prefixes[i]);
    sbpl_add_rule(out, &(struct sbpl_rule){"allow sysctl-read"}, &filters);
    add_services(profile, out);
}

/* What each field of a policy does on macOS. A field that has no row here fails the test. */
#include "tests/support/unit.h"

#include "base/text.h"
#include "launcher/seatbelt/gaps.h"
#include "launcher/seatbelt/profile.h"
#include <string.h>

#include "policy/fs/darwin/fs_platform.c" // NOLINT(bugprone-suspicious-include)

enum behaviour {
    SHARED,     /* the same code enforces it on both platforms, and has its own tests */
    IN_PROFILE, /* it changes the profile */
    WARNS,      /* with this value it can't be enforced, so a run warns and --strict refuses */
    REFUSED,    /* with this value nothing runs */
    MOOT,       /* there is nothing for it to act on */
};

/* The JSON has single quotes. */
static const struct row {
    const char *name;
    enum behaviour behaviour;
    const char *value;
    const char *siblings; /* other members of its section that it needs; may be NULL */
    const char *message;  /* a part of the warning or the error */
} rows[] = {
    /* The policy's loader, the launcher and the environment's rules are portable. */
    {"forceNewSession", SHARED},
    {"requireTrust", SHARED},
    {"workspace", SHARED},
    {"env.allow", SHARED},
    {"env.deny", SHARED},
    {"env.except", SHARED},
    {"env.set", SHARED},
    {"audit.file", SHARED},
    {"audit.keepDays", SHARED},
    {"limits.cpuSeconds", SHARED},
    {"limits.wallSeconds", SHARED},
    {"limits.fileSize", SHARED},
    {"command.acceptSharedBinaryCannotRuntimeDeny", SHARED},

    /* The proxy is portable, and is the only way out but for loopback. */
    {"network.allowedDomains", SHARED},
    {"network.deniedDomains", SHARED},
    {"network.trustedCAs", SHARED},
    {"network.defaultAction", SHARED},
    {"network.upstreamProxy", SHARED},
    {"network.parentProxy", SHARED},
    {"network.sni", SHARED},
    {"network.allowedAddresses", SHARED},
    {"network.deniedAddresses", SHARED},
    {"network.geoipDatabases", SHARED},
    {"network.allowedCountries", SHARED},
    {"network.deniedCountries", SHARED},
    {"network.deniedASNs", SHARED},
    {"secrets.headers", SHARED},
    {"secrets.file", SHARED},
    {"secrets.command", SHARED},
    {"secrets.ttlSeconds", SHARED},
    {"secrets.pattern", SHARED},
    {"secrets.optional", SHARED},
    {"secrets.allowOtherCredentials", SHARED},
    {"secrets.unlessSet", SHARED},
    {"packages.readOnly", SHARED},
    {"packages.minimumAge", SHARED},
    {"packages.deny", SHARED},
    {"packages.except", SHARED},
    {"packages.blockMalware", SHARED},
    {"git.allowDelete", SHARED},
    {"proxy.user", SHARED},
    {"proxy.proxyProtocol", SHARED},
    {"proxy.maxConnections", SHARED},
    {"proxy.requestsPerSecond", SHARED},
    {"proxy.handshakeSeconds", SHARED},
    {"proxy.idleSeconds", SHARED},
    {"proxy.drainSeconds", SHARED},
    {"proxy.tls.certificate", SHARED},
    {"proxy.tls.key", SHARED},
    {"proxy.tls.clientCA", SHARED},
    {"proxy.tls.required", SHARED},
    {"proxy.intercept.certificate", SHARED},
    {"proxy.intercept.key", SHARED},
    {"proxy.clients.name", SHARED},
    {"proxy.clients.policy", SHARED},
    {"proxy.clients.mode", SHARED},
    {"proxy.clients.sources", SHARED},
    {"proxy.clients.passwordHash", SHARED},
    {"proxy.clients.certificateNames", SHARED},
    {"proxy.clients.maxConnections", SHARED},
    {"proxy.clients.requestsPerSecond", SHARED},

    /* These flags add the same rules as allowRead and allowWrite. */
    {"filesystem.expose", SHARED},
    {"filesystem.exposeWritable", SHARED},

    /* These apply at the check before the start. The lists of SSH hosts warn of what that misses.
     */
    {"ssh.allowedCommands", SHARED},
    {"ssh.deniedCommands", SHARED},
    {"ssh.allowAllCommands", SHARED},
    {"ssh.inheritDeny", SHARED},

    {"allowPty", IN_PROFILE, "true"},
    {"network.allowLocalBinding", IN_PROFILE, "true"},
    {"network.allowLocalOutbound", IN_PROFILE, "true"},
    {"network.allowAllUnixSockets", IN_PROFILE, "true"},
    {"filesystem.defaultDenyRead", IN_PROFILE, "true"},
    {"filesystem.strictDenyRead", IN_PROFILE, "true"},
    {"filesystem.shareTmp", IN_PROFILE, "true"},
    {"macos.allowKeychain", IN_PROFILE, "true"},
    {"packages.privateCaches", IN_PROFILE, "true"},
    {"network.allowLocalOutboundPorts", IN_PROFILE, "[8201]"},
    {"network.exposePorts", IN_PROFILE, "[8201]"},
    {"network.httpProxyPort", IN_PROFILE, "8201"},
    {"network.socksProxyPort", IN_PROFILE, "8201"},
    {"network.allowUnixSockets", IN_PROFILE, "['a']"},
    {"filesystem.allowWrite", IN_PROFILE, "['a']"},
    {"filesystem.denyRead", IN_PROFILE, "['a']"},
    {"filesystem.denyWrite", IN_PROFILE, "['a']", "'allowWrite': ['.']"},
    {"filesystem.exceptWrite", IN_PROFILE, "['.vscode']", "'allowWrite': ['.']"},
    {"filesystem.allowGitConfig", IN_PROFILE, "true", "'allowWrite': ['.']"},
    {"filesystem.exceptRead", IN_PROFILE, "['a/b']", "'denyRead': ['a']"},
    {"filesystem.allowRead", IN_PROFILE, "['a']", "'defaultDenyRead': true"},
    {"filesystem.allowExecute", IN_PROFILE, "['a']", "'defaultDenyRead': true"},
    {"command.deny", IN_PROFILE, "['curl']"},
    {"command.allow", IN_PROFILE, "['reboot']"},
    {"command.useDefaults", IN_PROFILE, "false"},
    {"devices.mode", IN_PROFILE, "'host'"},
    {"devices.allow", IN_PROFILE, "['/dev/cu.a']"},
    {"macos.mach.lookup", IN_PROFILE, "['org.a']"},
    {"macos.mach.register", IN_PROFILE, "['org.a']"},

    {"allowNestedSandboxes", WARNS, "true", NULL, "allowNestedSandboxes"},
    {"network.mode", WARNS, "'transparent'", NULL, "network.mode"},
    {"network.allowedRequests", WARNS, "['GET localhost:8201/a']", NULL, "localhost"},
    {"network.deniedRequests", WARNS, "['GET localhost:8201/a']", NULL, "localhost"},
    {"git.fetch", WARNS, "['localhost/a/b']", NULL, "localhost"},
    {"git.push", WARNS, "{'127.0.0.1/a/b': ['refs/heads/c']}", NULL, "localhost"},
    {"packages.registries", WARNS, "{'[::1]:8201': 'npm'}", "'readOnly': true", "localhost"},
    {"secrets.hosts", WARNS, "['localhost:8201']", NULL, "localhost"},
    {"secrets.maskFiles", WARNS, "['/picket-test/a']", "'hosts': ['a.test']", "maskFiles"},
    {"filesystem.allowGitConfigKeys", WARNS, "['core.hooksPath']", NULL, "allowGitConfigKeys"},
    {"ssh.allowedHosts", WARNS, "['a.test']", NULL, "ssh commands"},
    {"ssh.deniedHosts", WARNS, "['a.test']", NULL, "ssh commands"},
    {"limits.memory", WARNS, "'1G'", NULL, "limits.memory"},
    {"limits.tmpSize", WARNS, "'1G'", NULL, "limits.tmpSize"},
    {"limits.processes", WARNS, "9", NULL, "limits.processes"},
    {"audit.level", WARNS, "'all'", NULL, "audit.level"},
    {"history.enabled", WARNS, "true", NULL, "not recorded"},

    {"ssh.mode", REFUSED, "'gateway'", "'allowedHosts': ['a.test']", "gateway"},
    {"command.runtimeExecPolicy", REFUSED, "'argv'", NULL, "runtimeExecPolicy"},

    /* They tune what macOS refuses or warns of: the gateway, the history and named sandboxes. */
    {"ssh.allowShell", MOOT},
    {"ssh.transfers", MOOT},
    {"ssh.allowSigning", MOOT},
    {"history.exclude", MOOT},
    {"history.maxSize", MOOT},
    {"history.keepDays", MOOT},
    {"limits.idleSeconds", MOOT},

    /* They choose between mechanisms of Linux. */
    {"filesystem.enforcement", MOOT},
    {"filesystem.wslInterop", MOOT},
};

static void write_policy(const struct row *row, bool with_field, struct buffer *json)
{
    const char *key = row->name;
    size_t depth = 1;
    buffer_add_char(json, '{');
    for (const char *dot; (dot = strchr(key, '.')); key = dot + 1, depth++)
        buffer_printf(json, "'%.*s': {", (int)(dot - key), key);
    if (field_find(row->name)->traits & TRAIT_SECRET) {
        buffer_add_text(json, "'TOKEN': {");
        depth++;
    }
    if (row->siblings)
        buffer_printf(json, "%s,", row->siblings);
    if (with_field)
        buffer_printf(json, "'%s': %s", key, row->value);
    for (; depth > 0; depth--)
        buffer_add_char(json, '}');
    assert_false(json->failed);
    for (char *quote = json->data; (quote = strchr(quote, '\''));)
        *quote = '"';
}

static struct ruleset *load(const char *json)
{
    static const char *const environment[] = {"HOME=/picket-test/ann", NULL};
    struct context context;
    struct error error;
    assert_true(context_init(&context, "/", environment, &error));
    text_copy(context.cwd, sizeof context.cwd, "/picket-test/ann/p");
    struct ruleset *ruleset = ruleset_load(
        &(struct policy_request){.settings = "/picket-test/ann/p/fence.json", .draft = json},
        &context, &error);
    if (!ruleset)
        fail_msg("%s\n%s", error.text, json);
    return ruleset;
}

static void write_profile(const struct row *row, bool with_field, struct buffer *out)
{
    AUTO_BUFFER struct buffer json = {0};
    struct error error;
    write_policy(row, with_field, &json);
    struct ruleset *ruleset = load(json.data);
    assert_true(seatbelt_preview(ruleset, out, &error));
    ruleset_free(ruleset);
}

static bool starts(const char *json, bool strict, struct error *error)
{
    struct ruleset *ruleset = load(json);
    bool started = seatbelt_tell_gaps(ruleset, (const char *[]){"true", NULL},
                                      &(struct sink){.strict = strict}, error);
    ruleset_free(ruleset);
    return started;
}

static void every_field_has_one_row(void **unused)
{
    size_t fields = 0;
    (void)unused;
    FIELD_EACH (field) {
        size_t found = 0;
        if (field_has_members(field))
            continue;
        for (size_t i = 0; i < COUNT_OF(rows); i++)
            found += text_equal(rows[i].name, field->name);
        if (found != 1)
            fail_msg("%s needs one row that says what it does on macOS", field->name);
        fields++;
    }
    assert_int_equal(fields, COUNT_OF(rows));
}

static void a_field_of_the_profile_changes_it(void **unused)
{
    (void)unused;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        AUTO_BUFFER struct buffer with = {0};
        AUTO_BUFFER struct buffer without = {0};
        if (rows[i].behaviour != IN_PROFILE)
            continue;
        write_profile(&rows[i], true, &with);
        write_profile(&rows[i], false, &without);
        if (text_equal(strstr(with.data, "(version 1)"), strstr(without.data, "(version 1)")))
            fail_msg("%s doesn't change the profile", rows[i].name);
    }
}

static void a_field_that_is_not_enforced_warns_or_refuses(void **unused)
{
    struct error error;
    (void)unused;
    assert_true(starts("{}", true, &error));
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        AUTO_BUFFER struct buffer json = {0};
        if (rows[i].behaviour != WARNS && rows[i].behaviour != REFUSED)
            continue;
        write_policy(&rows[i], true, &json);
        if (starts(json.data, false, &error) != (rows[i].behaviour == WARNS) ||
            starts(json.data, true, &error) || !strstr(error.text, rows[i].message))
            fail_msg("%s", json.data);
    }
}

static void a_keychain_that_is_allowed_but_hidden_warns(void **unused)
{
    struct error error;
    (void)unused;
    assert_true(starts("{\"macos\": {\"allowKeychain\": true}}", true, &error));
    assert_false(starts("{\"macos\": {\"allowKeychain\": true}, \"filesystem\": {\"denyRead\": "
                        "[\"~/Library/Keychains/**\"]}}",
                        true, &error));
    assert_non_null(strstr(error.text, "macos.allowKeychain"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_field_has_one_row),
        cmocka_unit_test(a_field_of_the_profile_changes_it),
        cmocka_unit_test(a_field_that_is_not_enforced_warns_or_refuses),
        cmocka_unit_test(a_keychain_that_is_allowed_but_hidden_warns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

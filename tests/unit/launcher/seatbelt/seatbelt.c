/* Generated profiles, read back by an evaluator that must agree with policy/. */
#include "tests/support/unit.h"

#include "base/path.h"
#include "base/text.h"
#include "launcher/seatbelt/denial.h"
#include "launcher/seatbelt/gaps.h"
#include "launcher/seatbelt/profile.h"
#include "launcher/seatbelt/syntax.h"
#include "policy/query.h"
#include "tests/support/sbpl.h"
#include <string.h>

/* The rules are built as on a Mac, wherever this runs. */
#include "policy/fs/darwin/fs_platform.c" // NOLINT(bugprone-suspicious-include)

#define HOME "/picket-test/ann"
#define CWD HOME "/p"
#define SCRATCH "/picket-test/scratch"
#define FILE_TYPE "REGULAR-FILE"
#define SEEDS 150
#define PATHS_PER_SEED 150

struct subject {
    struct ruleset *ruleset;
    struct sbpl *profile;
};

static struct ruleset *load(const char *json, const char *cwd, bool fold)
{
    static const char *const environment[] = {"HOME=" HOME, NULL};
    struct context context;
    struct error error;
    assert_true(context_init(&context, "/", environment, &error));
    text_copy(context.cwd, sizeof context.cwd, cwd);
    struct ruleset *ruleset = ruleset_load(
        &(struct policy_request){.settings = CWD "/fence.json", .draft = json}, &context, &error);
    if (!ruleset)
        fail_msg("%s\n%s", error.text, json);
    /* As on a Mac, denies ignore case. Without that they take other paths through the writer. */
    for (size_t i = 0; ruleset && !fold && i < ruleset->filesystem->count; i++)
        ruleset->filesystem->items[i].flags &= ~(unsigned)FS_FOLD;
    return ruleset;
}

static struct subject translate(struct ruleset *ruleset, const char *port)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_STRVEC struct strvec ports = {0};
    struct port_plan port_plan;
    struct error error;
    struct seatbelt_profile profile = {ruleset, ruleset->filesystem, &port_plan, "picket.1"};
    strvec_add_each(&ports, port);
    strvec_add(&profile.scratch, SCRATCH);
    strvec_add(&profile.terminals, "/dev/ttys001");
    assert_true(port_plan_make(&port_plan, ruleset, &(struct bridge_options){&ports},
                               &(struct sink){0}, &error));
    port_plan.http_port = port_plan.socks_port = 50000;
    assert_true(seatbelt_write(&profile, &text, &error));
    struct subject subject = {ruleset, sbpl_read(text.data, &error)};
    if (!subject.profile)
        fail_msg("%s", error.text);
    port_plan_free(&port_plan);
    strvec_free(&profile.scratch);
    strvec_free(&profile.terminals);
    return subject;
}

static void subject_free(struct subject *subject)
{
    sbpl_free(subject->profile);
    ruleset_free(subject->ruleset);
}

#define GIVEN(json)                                                                                \
    __attribute__((cleanup(subject_free))) struct subject given =                                  \
        translate(load(json, CWD, true), NULL)
#define MAY(operation, ...)                                                                        \
    sbpl_allows(given.profile, operation, &(struct sbpl_subject){__VA_ARGS__})
#define MAY_READ(path) MAY("file-read-data", path, FILE_TYPE)
#define MAY_WRITE(path) MAY("file-write-data", path, FILE_TYPE)
#define MAY_DIAL(address) MAY("network-outbound", .remote = (address))

static size_t pick(uint64_t *state, size_t count)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*state >> 33) % count;
}

#define ONE_OF(state, list) ((list)[pick(state, COUNT_OF(list))])

static const char *const names[] = {
    "a",       "b",        "A",          "ab",   "a.b",   "axb",     "p",
    ".env",    ".ENV",     "k.pem",      ".git", "hooks", "config",  "node_modules",
    ".vscode", "x.sample", "fence.json", "q\"r", "s\\t",  "(u)+$",   "[id]",
    "-",       "]",        "^",          "v w",  "l\nm",  "\xc3\xa9"};
static const char *const parts[] = {"a",    "b",      "A",    "a.b",    ".env",     "p",
                                    "*",    "*",      "**",   "**",     "*.pem",    "a*",
                                    "?",    "a?b",    "[ab]", "[!a]",   "[]^-]",    "[A-Z]*",
                                    "[id]", "{a,b}",  "q\"r", "s\\\\t", "(u)+$",    "v w",
                                    "l\nm", "\\[id]", "[",    ".git",   "\xc3\xa9", "[\xc3\xa9x]"};

static void add_entry(struct buffer *json, uint64_t *state, bool wide)
{
    static const char *const starts[] = {".", ".", "~", "**", "..", "/picket-test"};
    AUTO_BUFFER struct buffer entry = {0};
    buffer_add_text(&entry, ONE_OF(state, starts));
    for (size_t left = pick(state, 2) + !wide; left > 0; left--)
        buffer_printf(&entry, "/%s", ONE_OF(state, parts));
    text_add_json(json, entry.data);
}

static void make_policy(struct buffer *json, uint64_t *state)
{
    static const char *const fields[] = {"allowWrite", "allowRead",  "allowExecute", "denyRead",
                                         "denyWrite",  "exceptRead", "exceptWrite"};
    buffer_printf(json, "{%s\"filesystem\": {\"defaultDenyRead\": %s, \"allowGitConfig\": %s",
                  pick(state, 10) ? "" : "\"extends\": \"code\", ",
                  pick(state, 3) ? "false" : "true", pick(state, 3) ? "false" : "true");
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        buffer_printf(json, ", \"%s\": [", fields[i]);
        for (size_t left = pick(state, 4); left > 0; left--) {
            add_entry(json, state, i < 2);
            buffer_add_char(json, ',');
        }
        buffer_add_char(json, ']');
    }
    buffer_add_text(json, "}}");
}

static bool always(void *context, const char *path)
{
    (void)context, (void)path;
    return true;
}

/* The profile may never allow more, and may allow less only for a name beyond printable ASCII, or
 * for a file called .git, which it can't tell from one that was there before. */
static size_t compare(const struct subject *given, const char *path, const char *json)
{
    static const struct {
        enum fs_access access;
        const char *operation, *type;
    } questions[] = {
        {FS_READ, "file-read-data", FILE_TYPE},     {FS_READ, "process-exec", FILE_TYPE},
        {FS_LIST, "file-read-data", "DIRECTORY"},   {FS_WRITE, "file-write-data", FILE_TYPE},
        {FS_WRITE, "file-write-create", FILE_TYPE}, {FS_WRITE, "file-write-unlink", FILE_TYPE}};
    bool exact = !strpbrk(path, "\n\xc3") && !text_ends(path, "/.git");
    size_t allowed = 0;
    for (size_t i = 0; i < COUNT_OF(questions); i++) {
        struct verdict verdict = fs_judge(given->ruleset->filesystem, questions[i].access, path,
                                          &(struct fs_history){always});
        bool theirs = sbpl_allows(given->profile, questions[i].operation,
                                  &(struct sbpl_subject){path, questions[i].type});
        if (theirs != verdict_allows(&verdict) && (theirs || exact))
            fail_msg("the profile %s %s of %s under %s", theirs ? "allows" : "denies",
                     questions[i].operation, path, json);
        allowed += questions[i].access == FS_WRITE && theirs;
    }
    return allowed > 0;
}

static void agrees_with_the_policy_on_random_rules_and_paths(void **unused)
{
    static const char *const starts[] = {CWD, CWD, CWD, HOME, "/picket-test", CWD "/.git"};
    size_t writable = 0;
    (void)unused;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        AUTO_BUFFER struct buffer json = {0};
        uint64_t state = seed;
        make_policy(&json, &state);
        struct subject given = translate(load(json.data, CWD, seed % 2), NULL);
        for (int i = 0; i < PATHS_PER_SEED; i++) {
            char path[PATH_MAX];
            text_copy(path, sizeof path, ONE_OF(&state, starts));
            for (size_t left = pick(&state, 3) + 1; left > 0; left--)
                assert_true(path_join(path, path, ONE_OF(&state, names)));
            writable += compare(&given, path, json.data);
        }
        subject_free(&given);
    }
    assert_in_range(writable, SEEDS * PATHS_PER_SEED / 10, SEEDS * PATHS_PER_SEED * 9 / 10);
}

static void every_byte_of_a_folder_stays_in_its_string(void **unused)
{
    (void)unused;
    for (int c = 1; c <= UCHAR_MAX; c++) {
        AUTO_BUFFER struct buffer text = {0};
        struct strvec filters = {0};
        struct error error;
        char folder[64], path[80];
        text_format(folder, sizeof folder, "/a%c\"))(allow default)(;\\", c);
        buffer_add_text(&text, "(version 1)(deny default)");
        sbpl_add_path(&filters, folder, (struct fs_glob){0}, 0);
        sbpl_add_rule(&text, &(struct sbpl_rule){"allow file-read*"}, &filters);
        sbpl_add_path(&filters, folder, (struct fs_glob){(const char *[]){"*.c"}, 1}, SBPL_FOLD);
        sbpl_add_rule(&text, &(struct sbpl_rule){"allow file-write*"}, &filters);
        struct subject given = {NULL, sbpl_read(text.data, &error)};
        assert_non_null(given.profile);
        text_format(path, sizeof path, "%s/x.c", folder);
        assert_true(MAY_READ(path) && MAY_WRITE(path));
        path[2] = c == '0' ? '1' : '0';
        assert_false(MAY_READ(path) || MAY_WRITE(path) || MAY_READ("/etc"));
        subject_free(&given);
    }
}

static void a_long_folder_is_split_over_several_strings(void **unused)
{
    char cwd[900] = "", path[PATH_MAX];
    (void)unused;
    memset(cwd, 'd', sizeof cwd - 1);
    for (size_t i = 0; i < sizeof cwd - 1; i += 100)
        cwd[i] = '/';
    struct subject given =
        translate(load("{\"filesystem\": {\"allowWrite\": [\".\"]}}", cwd, true), NULL);
    assert_true(path_join(path, cwd, "x") && MAY_WRITE(path));
    assert_true(path_join(path, cwd, ".bashrc") && !MAY_WRITE(path));
    subject_free(&given);
}

static void folders_on_the_way_to_a_deny_are_pinned(void **unused)
{
    GIVEN("{\"filesystem\": {\"allowWrite\": [\".\"], \"denyWrite\": [\"a/b/c\"], \"denyRead\": "
          "[\"s/*/key\"]}}");
    static const char *const pinned[] = {CWD,        CWD "/a",    CWD "/A/b",     CWD "/s",
                                         CWD "/s/x", CWD "/.git", CWD "/sub/.GIT"};
    (void)unused;
    for (size_t i = 0; i < COUNT_OF(pinned); i++) {
        assert_false(MAY("file-write-unlink", pinned[i], "DIRECTORY"));
        assert_false(MAY("file-write-create", pinned[i], "SYMLINK"));
    }
    assert_true(MAY("file-write-unlink", CWD "/a/other", "DIRECTORY"));
    assert_true(MAY("file-write-create", CWD "/.git/objects", "DIRECTORY"));
    assert_true(MAY("file-write-create", CWD "/a/b/d", FILE_TYPE));
    assert_false(MAY_WRITE(CWD "/worktree/.git") || MAY_WRITE(CWD "/FENCE.JSON"));
}

static void a_denied_name_is_denied_in_spellings_that_fold_to_it(void **unused)
{
    GIVEN("{\"filesystem\": {\"allowWrite\": [\".\"]}}");
    static const char *const denied[] = {CWD "/fence.j\u017fonc", CWD "/.git/hoo\u212as/x",
                                         CWD "/a/.gitcon\ufb01g", CWD "/.ba\u017fh_PRO\ufb01le"};
    (void)unused;
    for (size_t i = 0; i < COUNT_OF(denied); i++)
        assert_false(MAY_WRITE(denied[i]));
    assert_true(MAY_WRITE(CWD "/fence.js\u00f6nc") && MAY_WRITE(CWD "/.gitc\u00f6nfig") &&
                MAY_WRITE(CWD "/\u65e5\u672c"));
}

static void a_grant_cannot_become_a_link(void **unused)
{
    GIVEN("{\"filesystem\": {\"allowWrite\": [\"~/cache\"]}}");
    (void)unused;
    assert_false(MAY("file-write-create", HOME "/cache", "SYMLINK"));
    assert_true(MAY("file-write-create", HOME "/cache", "DIRECTORY"));
    assert_true(MAY("file-write-create", HOME "/cache/x", "SYMLINK"));
}

static void a_hidden_name_stays_hidden_in_the_temporary_folder(void **unused)
{
    GIVEN("{\"filesystem\": {\"denyRead\": [\"**/.env\", \"/\"], \"denyWrite\": [\"**/*.pem\"]}}");
    (void)unused;
    assert_false(MAY_READ(SCRATCH "/moved/.env"));
    assert_true(MAY_WRITE(SCRATCH "/a.pem") && MAY_WRITE("/dev/null"));
    assert_true(MAY("network-outbound", SCRATCH "/socket"));
}

static void only_the_commands_own_terminals_are_open(void **unused)
{
    GIVEN("{\"allowPty\": true, \"filesystem\": {\"allowWrite\": [\"/\"]}, \"devices\": "
          "{\"allow\": [\"/dev/cu.x\"]}}");
    (void)unused;
    assert_true(MAY_READ("/dev/ttys001") && MAY_WRITE("/dev/fd/1") && MAY_WRITE("/dev/cu.x"));
    assert_false(MAY_READ("/dev/ttys002") || MAY_WRITE("/dev/ttys002") || MAY_READ("/dev/disk0"));
    assert_true(MAY("file-read-data", "/dev/ttys002", .value = "com.apple.sandbox.pty"));
    assert_true(MAY("pseudo-tty", NULL) && MAY("file-ioctl", "/dev/ttys001", .value = "1"));
    assert_false(MAY("file-ioctl", "/dev/ttys001", .value = "2147578994"));
}

static void an_empty_policy_reaches_the_proxy_and_nothing_else(void **unused)
{
    GIVEN("{}");
    (void)unused;
    assert_true(MAY_DIAL("localhost:50000") && MAY_READ("/private/etc/hosts"));
    assert_false(MAY_DIAL("localhost:5432") || MAY_DIAL("a.test:50000") || MAY_WRITE(CWD "/x"));
    assert_false(MAY("network-bind", .local = "localhost:3000") || MAY("pseudo-tty", NULL));
    assert_false(MAY("network-outbound", "/private/var/run/docker.sock"));
    assert_false(MAY("mach-lookup", .name = "com.apple.trustd.agent") ||
                 MAY("mach-lookup", .name = "com.apple.SecurityServer"));
    assert_false(MAY("sysctl-read", .name = "kern.procargs2.1"));
    assert_true(MAY("sysctl-read", .name = "hw.ncpu") &&
                MAY("sysctl-read", .name = "kern.sysv.semmns"));
}

static bool check_allows(const struct subject *given, enum verdict_kind kind, const char *subject)
{
    struct query_result result;
    struct error error;
    assert_true(query_run(given->ruleset, &(struct query){.kind = kind, .subject = subject},
                          &result, &error));
    bool allowed = verdict_allows(&result.verdict);
    query_result_free(&result);
    return allowed;
}

static void local_ports_follow_the_policy(void **unused)
{
    static const struct {
        const char *network;
        bool listed, other, listens;
    } cases[] = {
        {"\"allowLocalOutboundPorts\": [5432]", true, false, false},
        {"\"allowedDomains\": [\"localhost:5432\"]", true, false, false},
        {"\"allowLocalOutbound\": true, \"allowLocalOutboundPorts\": [5432]", true, false, false},
        {"\"allowLocalOutbound\": true", true, true, false},
        {"\"exposePorts\": [5432]", true, false, false},
        {"\"allowLocalBinding\": true", true, true, true},
        {"\"allowLocalBinding\": true, \"allowLocalOutbound\": false", false, false, true},
        {"\"allowLocalBinding\": true, \"deniedDomains\": [\"localhost:5432\"]", false, true, true},
        {"\"allowLocalBinding\": true, \"deniedAddresses\": [\"127.0.0.0/8\"]", false, false, true},
    };
    (void)unused;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char json[256];
        text_format(json, sizeof json, "{\"network\": {%s}}", cases[i].network);
        GIVEN(json);
        if (MAY_DIAL("localhost:5432") != cases[i].listed ||
            MAY_DIAL("localhost:22") != cases[i].other ||
            MAY("network-inbound", .local = "localhost:3000") != cases[i].listens ||
            check_allows(&given, KIND_URL, "localhost:5432") != cases[i].listed ||
            check_allows(&given, KIND_URL, "http://127.0.0.1:22/") != cases[i].other ||
            check_allows(&given, KIND_URL, "a.test:5432") || MAY_DIAL("a.test:5432") ||
            !MAY_DIAL("localhost:50000"))
            fail_msg("%s", json);
    }
}

static void an_exposed_port_may_be_bound(void **unused)
{
    struct subject given = translate(load("{}", CWD, false), "8080:3000");
    (void)unused;
    assert_true(MAY("network-bind", .local = "localhost:3000"));
    assert_false(MAY("network-bind", .local = "localhost:8080"));
    subject_free(&given);
}

static void any_host_gives_the_hosts_network_but_not_its_sockets(void **unused)
{
    GIVEN("{\"network\": {\"allowedDomains\": [\"*\"]}}");
    (void)unused;
    assert_true(MAY_DIAL("a.test:22") && MAY("network-outbound", "/private/var/run/mDNSResponder"));
    assert_false(MAY("network-outbound", "/private/var/run/docker.sock"));
}

static void all_sockets_leave_out_the_resolver_and_what_is_hidden(void **unused)
{
    GIVEN("{\"network\": {\"allowAllUnixSockets\": true}, \"filesystem\": {\"denyRead\": "
          "[\"~/.gnupg\"]}}");
    (void)unused;
    assert_true(MAY("network-outbound", "/private/var/run/docker.sock"));
    assert_false(MAY("network-outbound", "/private/var/run/mDNSResponder") ||
                 MAY("network-outbound", HOME "/.gnupg/agent") || MAY_DIAL("a.test:80"));
}

static void services_are_allowed_by_name_or_prefix(void **unused)
{
    GIVEN("{\"macos\": {\"mach\": {\"lookup\": [\"*\"], \"register\": [\"org.a.*\", \"org.b\"]}}}");
    (void)unused;
    assert_true(MAY("mach-lookup", .name = "org.any") && MAY("mach-lookup", .name = "picket.1"));
    assert_false(MAY("mach-lookup", .name = "picket.1" SEATBELT_CONTROL_SUFFIX));
    assert_true(MAY("mach-register", .name = "org.a.x") && MAY("mach-register", .name = "org.b"));
    assert_false(MAY("mach-register", .name = "org.b.x"));
}

static void xpc_services_are_denied_unless_listed(void **unused)
{
    GIVEN("{\"macos\": {\"mach\": {\"lookup\": [\"org.a.*\", \"org.b\"]}}}");
    (void)unused;
    assert_true(MAY("mach-lookup", .xpc = "org.a.x") && MAY("mach-lookup", .xpc = "org.b"));
    assert_false(MAY("mach-lookup", .xpc = "org.b.x") || MAY("mach-lookup", .xpc = "com.apple.x"));
}

static void one_switch_opens_the_keychain(void **unused)
{
    static const char login[] = HOME "/Library/Keychains/login.keychain-db";
    (void)unused;
    for (int on = 0; on <= 1; on++) {
        char json[128];
        text_format(
            json, sizeof json,
            "{\"macos\": {\"allowKeychain\": %s}, \"filesystem\": {\"defaultDenyRead\": true}}",
            on ? "true" : "false");
        GIVEN(json);
        assert_int_equal(MAY("mach-lookup", .name = "com.apple.SecurityServer"), on);
        assert_int_equal(MAY("mach-lookup", .name = "com.apple.trustd.agent"), on);
        assert_int_equal(MAY_READ("/Library/Keychains/System.keychain"), on);
        assert_int_equal(MAY_WRITE(login), on);
        assert_int_equal(check_allows(&given, KIND_WRITE, login), on);
        assert_false(MAY_WRITE("/Library/Keychains/System.keychain") ||
                     MAY_READ(HOME "/Library/Mail/x"));
    }
}

static void a_service_with_spaces_and_brackets_stays_text(void **unused)
{
    GIVEN(
        "{\"macos\": {\"mach\": {\"lookup\": [\"A b (c) [d]\", \"e\\\") (global-name \\\"f\"]}}}");
    (void)unused;
    assert_true(MAY("mach-lookup", .name = "A b (c) [d]"));
    assert_false(MAY("mach-lookup", .name = "A b (c) d") || MAY("mach-lookup", .name = "f"));
}

static void a_denied_program_is_denied_in_every_folder(void **unused)
{
    GIVEN("{\"command\": {\"deny\": [\"curl\", \"g++\", \"git push\"]}}");
    (void)unused;
    assert_false(MAY("process-exec", "/usr/bin/curl") || MAY("process-exec", "/opt/x/g++") ||
                 MAY("process-exec", "/sbin/mkfs.hfs") || MAY("process-exec", "/sbin/reboot"));
    assert_true(MAY("process-exec", "/usr/bin/git") &&
                MAY("process-exec", "/opt/curl/bin/curl-config"));
}

static void what_macos_cannot_enforce_is_refused_under_strict(void **unused)
{
    static const char *const cases[][2] = {
        {"{\"limits\": {\"memory\": \"1G\"}}", "limits.memory"},
        {"{\"limits\": {\"processes\": 10}}", "limits.processes"},
        {"{\"limits\": {\"tmpSize\": \"1G\"}}", "limits.tmpSize"},
        {"{\"network\": {\"mode\": \"transparent\"}}", "network.mode"},
        {"{\"allowNestedSandboxes\": true}", "allowNestedSandboxes"},
        {"{\"filesystem\": {\"enforcement\": \"mounts\"}}", NULL},
        {"{\"audit\": {\"level\": \"all\"}}", "audit.level"},
        {"{\"command\": {\"deny\": [\"git push\"]}}", "git push"},
        {"{\"command\": {\"runtimeExecPolicy\": \"argv\"}}", "runtimeExecPolicy"},
        {"{\"ssh\": {\"allowedHosts\": [\"a.test\"]}}", "ssh commands"},
        {"{\"filesystem\": {\"allowWrite\": [\".\"], \"denyWrite\": [\"**/.env\"]}}", "**/.env"},
        {"{\"filesystem\": {\"allowWrite\": [\".\"]}}", "folders that the run makes"},
        {"{\"limits\": {\"cpuSeconds\": 5}, \"command\": {\"deny\": [\"curl\"]}}", NULL},
    };
    (void)unused;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct ruleset *ruleset = load(cases[i][0], CWD, false);
        struct error error;
        bool passed = seatbelt_tell_gaps(ruleset, (const char *[]){"git", "init", NULL},
                                         &(struct sink){.strict = true}, &error);
        if (cases[i][1] ? passed || !strstr(error.text, cases[i][1]) : !passed)
            fail_msg("%s", cases[i][0]);
        ruleset_free(ruleset);
    }
}

static void note_record(void *context, const struct record *record)
{
    buffer_printf(context, "%u %s %s;", record->pid, record->subject, record->verdict.rule);
}

static void only_the_kernels_reports_for_this_run_become_records(void **unused)
{
    GIVEN("{\"filesystem\": {\"denyRead\": [\"~/a b\"]}}");
    AUTO_BUFFER struct buffer seen = {0};
    static const char *const lines[] = {
        "{\"processID\":0,\"eventMessage\":\"Sandbox: a (b)(12) deny(1) file-read-data " HOME
        "\\/a b\\nT\"}",
        "{\"processID\":0,\"eventMessage\":\"2 duplicate reports for Sandbox: x(3) deny(1) "
        "mach-lookup com.apple.SystemConfiguration.configd\\nT\"}",
        "{\"processID\":9,\"eventMessage\":\"Sandbox: x(9) deny(1) file-read-data /forged\\nT\"}",
        "{\"processID\":0,\"eventMessage\":\"Sandbox: x(9) deny(1) file-read-data /T\\nother\"}",
        "{\"processID\":0,\"eventMessage\":\"Sandbox: x(9) deny(1) mach-lookup "
        "com.apple.diagnosticd\\nT\"}",
        "{\"processID\":0,\"eventMessage\":\"Sandbox: x(9) deny(1) pseudo-tty\\nT\"}",
        "{\"processID\":0,\"eventMessage\":7}",
        "{\"proc",
    };
    (void)unused;
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        seatbelt_report_denial(lines[i], "T", given.ruleset->filesystem,
                               &(struct sink){note_record, .context = &seen});
    assert_string_equal(
        seen.data,
        "12 " HOME
        "/a b filesystem.denyRead;3 com.apple.SystemConfiguration.configd macos.mach.lookup;");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_the_policy_on_random_rules_and_paths),
        cmocka_unit_test(every_byte_of_a_folder_stays_in_its_string),
        cmocka_unit_test(a_long_folder_is_split_over_several_strings),
        cmocka_unit_test(folders_on_the_way_to_a_deny_are_pinned),
        cmocka_unit_test(a_denied_name_is_denied_in_spellings_that_fold_to_it),
        cmocka_unit_test(a_grant_cannot_become_a_link),
        cmocka_unit_test(a_hidden_name_stays_hidden_in_the_temporary_folder),
        cmocka_unit_test(only_the_commands_own_terminals_are_open),
        cmocka_unit_test(an_empty_policy_reaches_the_proxy_and_nothing_else),
        cmocka_unit_test(local_ports_follow_the_policy),
        cmocka_unit_test(an_exposed_port_may_be_bound),
        cmocka_unit_test(any_host_gives_the_hosts_network_but_not_its_sockets),
        cmocka_unit_test(all_sockets_leave_out_the_resolver_and_what_is_hidden),
        cmocka_unit_test(services_are_allowed_by_name_or_prefix),
        cmocka_unit_test(xpc_services_are_denied_unless_listed),
        cmocka_unit_test(one_switch_opens_the_keychain),
        cmocka_unit_test(a_service_with_spaces_and_brackets_stays_text),
        cmocka_unit_test(a_denied_program_is_denied_in_every_folder),
        cmocka_unit_test(what_macos_cannot_enforce_is_refused_under_strict),
        cmocka_unit_test(only_the_kernels_reports_for_this_run_become_records),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

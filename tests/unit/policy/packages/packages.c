/* Names, versions, URL shapes and metadata of each kind of registry. Nothing here is dialled. */
#include "tests/support/unit.h"

#include "base/text.h"
#include "policy/packages/osv.h"
#include "policy/packages/package_rules.h"
#include "tests/support/net_policy.h"

static struct package package_of(const char *text)
{
    struct package package;
    struct error error;
    if (!package_parse(&package, text, true, &error))
        fail_msg("%s", error.text);
    return package;
}

static void names_and_versions_are_normalized_as_each_registry_does(void **state)
{
    static const char *const rows[][3] = {
        {"NPM:@acme/Kit@v1.0.0+b", "npm:@acme/Kit@1.0.0+b", "pkg:npm/%40acme/Kit@1.0.0%2Bb"},
        {"pypi:My__Lib.x@01.0-Alpha_2.Rev3-DEV", "pypi:my-lib-x@1.0a2.post3.dev0",
         "pkg:pypi/my-lib-x@1.0a2.post3.dev0"},
        {"pypi:a@0!1.0-1+Cpu_x", "pypi:a@1.0.post1+cpu.x", "pkg:pypi/a@1.0.post1%2Bcpu.x"},
        {"cargo:serde_json@1.0.0", "cargo:serde_json@1.0.0", "pkg:cargo/serde_json@1.0.0"},
        {"go:a.test/Acme/x@1.2.3", "go:a.test/Acme/x@v1.2.3", "pkg:golang/a.test/Acme/x@v1.2.3"},
    };
    static const char *const malformed[] = {"left-pad",     "gem:a",   "npm:",   "npm:a@",
                                            "npm:a@^1.0.0", "npm:a@1", "npm:@a", "npm:a*b",
                                            "pypi:a==1",    "go:../a"};
    char text[PACKAGE_TEXT_SIZE];
    struct package package;
    struct error error;
    (void)state;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        AUTO_BUFFER struct buffer purl = {0};
        package = package_of(rows[i][0]);
        package_format(&package, text);
        package_add_purl(&package, &purl);
        assert_string_equal(text, rows[i][1]);
        assert_string_equal(purl.data, rows[i][2]);
    }
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        if (package_parse(&package, malformed[i], true, &error))
            fail_msg("%s was taken", malformed[i]);
    package = package_of("cargo:Serde_JSON");
    package_key(&package, text);
    assert_string_equal(text, "cargo:serde-json");
}

static void assert_ascending(const struct ecosystem *ecosystem, const char *const *versions)
{
    for (int i = 0; versions[i]; i++) {
        for (int j = 0; versions[j]; j++) {
            int order = ecosystem->compare(versions[i], versions[j]);
            if ((order < 0) != (i < j) || (order > 0) != (i > j))
                fail_msg("%s against %s gave %d", versions[i], versions[j], order);
        }
    }
}

static void versions_rank_by_semver_or_pep_440(void **state)
{
    (void)state;
    assert_ascending(&ecosystem_npm,
                     (const char *[]){"0.9.0", "1.0.0-2", "1.0.0-11", "1.0.0-a", "1.0.0-a.1",
                                      "1.0.0-a.b", "1.0.0beta", "1.0.0", "1.2.0", "1.10.0",
                                      "99999999999999999999.0.0", NULL});
    assert_ascending(&ecosystem_pypi,
                     (const char *[]){"1.0.dev1", "1.0a1.dev1", "1.0a1", "1.0a1.post1", "1.0b2",
                                      "1.0rc1", "1.0", "1.0.post1.dev1", "1.0.post1", "1.0.1",
                                      "1.10", "1!0.1", NULL});
    assert_int_equal(ecosystem_pypi.compare("1.0", "1.0.0+cpu"), 0);
    assert_int_equal(ecosystem_go.compare("v2.0.0+incompatible", "v2.0.0"), 0);
}

static void ages_and_dates_are_read_or_refused(void **state)
{
    static const char *const ages[] = {"3", "d", "1.5d", "-1d", "3M", "3dd", "99999w", ""};
    static const char *const dates[] = {"2024-02-29", "2024-13-01T00:00:00Z",
                                        "0001-01-01T00:00:00Z", "2024-02-29T00:00:00Zx",
                                        "1970-01-01T00:00:00Z"};
    struct error error;
    (void)state;
    assert_int_equal(package_age_of("3d"), 259200);
    assert_int_equal(package_age_of("2 Hours"), 7200);
    for (size_t i = 0; i < COUNT_OF(ages); i++)
        assert_false(package_age_valid(ages[i], &error));
    assert_int_equal(package_date_parse("2024-02-29T12:00:00.123456Z"), 1709208000);
    assert_int_equal(package_date_parse("2024-03-01T01:30:00+13:30"), 1709208000);
    for (size_t i = 0; i < COUNT_OF(dates); i++)
        assert_int_equal(package_date_parse(dates[i]), 0);
}

/* Describes a URL's shape, its package, and where a download's date is. */
static void describe_url(const struct package_rules *rules, const char *url, struct buffer *out)
{
    static const char *const shapes[] = {"unknown", "read", "audit", "metadata", "download"};
    char host[128], text[PACKAGE_TEXT_SIZE];
    struct registry_match match;
    text_format(host, sizeof host, "%.*s", (int)strcspn(url, "/"), url);
    struct endpoint target = endpoint_of(host);
    registry_classify(rules->registries, rules->registry_count, &target, strchr(url, '/'), &match);
    buffer_add_text(out, match.registry ? shapes[match.shape] : "other");
    if (match.shape < SHAPE_METADATA)
        return;
    package_format(&match.request.package, text);
    buffer_printf(out, " %s", text);
    if (match.shape == SHAPE_METADATA)
        return;
    AUTO_BUFFER struct buffer path = {0};
    registry_locate_dates(match.registry, &match.request.package, true, &target, &path);
    buffer_printf(out, " %s%s", target.host.text, path.data);
}

static void each_url_has_a_known_shape_or_none(void **state)
{
    static const char *const rows[][2] = {
        {"registry.yarnpkg.com/@a%2Fb", "metadata npm:@a/b"},
        {"registry.yarnpkg.com/@a/b/-/b-1.0.0-rc.1.tgz",
         "download npm:@a/b@1.0.0-rc.1 registry.yarnpkg.com/@a%2fb"},
        {"registry.yarnpkg.com/a/latest", "read"},
        {"registry.yarnpkg.com/-/npm/v1/security/audits/quick", "audit"},
        {"registry.yarnpkg.com/-/user/org.couchdb.user:a", "unknown"},
        {"registry.yarnpkg.com/a/-/a-1.0.0.tgz;x", "unknown"},
        {"registry.yarnpkg.com/a/a-1.0.0.tgz", "unknown"},
        {"registry.yarnpkg.com/a/-/../../b/-/a-1.0.0.tgz", "unknown"},
        {"registry.yarnpkg.com/a%2f-%2fa-1.0.0.tgz", "unknown"},
        {"all.test/npm/@a/b/-/@a/b-1.0.0.tgz", "download npm:@a/b@1.0.0 all.test/npm/@a%2fb"},
        {"all.test/npm/download/@a/b/1.0.0/0abc", "download npm:@a/b@1.0.0 all.test/npm/@a%2fb"},
        {"all.test/npmx/a", "unknown"},
        {"all.test/two/files/a-1.0.zip", "download pypi:a@1.0 all.test/two/simple/a/"},
        {"pypi.org/simple/A_b/", "metadata pypi:a-b"},
        {"pypi.org/pypi/a/1.0/json", "read"},
        {"pypi.org/legacy/", "unknown"},
        {"files.pythonhosted.org/packages/0/1/A_b-1.0%2Bx-py3-none-any.whl.metadata",
         "download pypi:a-b@1.0+x pypi.org/simple/a-b/"},
        {"files.pythonhosted.org/packages/py-3to2-1.0-1.tar.gz",
         "download pypi:py-3to2@1.0.post1 pypi.org/simple/py-3to2/"},
        {"files.pythonhosted.org/packages/a-1.0.egg", "unknown"},
        {"index.crates.io/config.json", "read"},
        {"index.crates.io/3/s/syn", "metadata cargo:syn"},
        {"index.crates.io/se/xx/serde", "unknown"},
        {"static.crates.io/crates/Ab-2/Ab-2-1.0.0-a-1.crate",
         "download cargo:Ab-2@1.0.0-a-1 index.crates.io/ab/-2/ab-2"},
        {"crates.io/api/v1/crates/a/1.0.0/download", "download cargo:a@1.0.0 index.crates.io/1/a"},
        {"crates.io/api/v1/crates/new", "unknown"},
        {"proxy.golang.org/a.test/!b/@v/list", "metadata go:a.test/B"},
        {"proxy.golang.org/a.test/%21b/@v/v1.0.0-!r.zip",
         "download go:a.test/B@v1.0.0-R proxy.golang.org/a.test/!b/@v/v1.0.0-!r.info"},
        {"proxy.golang.org/a.test/b/@v/main.info", "read"},
        {"proxy.golang.org/a.test/b/@v/main.zip", "unknown"},
        {"proxy.golang.org/sumdb/sum.golang.org/lookup/a.test/b@v1.0.0", "read"},
        {"proxy.golang.org/sumdb/a/@v/v1.0.0.zip", "unknown"},
        {"storage.googleapis.com/another-bucket/a", "other"},
        {"rubygems.org/gems/a-1.0.gem", "read"},
        {"rubygems.org/api/v1/api_key", "unknown"},
        {"repo1.maven.org/maven2/a/b.jar", "read"},
        {"api.nuget.org/v3-flatcontainer/a/index.json", "read"},
    };
    struct rule listed[] = {{"https://all.test/npm/=npm"},
                            {"all.test/one/simple=pypi"},
                            {"all.test/two/simple=pypi"},
                            {"registry.yarnpkg.com/a=go"}};
    struct policy_packages section = {.read_only.on = true, .registries = {listed, 4}};
    struct package_rules rules;
    struct error error;
    (void)state;
    assert_true(package_rules_build(&rules, &section, &error));
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        AUTO_BUFFER struct buffer found = {0};
        describe_url(&rules, rows[i][0], &found);
        if (!text_equal(found.data, rows[i][1]))
            fail_msg("%s is %s", rows[i][0], found.data);
    }
    package_rules_free(&rules);
}

static char *with_quotes(const char *text)
{
    char *copy = strdup(text);
    for (char *quote; (quote = strchr(copy, '\''));)
        *quote = '"';
    return copy;
}

/* Hides the releases that have a date. `expected` is the new document, or the problem. */
static void assert_rewritten(const struct ecosystem *ecosystem, const char *document,
                             const char *expected)
{
    AUTO_BUFFER struct buffer out = {0};
    AUTO_FREE char *text = with_quotes(document);
    AUTO_FREE char *wanted = with_quotes(expected);
    struct releases releases = {0};
    const char *problem = ecosystem->scan(text, strlen(text), &(struct package){0}, &releases);
    for (size_t i = 0; i < releases.count; i++)
        releases.items[i].hidden = releases.items[i].published != 0;
    if (!problem)
        ecosystem->rewrite(text, strlen(text), &releases, &out);
    assert_string_equal(problem ? problem : buffer_text(&out), wanted);
    releases_free(&releases);
}

#define DATE "'2026-01-01T00:00:00Z'"

static void hidden_versions_leave_a_valid_document(void **state)
{
    (void)state;
    assert_rewritten(
        &ecosystem_npm,
        "{'time':{'2.0.0':" DATE "},'versions':{'1.0.0':{'a':'\\\\'}, '1.1.0-a':1,"
        "'2.0.\\u0030':{},'3.0.0':2},'dist-tags':{'a':'2.0.0','latest':'2.0.0','b':'3.0.0'}}",
        "{'time':{'2.0.0':" DATE "},'versions':{'1.0.0':{'a':'\\\\'},'1.1.0-a':1,"
        "'3.0.0':2},'dist-tags':{'latest':'1.0.0','b':'3.0.0'}}");
    assert_rewritten(&ecosystem_npm, "{'versions':{},'versions':{}}", METADATA_MALFORMED);
    assert_rewritten(&ecosystem_npm, "{'versions':{'1.0.0':{},}}", METADATA_MALFORMED);
    assert_rewritten(&ecosystem_pypi,
                     "{'files':[{'filename':'a-1.zip','upload-time':" DATE
                     "},{'filename':'a-2.zip'}]}",
                     "{'files':[{'filename':'a-2.zip'}]}");
    assert_rewritten(&ecosystem_cargo,
                     "{'vers':'1.0.0'}\r\n{'yanked':false,'vers':'2.0.0','pubtime':" DATE "}",
                     "{'vers':'1.0.0'}\n{'vers':'2.0.0','pubtime':" DATE ",'yanked':true}\n");
}

static bool is_listed(const struct malware_list *list, const char *text)
{
    struct package package = package_of(text);
    char id[MALWARE_ID_SIZE];
    return malware_lines_match(malware_list_find(list, &package), &package, id);
}

static void the_malware_list_holds_exactly_what_its_records_cover(void **state)
{
    static const char *const listed[] = {"npm:a@1.0.0",       "npm:a@1.9.9", "npm:a@3.0.0",
                                         "npm:a@4.0.0",       "npm:a@7.0.0", "cargo:b-c",
                                         "go:a.test/b@v1.0.0"};
    static const char *const clean[] = {"npm:a",       "npm:a@1.0.0-a", "npm:a@2.0.0",
                                        "npm:a@4.0.1", "npm:aa@1.0.0",  "pypi:a@1.0.0",
                                        "cargo:b",     "npm:z@1.0.0"};
    AUTO_FREE char *records = with_quotes(
        "[{'id':'MAL-1','affected':[{'package':{'ecosystem':'npm','name':'a'},'versions':['7.0.0'],"
        "'ranges':[{'type':'GIT','events':[{'introduced':'0'}]},{'events':[{'last_affected':'4.0.0'"
        "},"
        "{'introduced':'3'},{'introduced':'1.0.0'},{'fixed':'2.0.0'}]}]}]},"
        "{'id':'RUSTSEC-1','affected':[{'package':{'ecosystem':'crates.io','name':'B_c'},"
        "'database_specific':{'categories':['malicious']},'ranges':[{'events':[{'introduced':'0'}]}"
        "]}]},"
        "{'id':'GHSA-1','database_specific':{'cwe_ids':['CWE-506']},'withdrawn':null,'affected':"
        "[{'package':{'ecosystem':'Go','name':'a.test/b'},'versions':['1.0.0']}]}]");
    AUTO_BUFFER struct buffer text = {0};
    struct osv_compiler compiler = {0};
    struct error error;
    (void)state;
    assert_true(osv_compiler_add(&compiler, records, strlen(records), &error));
    assert_true(osv_compiler_finish(&compiler, 1, &text, &error));
    osv_compiler_free(&compiler);
    const struct malware_list list = {text.data, text.size};
    for (size_t i = 0; i < COUNT_OF(listed); i++)
        if (!is_listed(&list, listed[i]))
            fail_msg("%s is not listed", listed[i]);
    for (size_t i = 0; i < COUNT_OF(clean); i++)
        if (is_listed(&list, clean[i]))
            fail_msg("%s is listed", clean[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_and_versions_are_normalized_as_each_registry_does),
        cmocka_unit_test(versions_rank_by_semver_or_pep_440),
        cmocka_unit_test(ages_and_dates_are_read_or_refused),
        cmocka_unit_test(each_url_has_a_known_shape_or_none),
        cmocka_unit_test(hidden_versions_leave_a_valid_document),
        cmocka_unit_test(the_malware_list_holds_exactly_what_its_records_cover),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

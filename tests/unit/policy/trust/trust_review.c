/* The trust review names every field that a project loosens. */
#include "policy/trust/trust_review.h"
#include "base/text.h"
#include "tests/support/unit.h"

static struct context context;

/* What other fields need before loosening them means anything, by section. */
static const char *const groundwork[][2] = {
    {"network.geoipDatabases", "[\"/geo.mmdb\"]"},
    {"network.upstreamProxy", "\"http://up.test:1\""},
    {"filesystem.defaultDenyRead", "true"},
    {"filesystem.allowRead", "[\"/srv\"]"},
    {"filesystem.allowWrite", "[\"/var/lib\"]"},
    {"command.deny", "[\"tool\"]"},
    {"ssh.deniedHosts", "[\"no.test\"]"},
};

static const char *sample_of(const struct field *field)
{
    static const char *const by_syntax[SYNTAX_COUNT] = {
        [SYNTAX_ANY] = "\"x\"",
        [SYNTAX_PATH] = "\"/srv/x\"",
        [SYNTAX_DOMAIN] = "\"localhost\"",
        [SYNTAX_ADDRESS] = "\"10.0.0.0/8\"",
        [SYNTAX_COUNTRY] = "\"DE\"",
        [SYNTAX_PROXY_URL] = "\"http://p.test:1\"",
        [SYNTAX_COMMAND] = "\"tool\"",
        [SYNTAX_SSH_HOST] = "\"a.test\"",
        [SYNTAX_EXPOSED_PORT] = "\"0.0.0.0:80\"",
        [SYNTAX_DEVICE] = "\"/dev/dri\"",
        [SYNTAX_MACH_SERVICE] = "\"com.example\"",
        [SYNTAX_VARIABLE_GLOB] = "\"X\"",
        [SYNTAX_GIT_KEY] = "\"core.hooksPath\"",
        [SYNTAX_REQUEST] = "\"GET localhost/**\"",
        [SYNTAX_PACKAGE] = "\"npm:x\"",
        [SYNTAX_REGISTRY] = "\"a.test\": \"npm\"",
        [SYNTAX_GIT_REPOSITORY] = "\"a.test/b\"",
        [SYNTAX_GIT_PUSH] = "\"a.test/b\": [\"refs/heads/c\"]",
        [SYNTAX_VARIABLE] = "\"X\": \"1\"",
    };
    if (field->type == FIELD_CLIENTS)
        return "{\"name\": \"a\"}";
    if (field->type == FIELD_SECRETS)
        return "\"X\": {\"hosts\": [\"a.test\"]}";
    if (field->syntax == SYNTAX_PATH && field->effect >= FS_ALLOW_WRITE)
        return "\"/mnt/x\"";
    return field->type == FIELD_NUMBERS ? "8" : by_syntax[field->syntax];
}

/* The field's value as JSON, at the strict or the loose end of its direction. */
static void add_value(const struct field *field, bool loose, struct buffer *out)
{
    enum field_direction direction = field->loosening.direction;
    const char *scale = field->loosening.scale;
    if (field_is_list(field) || field_has_members(field)) {
        bool filled = loose == (direction == LOOSER_IF_ADDED);
        buffer_printf(out,
                      field->type == FIELD_VARIABLES || field->type == FIELD_SECRETS ||
                              field->syntax == SYNTAX_GIT_PUSH
                          ? "{%s}"
                          : "[%s]",
                      filled ? sample_of(field) : "");
    } else if (direction == LOOSER_IF_ON || direction == LOOSER_IF_OFF) {
        buffer_add_text(out, loose == (direction == LOOSER_IF_ON) ? "true" : "false");
    } else if (direction == LOOSER_IF_LATER) {
        const char *word = loose ? strrchr(scale, '|') + 1 : scale;
        buffer_printf(out, "\"%.*s\"", (int)strcspn(word, "|"), word);
    } else if (field->syntax == SYNTAX_AGE) {
        buffer_add_text(out, loose ? "\"30h\"" : "\"2d\"");
    } else if (field->type == FIELD_TEXT) {
        buffer_add_text(out, loose ? sample_of(field) : "\"http://strict.test:1\"");
    } else {
        buffer_add_text(out, loose == (direction == LOOSER_IF_LOWERED) ? "2" : "30");
    }
}

/* A policy that has the field, and the groundwork of its section. */
static struct ruleset *load_with(const struct field *field, bool loose)
{
    AUTO_BUFFER struct buffer text = {0};
    struct error error;
    size_t depth = 0;
    buffer_add_char(&text, '{');
    for (const char *key = field->name; strchr(key, '.'); key = strchr(key, '.') + 1, depth++)
        buffer_printf(&text, "\"%.*s\": {", (int)strcspn(key, "."), key);
    for (size_t i = 0; i < COUNT_OF(groundwork); i++) {
        const struct field *other = field_find(groundwork[i][0]);
        if (other != field && field_section(other) == field_section(field))
            buffer_printf(&text, "\"%s\": %s,", field_key(other), groundwork[i][1]);
    }
    buffer_printf(&text, "\"%s\": ", field_key(field));
    add_value(field, loose, &text);
    for (size_t i = 0; i <= depth; i++)
        buffer_add_char(&text, '}');
    struct ruleset *ruleset = ruleset_load(
        &(struct policy_request){"fence.json", .draft = buffer_text(&text)}, &context, &error);
    if (!ruleset)
        fail_msg("%s: %s", buffer_text(&text), error.text);
    return ruleset;
}

static bool review_names(const struct field *field, const struct ruleset *project,
                         const struct ruleset *baseline)
{
    AUTO_TRUST_FINDINGS struct trust_findings findings = {0};
    struct error error;
    bool named = false;
    assert_true(trust_review_run(project, baseline->policy, &findings, &error));
    for (size_t i = 0; i < findings.notes.count; i++)
        named |= strstr(findings.notes.items[i].text, field->name) != NULL;
    return named;
}

static void loosening_any_field_is_named_and_tightening_it_is_not(void **state)
{
    (void)state;
    struct error error;
    size_t walked = 0;
    assert_true(context_init(&context, getenv("SCRATCH"), NULL, &error));
    FIELD_EACH (field) {
        enum field_direction direction = field->loosening.direction;
        assert_true(direction >= LOOSER_BY_MEMBERS);
        assert_int_equal(direction == LOOSER_BY_MEMBERS, field->type == FIELD_SECTION);
        if (field->type == FIELD_SECTION || field->traits & (TRAIT_NESTED | TRAIT_FLAG_ONLY))
            continue;
        assert_non_null(field->loosening.gain);
        struct ruleset *strict = load_with(field, false), *loose = load_with(field, true);
        if (!review_names(field, loose, strict))
            fail_msg("loosening %s is not named", field->name);
        if (review_names(field, strict, strict))
            fail_msg("keeping %s is named", field->name);
        if (direction != LOOSER_IF_CHANGED && !field_has_members(field) &&
            review_names(field, strict, loose))
            fail_msg("tightening %s is named", field->name);
        ruleset_free(strict);
        ruleset_free(loose);
        walked++;
    }
    assert_true(walked > 60);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loosening_any_field_is_named_and_tightening_it_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

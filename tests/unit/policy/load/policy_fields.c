#include "base/text.h"
#include "policy/load/field_parse.h"
#include "policy/load/managed.h"
#include "policy/load/merge.h"
#include "policy/load/rule_list.h"
#include "tests/support/unit.h"
#include <string.h>

/* field_next relies on this order, and the manual on the help. */
static void every_field_is_reached_through_its_section(void **state)
{
    (void)state;
    for (size_t i = 0; i < policy_field_count; i++) {
        const struct field *field = &policy_fields[i];
        char name[64];
        int length = (int)(field_key(field) - field->name);
        assert_true(text_format(name, sizeof name, "%.*s", length ? length - 1 : 0, field->name));
        assert_ptr_equal(field_in_section(field_find(name), field_key(field)),
                         field->traits & TRAIT_FLAG_ONLY ? NULL : field);
        assert_true(text_ends(field->help, "."));
    }
}

static void no_two_fields_share_a_member(void **state)
{
    (void)state;
    const struct field *end = policy_fields + policy_field_count;
    for (const struct field *a = policy_fields; a < end; a++)
        for (const struct field *b = a + 1; b < end; b++)
            if (!field_has_members(a) && !field_has_members(b) && a->offset == b->offset &&
                !((a->traits ^ b->traits) & TRAIT_NESTED))
                fail_msg("%s and %s", a->name, b->name);
}

static void sizes_are_in_powers_of_1024(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        uint64_t bytes;
    } good[] = {{"7", 7},
                {"7B", 7},
                {"2k", 2048},
                {"512 MB", 512 << 20},
                {"1.25GiB", 1280 << 20},
                {"1T", (uint64_t)1 << 40}};
    static const char *const bad[] = {"M", "1.5", "-1M", "1e3", "1X", "1MM", "1,5G", "1048577T"};
    const struct field *field = field_find("limits.memory");
    struct error error;
    uint64_t bytes;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(field_accept_number(field, good[i].text, &bytes, &error));
        assert_int_equal(bytes, good[i].bytes);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(field_accept_number(field, bad[i], &bytes, &error));
}

static void merge_text(struct policy *policy, const char *text, bool managed)
{
    AUTO_JSONC struct jsonc document = {0};
    struct error error;
    struct merge merge = {policy, &document, {.file = "f", .managed = managed}, &error};
    if (!jsonc_parse(&document, "f", text, strlen(text), &error) || !merge_document(&merge))
        fail_msg("%s", error.text);
}

static void a_flag_does_not_lift_the_managed_policy(void **state)
{
    (void)state;
    static const struct policy_grant grants[] = {
        {"network.allowLocalOutbound", "true", "--allow-local"},
        {"network.defaultAction", "ask", "--ask"},
        {"audit.file", "/dev/null", "--audit"},
    };
    struct policy managed = {0}, policy = {0};
    struct error error;
    merge_text(&managed,
               "{\"network\": {\"allowLocalOutbound\": false, \"defaultAction\": \"deny\"},"
               "\"audit\": {\"file\": \"/log\"}}",
               true);
    for (size_t i = 0; i < COUNT_OF(grants); i++)
        assert_true(merge_grant(&policy, &grants[i], &error));
    assert_true(policy.network.allow_local_outbound.on);
    assert_true(managed_impose(&policy, &managed));
    assert_false(policy.network.allow_local_outbound.on);
    assert_string_equal(policy.network.default_action.text, "deny");
    assert_string_equal(policy.audit.file.text, "/log");
    assert_int_equal(policy.warnings.count, COUNT_OF(grants));
    arena_free(&policy.arena);
    arena_free(&managed.arena);
}

static void a_repeated_deny_stays_managed(void **state)
{
    (void)state;
    struct policy managed = {0}, policy = {0};
    merge_text(&managed, "{\"filesystem\": {\"denyRead\": [\"b\"]}}", true);
    merge_text(&policy, "{\"filesystem\": {\"denyRead\": [\"a\", \"b\"]}}", false);
    assert_true(managed_impose(&policy, &managed) && rule_lists_unique(&policy));
    const struct rule_list *list = &policy.filesystem.deny_read;
    assert_int_equal(list->count, 2);
    assert_string_equal(list->items[0].text, "b");
    assert_true(list->items[0].origin.managed && !list->items[1].origin.managed);
    arena_free(&policy.arena);
    arena_free(&managed.arena);
}

static void warnings_have_a_limit(void **state)
{
    (void)state;
    AUTO_BUFFER struct buffer text = {0};
    struct policy policy = {0};
    for (int i = 0; i < 1000; i++)
        buffer_printf(&text, "%c\"key%d\": 0", i ? ',' : '{', i);
    buffer_add_char(&text, '}');
    merge_text(&policy, text.data, false);
    assert_int_equal(policy.warnings.count, RULE_MAX_NOTES + 1);
    assert_string_equal(policy.warnings.items[RULE_MAX_NOTES].text, "f:1: and more from here on");
    arena_free(&policy.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_field_is_reached_through_its_section),
        cmocka_unit_test(no_two_fields_share_a_member),
        cmocka_unit_test(sizes_are_in_powers_of_1024),
        cmocka_unit_test(a_flag_does_not_lift_the_managed_policy),
        cmocka_unit_test(a_repeated_deny_stays_managed),
        cmocka_unit_test(warnings_have_a_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

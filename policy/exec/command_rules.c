#include "policy/exec/command_compiled.h"

#include "base/path.h"
#include "base/text.h"

static const char *const defaults[] = {
    "shutdown",
    "reboot",
    "halt",
    "poweroff",
    "init 0",
    "init 6",
    "systemctl poweroff",
    "systemctl reboot",
    "systemctl halt",
    "insmod",
    "rmmod",
    "modprobe",
    "kexec",
    "mkfs",
    "mkfs.*",
    "fdisk",
    "parted",
    DEFAULT_DD,
    "docker run -v /:/",
    "docker run --privileged",
    "chroot",
    "unshare",
    "nsenter",
};

const char *command_rules_default(const struct opt_bool *wanted, size_t index)
{
    return (wanted->on || !wanted->set) && index < COUNT_OF(defaults) ? defaults[index] : NULL;
}

static bool add_defaults(struct command_rules *rules)
{
    const struct opt_bool *wanted = &rules->section.use_defaults;
    struct rule rule = {.origin.managed = wanted->origin.managed};
    for (size_t i = 0; (rule.text = command_rules_default(wanted, i)); i++) {
        if (!pattern_list_add(&rules->deny, &rules->arena, DEFAULTS_FIELD, &rule))
            return false;
        /* The root may be mounted anywhere in the container. */
        struct pattern_stage *stage = rules->deny.items[rules->deny.count - 1].stages;
        if (text_ends(rule.text, ":/"))
            stage->words[stage->count - 1].kind = WORD_PREFIX;
    }
    return true;
}

static bool compile_patterns(struct command_rules *rules)
{
    return pattern_list_add_all(&rules->deny, &rules->arena, "command.deny",
                                &rules->section.deny) &&
           add_defaults(rules) &&
           pattern_list_add_all(&rules->allow, &rules->arena, "command.allow",
                                &rules->section.allow);
}

struct command_rules *command_rules_build(const struct policy_command *section, struct error *error)
{
    struct command_rules *rules = calloc(1, sizeof *rules);
    if (rules)
        rules->section = *section;
    if (rules && compile_patterns(rules))
        return rules;
    command_rules_free(rules);
    error_set(error, "out of memory");
    return NULL;
}

void command_rules_spare_git_push(struct command_rules *rules)
{
    rules->spares_git_push = true;
}

void command_rules_free(struct command_rules *rules)
{
    if (rules)
        arena_free(&rules->arena);
    free(rules);
}

void command_rules_encode(const struct command_rules *rules, struct buffer *out)
{
    const struct opt_bool *use_defaults = &rules->section.use_defaults;
    rule_list_encode(&rules->section.deny, out);
    rule_list_encode(&rules->section.allow, out);
    buffer_add_u8(out, use_defaults->on || !use_defaults->set);
    buffer_add_u8(out, use_defaults->origin.managed);
    buffer_add_u8(out, rules->spares_git_push);
}

static bool decode_section(struct command_rules *rules, struct cursor *in)
{
    struct policy_command *section = &rules->section;
    if (!rule_list_decode(&section->deny, &rules->arena, in) ||
        !rule_list_decode(&section->allow, &rules->arena, in))
        return false;
    section->use_defaults.set = true;
    section->use_defaults.on = cursor_u8(in);
    section->use_defaults.origin.managed = cursor_u8(in);
    rules->spares_git_push = cursor_u8(in);
    return !in->failed && compile_patterns(rules);
}

struct command_rules *command_rules_decode(struct cursor *in, struct error *error)
{
    struct command_rules *rules = calloc(1, sizeof *rules);
    if (rules && decode_section(rules, in))
        return rules;
    command_rules_free(rules);
    error_set(error, "can't read the command rules");
    return NULL;
}

enum command_reach command_rules_reach(const struct command_rules *rules)
{
    const char *choice = rules->section.runtime_exec_policy.text;
    if (text_equal(choice, "path"))
        return REACH_START;
    return text_equal(choice, "argv") ? REACH_DESCENDANTS_OR_FAIL : REACH_DESCENDANTS;
}

bool command_rules_deny_any(const struct command_rules *rules)
{
    return rules->deny.count > 0;
}

static bool is_excepted(const struct command_rules *rules, const struct command_pattern *deny)
{
    const struct pattern_stage *denied = deny->stages;
    for (size_t i = 0; !deny->rule.origin.managed && i < rules->allow.count; i++) {
        const struct command_pattern *allow = &rules->allow.items[i];
        if (allow->stage_count != 1)
            continue;
        struct pattern_stage program = {allow->stages->words, 1};
        struct shell_word words[] = {{denied->words->text}, {program.words->text}};
        if (stage_match(&program, &(struct command_view){words[0].text, words, 1}, MATCH_ALLOW) ||
            stage_match(denied, &(struct command_view){words[1].text, words + 1, 1}, MATCH_DENY))
            return true;
    }
    return false;
}

static bool denies_program(const struct command_rules *rules, const struct command_pattern *deny)
{
    return deny->stage_count == 1 && deny->stages->count == 1 && !deny->everything &&
           !is_excepted(rules, deny);
}

static bool is_default(const struct command_pattern *pattern)
{
    return text_equal(pattern->field, DEFAULTS_FIELD);
}

void command_rules_denied_programs(const struct command_rules *rules, bool with_defaults,
                                   struct strvec *out)
{
    for (size_t i = 0; i < rules->deny.count; i++) {
        const struct command_pattern *deny = &rules->deny.items[i];
        if ((is_default(deny) && !with_defaults) || !denies_program(rules, deny))
            continue;
        strvec_add(out, deny->stages->words->text);
        if (deny->stages->program[0] == '/')
            strvec_add(out, deny->stages->program);
    }
}

bool command_rules_accept_shared(const struct command_rules *rules, const char *name)
{
    const struct rule_list *accepted = &rules->section.accept_shared_binary;
    for (size_t i = 0; i < accepted->count; i++)
        if (text_equal(path_base(accepted->items[i].text), name))
            return true;
    return false;
}

const struct rule *command_rules_beyond_programs(const struct command_rules *rules)
{
    for (size_t i = 0; i < rules->deny.count; i++) {
        const struct command_pattern *deny = &rules->deny.items[i];
        if (!is_default(deny) && deny->stage_count == 1 && !denies_program(rules, deny))
            return &deny->rule;
    }
    return NULL;
}

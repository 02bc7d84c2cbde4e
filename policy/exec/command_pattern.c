#include "policy/exec/command_pattern.h"

#include "base/path.h"
#include "base/text.h"
#include <string.h>

#define BLANKS " \t\r\n"

/* Copies one word without its quotes, and returns what follows it. An unpaired quote is kept. */
static const char *unquote(const char *at, char *out, bool *has_syntax)
{
    while (*at && !strchr(BLANKS "|", *at)) {
        const char *closer = *at == '\'' || *at == '"' ? strchr(at + 1, *at) : NULL;
        if (closer) {
            size_t length = (size_t)(closer - at - 1);
            memcpy(out, at + 1, length);
            out += length;
            at = closer + 1;
            continue;
        }
        *has_syntax |= strchr(";&<>()", *at) != NULL;
        at += at[0] == '\\' && at[1];
        *out++ = *at++;
    }
    *out = '\0';
    return at;
}

/* A star after a slash is literal. Otherwise a deny of `rm -rf` on everything in the root would
 * refuse every absolute path. */
static struct pattern_word classify_word(const char *text, bool is_program)
{
    struct pattern_word word = {WORD_EXACT, is_program ? path_base(text) : text};
    word.length = strlen(word.text);
    if (text_equal(word.text, "*") && word.text == text) {
        word.kind = WORD_ANY;
    } else if (word.length > 1 && text_ends(text, "*") && !text_ends(text, "/*") &&
               !text_ends(text, "**")) {
        word.kind = WORD_PREFIX;
        word.length--;
    } else if (!is_program && text_ends(text, "=")) {
        word.kind = WORD_LATER;
    }
    return word;
}

static bool add_word(struct command_pattern *pattern, struct arena *arena, const char *text,
                     bool new_stage)
{
    if (new_stage) {
        pattern->stages =
            arena_grow(arena, pattern->stages, pattern->stage_count, sizeof *pattern->stages);
        if (!pattern->stages)
            return false;
        pattern->stages[pattern->stage_count++] = (struct pattern_stage){.program = text};
    }
    struct pattern_stage *stage = &pattern->stages[pattern->stage_count - 1];
    stage->words = arena_grow(arena, stage->words, stage->count, sizeof *stage->words);
    if (stage->words)
        stage->words[stage->count++] = classify_word(text, new_stage);
    return stage->words != NULL;
}

static void drop_final_stars(struct command_pattern *pattern)
{
    for (size_t i = 0; i < pattern->stage_count; i++) {
        struct pattern_stage *stage = &pattern->stages[i];
        while (stage->count > 1 && stage->words[stage->count - 1].kind == WORD_ANY)
            stage->count--;
    }
    pattern->everything = pattern->stage_count == 1 && pattern->stages[0].count == 1 &&
                          pattern->stages[0].words[0].kind == WORD_ANY;
}

static bool compile_pattern(struct command_pattern *pattern, struct arena *arena)
{
    const char *at = pattern->rule.text;
    char *out = arena_alloc(arena, strlen(at) + 1, 1);
    bool has_syntax = false, new_stage = true;
    while (out && *(at += strspn(at, BLANKS))) {
        if (*at == '|') {
            has_syntax |= new_stage;
            new_stage = true;
            at++;
            continue;
        }
        at = unquote(at, out, &has_syntax);
        if (!add_word(pattern, arena, out, new_stage))
            return false;
        out += strlen(out) + 1;
        new_stage = false;
    }
    if (has_syntax || new_stage)
        pattern->stage_count = 0;
    drop_final_stars(pattern);
    return out != NULL;
}

bool pattern_list_add(struct pattern_list *list, struct arena *arena, const char *field,
                      const struct rule *rule)
{
    struct command_pattern pattern = {.rule = *rule, .field = field};
    if (!compile_pattern(&pattern, arena))
        return false;
    struct command_pattern *items = arena_grow(arena, list->items, list->count, sizeof *items);
    if (!items)
        return false;
    items[list->count++] = pattern;
    list->items = items;
    return true;
}

bool pattern_list_add_all(struct pattern_list *list, struct arena *arena, const char *field,
                          const struct rule_list *rules)
{
    for (size_t i = 0; i < rules->count; i++)
        if (!pattern_list_add(list, arena, field, &rules->items[i]))
            return false;
    return true;
}

void rule_list_encode(const struct rule_list *rules, struct buffer *out)
{
    buffer_add_u32(out, (uint32_t)rules->count);
    for (size_t i = 0; i < rules->count; i++) {
        const struct rule *rule = &rules->items[i];
        buffer_add_string(out, rule->text);
        buffer_add_string(out, rule->origin.file);
        buffer_add_u32(out, rule->origin.line);
        buffer_add_u8(out, rule->origin.managed);
    }
}

bool rule_list_decode(struct rule_list *rules, struct arena *arena, struct cursor *in)
{
    size_t count = cursor_u32(in);
    *rules = (struct rule_list){0};
    if (count > in->left || !(rules->items = arena_alloc(arena, count + 1, sizeof *rules->items)))
        return false;
    for (; rules->count < count; rules->count++) {
        struct rule *rule = &rules->items[rules->count];
        rule->text = cursor_string(in);
        rule->origin.file = cursor_string(in);
        rule->origin.line = cursor_u32(in);
        rule->origin.managed = cursor_u8(in);
        if (!rule->text)
            return false;
    }
    return !in->failed;
}

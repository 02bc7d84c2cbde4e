/* Prints the nanoseconds per verdict among 100,000 rules and among 100, for each kind of target.
 * A verdict is timed as the proxy gets one: from the target's text. Targets are spread over all the
 * rules, so the large set gains nothing from a few hot entries. */
#include "base/text.h"
#include "policy/net/net_rules.h"
#include <stdio.h>
#include <string.h>
#include <time.h>

#define QUESTIONS 200000
#define ROUNDS 9

enum kind {
    EXACT,
    BELOW,
    DENIED,
    RANGE,
    UNLISTED,
    KINDS
};

struct bench_subject {
    unsigned rule_count;
    struct policy policy;
    struct net_rules *rules;
    char targets[QUESTIONS][48];
    double times[ROUNDS];
};

static void check(bool holds, const char *what)
{
    if (holds)
        return;
    (void)fprintf(stderr, "verdicts: %s\n", what);
    exit(1);
}

static void write_host(char *out, size_t size, enum kind kind, unsigned number, bool as_rule)
{
    const char *start = kind != BELOW ? "www" : as_rule ? "*" : "a.cdn";
    if (kind == RANGE)
        text_format(out, size, "10.%u.%u.%s", 100 + number % 150, number / 150,
                    as_rule ? "0/24" : "7:443");
    else
        text_format(out, size, "%s.site%d-%06u.test%s", start, kind, number, as_rule ? "" : ":443");
}

static void build(struct bench_subject *subject)
{
    struct policy_network *network = &subject->policy.network;
    struct rule_list *const lists[] = {&network->allowed_domains, &network->allowed_domains,
                                       &network->denied_domains, &network->allowed_addresses};
    struct arena *arena = &subject->policy.arena;
    struct error error;
    for (unsigned i = 0; i < subject->rule_count; i++) {
        char text[48];
        struct rule_list *list = lists[i % UNLISTED];
        write_host(text, sizeof text, i % UNLISTED, i / UNLISTED, true);
        list->items = arena_grow(arena, list->items, list->count, sizeof *list->items);
        const struct rule rule = {.text = arena_text(arena, text)};
        check(list->items && rule.text, "out of memory");
        list->items[list->count++] = rule;
    }
    subject->rules = net_rules_build(&subject->policy, NET_FOR_SANDBOX, &error);
    check(subject->rules != NULL, error.text);
}

static void choose_targets(struct bench_subject *subject, enum kind kind)
{
    unsigned seed = 1;
    for (size_t i = 0; i < QUESTIONS; i++)
        write_host(subject->targets[i], sizeof subject->targets[i], kind,
                   (unsigned)rand_r(&seed) % (subject->rule_count / UNLISTED), false);
}

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double time_round(const struct bench_subject *subject, enum kind kind)
{
    double start = now_ns();
    for (size_t i = 0; i < QUESTIONS; i++) {
        struct endpoint target;
        struct error error;
        const char *text = subject->targets[i];
        check(endpoint_parse(&target, text, strlen(text), 0, &error), error.text);
        struct verdict verdict = net_check(subject->rules, &target);
        check(verdict_allows(&verdict) == (kind != DENIED && kind != UNLISTED) &&
                  (verdict.pattern != NULL) == (kind != UNLISTED),
              "a verdict is wrong");
    }
    return (now_ns() - start) / QUESTIONS;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *times)
{
    qsort(times, ROUNDS, sizeof *times, compare_times);
    return times[ROUNDS / 2];
}

int main(void)
{
    static const char *const names[] = {"exact name", "wildcard", "denied name", "address range",
                                        "unlisted name"};
    static struct bench_subject many, few;
    many.rule_count = 100000;
    few.rule_count = 100;
    build(&many);
    build(&few);
    for (enum kind kind = 0; kind < KINDS; kind++) {
        choose_targets(&many, kind);
        choose_targets(&few, kind);
        for (size_t round = 0; round < ROUNDS; round++) {
            many.times[round] = time_round(&many, kind);
            few.times[round] = time_round(&few, kind);
        }
        printf("%.1f %.1f %s\n", median(many.times), median(few.times), names[kind]);
    }
    return 0;
}

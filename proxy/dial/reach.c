#include "proxy/dial/reach.h"

#include "base/fd.h"
#include "base/text.h"
#include <errno.h>
#include <string.h>

void reach_init(struct reach *reach, struct reach_context *context, const struct net_rules *rules,
                const struct endpoint *target, struct event *wake)
{
    reach->context = context;
    reach->rules = rules;
    reach->target = target;
    reach->waiter.event = wake;
    reach->race.wake = wake;
    reach->race.laggards = &context->laggards;
    reach->race.port = target->port;
    reach->status = DIAL_NO_SUCH_HOST;
    reach->fd = -1;
}

void reach_end(struct reach *reach)
{
    resolver_cancel(&reach->waiter);
    race_end(&reach->race);
    fd_close(&reach->fd);
}

static bool judge(struct reach *reach, struct address_facts *facts)
{
    if (!reach->rules)
        return true;
    if (!facts_gather(&reach->context->facts, facts)) {
        reach->status = DIAL_FAILED;
        text_format(reach->detail, sizeof reach->detail, "can't list this host's addresses: %s",
                    strerror(errno));
        return false;
    }
    struct verdict verdict = net_check_address(reach->rules, reach->target, facts);
    if (verdict_allows(&verdict))
        return true;
    if (reach->status != DIAL_DENIED) {
        reach->status = DIAL_DENIED;
        reach->verdict = verdict;
        reach->facts = *facts;
        text_copy(reach->detail, sizeof reach->detail, verdict.reason);
    }
    return false;
}

bool reach_permitted(struct reach *reach)
{
    if (!reach->target->host.is_address)
        return true;
    reach->facts = (struct address_facts){reach->target->host.address, ADDRESS_LITERAL};
    return judge(reach, &reach->facts);
}

static void admit_new_addresses(struct reach *reach)
{
    const struct answer *answer = &reach->waiter.answer;
    while (reach->judged < answer->count) {
        struct address_facts facts = {answer->addresses[reach->judged++], answer->source};
        if (!judge(reach, &facts))
            continue;
        reach->passed[reach->passed_count++] = facts;
        race_add(&reach->race, &facts.address);
    }
}

/* False if no name is left to ask for. */
static bool ask_next(struct reach *reach)
{
    struct resolver *resolver = reach->context->resolver;
    const struct host *name = &reach->target->host;
    struct endpoint candidate = {.port = reach->target->port};
    if (reach->candidates == 0 && resolver_local(resolver, name, &reach->waiter.answer)) {
        reach->candidates++;
        return true;
    }
    while (resolver_candidate(resolver, name, reach->candidates++, &candidate.host)) {
        if (reach->rules && net_denies(reach->rules, &candidate))
            continue;
        resolver_ask(resolver, &candidate.host, &reach->waiter);
        return true;
    }
    return false;
}

static void note_address(struct reach *reach, const struct attempt *attempt)
{
    for (size_t i = 0; i < reach->passed_count; i++)
        if (address_equal(&reach->passed[i].address, &attempt->address))
            reach->facts = reach->passed[i];
}

static enum dial_status status_of(int error)
{
    switch (error) {
    case ECONNREFUSED:
    case ECONNRESET:
        return DIAL_REFUSED;
    case ETIMEDOUT:
        return DIAL_TIMED_OUT;
    case ENETUNREACH:
    case EHOSTUNREACH:
    case EAFNOSUPPORT:
    case EADDRNOTAVAIL:
        return DIAL_UNREACHABLE;
    default:
        return DIAL_FAILED;
    }
}

static void fail_to_connect(struct reach *reach, const struct attempt *attempt, int error)
{
    char address[ADDRESS_TEXT_SIZE];
    address_format(&attempt->address, address);
    note_address(reach, attempt);
    reach->status = status_of(error);
    text_format(reach->detail, sizeof reach->detail, "can't connect to %s port %u: %s", address,
                reach->target->port, strerror(error));
}

static void fail_to_resolve(struct reach *reach, enum dial_status status, const char *why)
{
    reach->status = status;
    text_format(reach->detail, sizeof reach->detail, "can't look up %s: %s",
                reach->target->host.text, why);
}

static void explain_failure(struct reach *reach)
{
    const struct answer *answer = &reach->waiter.answer;
    const struct race *race = &reach->race;
    if (answer->count == 0)
        fail_to_resolve(reach, answer->failure ? DIAL_UNREACHABLE : DIAL_NO_SUCH_HOST,
                        answer->failure ? answer->failure : "there is no such host");
    /* With no route to the addresses that passed, it is the denial that stands in the way. */
    else if (race->decisive &&
             !(reach->status == DIAL_DENIED && status_of(race->error) == DIAL_UNREACHABLE))
        fail_to_connect(reach, race->decisive, race->error);
}

bool reach_step(struct reach *reach)
{
    const struct answer *answer = &reach->waiter.answer;
    while (reach->candidates == 0 || (answer->complete && answer->count == 0 && !answer->failure)) {
        if (!ask_next(reach)) {
            explain_failure(reach);
            return true;
        }
    }
    admit_new_addresses(reach);
    enum race_state state = race_step(&reach->race, &reach->fd);
    if (state == RACE_RUNNING || (state == RACE_EXHAUSTED && !answer->complete))
        return false;
    if (state == RACE_WON) {
        reach->status = DIAL_CONNECTED;
        note_address(reach, reach->race.decisive);
    } else {
        explain_failure(reach);
    }
    return true;
}

void reach_expire(struct reach *reach)
{
    for (size_t i = 0; i < reach->race.count; i++) {
        if (reach->race.attempts[i].state == ATTEMPT_RUNNING) {
            fail_to_connect(reach, &reach->race.attempts[i], ETIMEDOUT);
            return;
        }
    }
    if (reach->judged > 0)
        explain_failure(reach);
    else
        fail_to_resolve(reach, DIAL_TIMED_OUT, "no DNS server answered in time");
}

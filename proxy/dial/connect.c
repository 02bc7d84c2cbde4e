#include "proxy/dial/connect.h"

#include "base/fd.h"
#include "base/text.h"
#include <errno.h>
#include <string.h>

void connect_init(struct connector *connector, struct connect_context *context,
                  const struct net_rules *rules, const struct endpoint *target, struct event *wake)
{
    connector->context = context;
    connector->rules = rules;
    connector->target = target;
    connector->waiter.event = wake;
    connector->eyeballs.wake = wake;
    connector->eyeballs.slow_addresses = &context->slow_addresses;
    connector->eyeballs.port = target->port;
    connector->status = DIAL_NO_SUCH_HOST;
    connector->fd = -1;
}

void connect_end(struct connector *connector)
{
    resolver_cancel(&connector->waiter);
    happy_eyeballs_end(&connector->eyeballs);
    fd_close(&connector->fd);
}

static bool check_address(struct connector *connector, struct address_facts *facts)
{
    if (!connector->rules)
        return true;
    if (!facts_gather(&connector->context->facts, facts)) {
        connector->status = DIAL_FAILED;
        text_format(connector->detail, sizeof connector->detail,
                    "can't list this host's addresses: %s", strerror(errno));
        return false;
    }
    struct verdict verdict = net_check_address(connector->rules, connector->target, facts);
    if (verdict_allows(&verdict))
        return true;
    if (connector->status != DIAL_DENIED) {
        connector->status = DIAL_DENIED;
        connector->verdict = verdict;
        connector->facts = *facts;
        text_copy(connector->detail, sizeof connector->detail, verdict.reason);
    }
    return false;
}

bool connect_permitted(struct connector *connector)
{
    if (!connector->target->host.is_address)
        return true;
    connector->facts = (struct address_facts){connector->target->host.address, ADDRESS_LITERAL};
    return check_address(connector, &connector->facts);
}

static void check_new_addresses(struct connector *connector)
{
    const struct resolved *answer = &connector->waiter.answer;
    while (connector->checked_count < answer->count) {
        struct address_facts facts = {answer->addresses[connector->checked_count++],
                                      answer->source};
        if (!check_address(connector, &facts))
            continue;
        connector->allowed[connector->allowed_count++] = facts;
        happy_eyeballs_add(&connector->eyeballs, &facts.address);
    }
}

/* Looks up the next name of the search list that no rule denies. Returns false if none is left. */
static bool resolve_next_candidate(struct connector *connector)
{
    struct resolver *resolver = connector->context->resolver;
    const struct host *name = &connector->target->host;
    struct endpoint candidate = {.port = connector->target->port};
    if (connector->candidates == 0 && resolver_local(resolver, name, &connector->waiter.answer)) {
        connector->candidates++;
        return true;
    }
    while (resolver_candidate(resolver, name, connector->candidates++, &candidate.host)) {
        if (connector->rules && net_denies(connector->rules, &candidate))
            continue;
        resolver_ask(resolver, &candidate.host, &connector->waiter);
        return true;
    }
    return false;
}

static void note_address(struct connector *connector, const struct connect_attempt *attempt)
{
    for (size_t i = 0; i < connector->allowed_count; i++)
        if (address_equal(&connector->allowed[i].address, &attempt->address))
            connector->facts = connector->allowed[i];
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

static void fail_to_connect(struct connector *connector, const struct connect_attempt *attempt,
                            int error)
{
    char address[ADDRESS_TEXT_SIZE];
    address_format(&attempt->address, address);
    note_address(connector, attempt);
    connector->status = status_of(error);
    text_format(connector->detail, sizeof connector->detail, "can't connect to %s port %u: %s",
                address, connector->target->port, strerror(error));
}

static void fail_to_resolve(struct connector *connector, enum dial_status status, const char *why)
{
    connector->status = status;
    text_format(connector->detail, sizeof connector->detail, "can't look up %s: %s",
                connector->target->host.text, why);
}

static void explain_failure(struct connector *connector)
{
    const struct resolved *answer = &connector->waiter.answer;
    const struct happy_eyeballs *eyeballs = &connector->eyeballs;
    if (answer->count == 0)
        fail_to_resolve(connector, answer->failure ? DIAL_UNREACHABLE : DIAL_NO_SUCH_HOST,
                        answer->failure ? answer->failure : "there is no such host");
    /* If some addresses were denied and the allowed ones have no route, report the denial. */
    else if (eyeballs->decisive &&
             !(connector->status == DIAL_DENIED && status_of(eyeballs->error) == DIAL_UNREACHABLE))
        fail_to_connect(connector, eyeballs->decisive, eyeballs->error);
}

bool connect_step(struct connector *connector)
{
    const struct resolved *answer = &connector->waiter.answer;
    while (connector->candidates == 0 ||
           (answer->complete && answer->count == 0 && !answer->failure)) {
        if (!resolve_next_candidate(connector)) {
            explain_failure(connector);
            return true;
        }
    }
    check_new_addresses(connector);
    enum happy_eyeballs_state state = happy_eyeballs_step(&connector->eyeballs, &connector->fd);
    if (state == HAPPY_EYEBALLS_RUNNING || (state == HAPPY_EYEBALLS_EXHAUSTED && !answer->complete))
        return false;
    if (state == HAPPY_EYEBALLS_WON) {
        connector->status = DIAL_CONNECTED;
        note_address(connector, connector->eyeballs.decisive);
    } else {
        explain_failure(connector);
    }
    return true;
}

void connect_expire(struct connector *connector)
{
    for (size_t i = 0; i < connector->eyeballs.count; i++) {
        if (connector->eyeballs.attempts[i].state == ATTEMPT_RUNNING) {
            fail_to_connect(connector, &connector->eyeballs.attempts[i], ETIMEDOUT);
            return;
        }
    }
    if (connector->checked_count > 0)
        explain_failure(connector);
    else
        fail_to_resolve(connector, DIAL_TIMED_OUT, "no DNS server answered in time");
}

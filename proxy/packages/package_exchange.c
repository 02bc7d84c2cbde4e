#include "proxy/packages/package_exchange.h"

#include "base/text.h"

void package_exchange_notify(const struct package_exchange *state, const char *result,
                             const struct package *package, struct record details)
{
    char subject[PACKAGE_TEXT_SIZE];
    package_format(package, subject);
    details.notice = NOTICE_PACKAGE;
    details.subject = subject;
    details.action = result;
    details.client = state->exchange->rules.client;
    details.host = state->exchange->request.target.host.text;
    sink_record(state->exchange->sink, &details);
}

enum filter_step package_exchange_deny(struct package_exchange *state, struct verdict verdict,
                                       const struct package *package)
{
    char subject[PACKAGE_TEXT_SIZE], phrase[PACKAGE_TEXT_SIZE + sizeof state->reason + 32];
    package_format(package, subject);
    text_format(phrase, sizeof phrase, "picket refused %s: %s", subject, verdict.reason);
    package_exchange_notify(state, PACKAGE_REFUSED, package,
                            (struct record){.verdict = verdict, .published = state->published});
    return exchange_deny(state->exchange, &verdict, subject, phrase);
}

struct verdict package_exchange_unusable(struct package_exchange *state, const char *problem)
{
    const struct package_rules *rules = state->judged.rules;
    struct verdict verdict = verdict_of_rule(VERDICT_DENY, KIND_URL, rules->field, &rules->rule,
                                             rules->minimum_age ? GRANT_PACKAGE : GRANT_NONE);
    text_format(state->reason, sizeof state->reason, "its metadata can't be used: %s", problem);
    verdict.reason = state->reason;
    return verdict;
}

/* The inspector must find the same things whether a client's bytes come at once or in pieces. */
#include "proxy/wire/inspect.h"
#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct inspect_outcome {
    unsigned hellos;
    enum finding_kind last;
    char name[HOST_TEXT_SIZE];
};

static struct inspect_outcome inspect(const uint8_t *data, size_t size, size_t step)
{
    struct inspector inspector = {.tls = true, .retry.result = MATCH_YES};
    struct inspect_outcome outcome = {0};
    size_t cleared = 0, arrived = 0;
    while (outcome.last != FOUND_BAD_HELLO) {
        struct finding finding;
        arrived += size - arrived < step ? size - arrived : step;
        inspect_client(&inspector, data + cleared, arrived - cleared, arrived == size, &finding);
        assert(finding.cleared <= arrived - cleared);
        cleared += finding.cleared;
        outcome.last = finding.kind == FOUND_NOTHING ? outcome.last : finding.kind;
        outcome.hellos += finding.kind == FOUND_HELLO;
        if (finding.kind == FOUND_HELLO)
            memcpy(outcome.name, finding.hello.name.text, sizeof outcome.name);
        if (arrived == size && !finding.cleared)
            break;
    }
    return outcome;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct inspect_outcome whole = inspect(data, size, size),
                           pieces = inspect(data, size, 1 + size % 7);
    assert(whole.hellos == pieces.hellos && whole.last == pieces.last);
    assert(strcmp(whole.name, pieces.name) == 0);
    return 0;
}

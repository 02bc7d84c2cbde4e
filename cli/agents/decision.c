#include "cli/agents/decision.h"

void decision_free(struct decision *decision)
{
    buffer_free(&decision->reason);
    buffer_free(&decision->input);
}

void decision_raise(struct decision *decision, enum decision_kind kind, const char *format, ...)
{
    if (kind <= decision->kind)
        return;
    decision->kind = kind;
    buffer_truncate(&decision->reason, 0);
    va_list list;
    va_start(list, format);
    buffer_vprintf(&decision->reason, format, list);
    va_end(list);
}

/* What the service says of the policies that it has loaded. */
#pragma once

#include "proxy/service/config.h"

/* What the policies ask for and a proxy can't do. */
void warn_of_unenforced(const struct policy *top, const struct client_policy *entries,
                        const struct sink *sink);
/* Clients whose rules can never apply. */
void warn_of_hidden_clients(const struct service_config *config, const struct sink *sink);

/* proxy.intercept: the operator's CA, with which the service terminates TLS for its clients. */
#pragma once

#include "proxy/service/config.h"

/* Fills in the configuration's `issuer` and `roots`, once its clients have been read. It fails if a
 * client's rules need termination and there is no CA. */
bool intercept_load(struct service_config *config, const struct context *context,
                    struct error *error) MUST_USE;

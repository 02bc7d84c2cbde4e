/* One TLS connection, as a transport. OpenSSL reads and writes through a BIO over the buffers of
 * the current call, so one system call of the stream's serves many records. */
#include "proxy/tls/tls_library.h"

#include <limits.h>
#include <string.h>

enum {
    RECORD_SIZE = 16384,
    /* How much the peer may make us send, after the handshake, in alerts and the like. Replies
     * ignore backpressure, so they need a limit of their own. */
    REPLY_LIMIT = 64 << 10,
};

static const char hung_up[] = "the peer closed the connection";

struct tls_transport {
    struct transport transport;
    struct tls_context *context;
    SSL *ssl;
    size_t replied;

    /* Set for the length of a call. */
    struct cursor in;
    struct buffer *out;
    bool starved; /* OpenSSL wanted more than `in` held */
};

/* A BIO's callbacks get only the BIO, and need OpenSSL's table to find anything in it. So the
 * connection that is being served is noted here, for the length of a call. */
static _Thread_local struct tls_transport *current;

static int bio_read(BIO *bio, char *bytes, int size)
{
    const struct openssl *api = &current->context->api;
    size_t taken = current->in.left < (size_t)size ? current->in.left : (size_t)size;
    api->BIO_clear_flags(bio, BIO_FLAGS_RWS | BIO_FLAGS_SHOULD_RETRY);
    if (!taken) {
        current->starved = true;
        api->BIO_set_flags(bio, BIO_FLAGS_READ | BIO_FLAGS_SHOULD_RETRY);
        return -1;
    }
    memcpy(bytes, cursor_bytes(&current->in, taken), taken);
    return (int)taken;
}

static int bio_write(BIO *bio, const char *bytes, int size)
{
    (void)bio;
    buffer_add(current->out, bytes, (size_t)size);
    return current->out->failed ? -1 : size;
}

static long bio_control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

bool tls_make_bio_method(struct tls_context *context)
{
    const struct openssl *api = &context->api;
    BIO_METHOD *method = context->bio_method = api->BIO_meth_new(BIO_TYPE_SOURCE_SINK, "stream");
    return method && api->BIO_meth_set_read(method, bio_read) &&
           api->BIO_meth_set_write(method, bio_write) &&
           api->BIO_meth_set_ctrl(method, bio_control);
}

static struct tls_transport *begin_call(struct transport *transport, struct cursor in,
                                        struct buffer *out)
{
    struct tls_transport *tls = current = (struct tls_transport *)transport;
    tls->in = in;
    tls->out = out;
    tls->starved = false;
    return tls;
}

static void end_input(struct tls_transport *tls, const char *failure)
{
    tls->transport.ended = true;
    tls->transport.failure = failure;
}

static void shake_hands(struct tls_transport *tls)
{
    const struct openssl *api = &tls->context->api;
    if (api->SSL_do_handshake(tls->ssl) == 1) {
        tls->transport.established = true;
        api->ERR_clear_error();
    } else if (!tls->starved) {
        long verified = api->SSL_get_verify_result(tls->ssl);
        const char *failure = tls_failure(api, "unknown cause");
        end_input(tls,
                  verified == X509_V_OK ? failure : api->X509_verify_cert_error_string(verified));
    }
}

static void read_record(struct tls_transport *tls, struct buffer *plain)
{
    const struct openssl *api = &tls->context->api;
    if (!buffer_reserve(plain, RECORD_SIZE)) {
        end_input(tls, "out of memory");
        return;
    }
    int size = api->SSL_read(tls->ssl, plain->data + plain->size, RECORD_SIZE);
    plain->size += size > 0 ? (size_t)size : 0;
    plain->data[plain->size] = '\0';
    if (size > 0 || tls->starved)
        return;
    bool clean = api->SSL_get_error(tls->ssl, size) == SSL_ERROR_ZERO_RETURN;
    end_input(tls, clean ? NULL : tls_failure(api, "a TLS record is invalid"));
}

/* Many peers close without sending close_notify, so only a close inside a record is a failure. */
static void tls_decode(struct transport *transport, struct cursor wire, bool last,
                       struct buffer *plain, struct buffer *reply)
{
    struct tls_transport *tls = begin_call(transport, wire, reply);
    if (!transport->established && !transport->ended)
        shake_hands(tls);
    size_t before = reply->size;
    while (transport->established && !transport->ended && tls->in.left)
        read_record(tls, plain);
    tls->replied += reply->size - before;
    if (transport->ended)
        return;
    if (tls->replied > REPLY_LIMIT)
        end_input(tls, "the peer provoked too many TLS alerts");
    else if (last && (!transport->established || tls->context->api.SSL_has_pending(tls->ssl)))
        end_input(tls, hung_up);
    else if (last)
        end_input(tls, NULL);
}

static bool tls_encode(struct transport *transport, struct cursor plain, struct buffer *wire)
{
    struct tls_transport *tls = begin_call(transport, (struct cursor){0}, wire);
    const struct openssl *api = &tls->context->api;
    if (!transport->established || plain.left > INT_MAX)
        return false;
    if (api->SSL_write(tls->ssl, plain.at, (int)plain.left) == (int)plain.left)
        return true;
    api->ERR_clear_error();
    return false;
}

static void tls_finish(struct transport *transport, struct buffer *wire)
{
    struct tls_transport *tls = begin_call(transport, (struct cursor){0}, wire);
    if (transport->established && !transport->failure &&
        tls->context->api.SSL_shutdown(tls->ssl) < 0)
        tls->context->api.ERR_clear_error();
}

static void tls_free(struct transport *transport)
{
    struct tls_transport *tls = (struct tls_transport *)transport;
    tls->context->api.SSL_free(tls->ssl);
    tls_context_release(tls->context);
    free(tls);
}

static struct tls_transport *tls_new(struct tls_context *context)
{
    static const struct transport_ops ops = {tls_decode, tls_encode, tls_finish, tls_free};
    const struct openssl *api = &context->api;
    struct tls_transport *tls = malloc(sizeof *tls);
    if (!tls)
        return NULL;
    atomic_fetch_add(&context->references, 1);
    *tls = (struct tls_transport){{&ops}, context, api->SSL_new(context->shared)};
    BIO *bio = tls->ssl ? api->BIO_new(context->bio_method) : NULL;
    if (!bio) {
        api->ERR_clear_error();
        tls_free(&tls->transport);
        return NULL;
    }
    api->SSL_set_bio(tls->ssl, bio, bio);
    return tls;
}

static struct transport *keep_if(struct tls_transport *tls, bool usable)
{
    if (usable)
        return &tls->transport;
    tls->context->api.ERR_clear_error();
    tls_free(&tls->transport);
    return NULL;
}

struct transport *tls_accept_as(struct tls_context *context, X509 *certificate, EVP_PKEY *key)
{
    const struct openssl *api = &context->api;
    struct tls_transport *tls = tls_new(context);
    if (!tls)
        return NULL;
    api->SSL_set_accept_state(tls->ssl);
    return keep_if(tls, !certificate || (api->SSL_use_certificate(tls->ssl, certificate) == 1 &&
                                         api->SSL_use_PrivateKey(tls->ssl, key) == 1));
}

struct transport *tls_accept(struct tls_context *context)
{
    return tls_accept_as(context, NULL, NULL);
}

static bool expect_server(const struct tls_transport *tls, const struct host *server)
{
    const struct openssl *api = &tls->context->api;
    X509_VERIFY_PARAM *check = api->SSL_get0_param(tls->ssl);
    if (server->is_address)
        return api->X509_VERIFY_PARAM_set1_ip_asc(check, server->text) == 1;
    struct host name = *server; /* SSL_ctrl takes no const */
    return api->X509_VERIFY_PARAM_set1_host(check, name.text, 0) == 1 &&
           api->SSL_ctrl(tls->ssl, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
                         name.text) == 1;
}

struct transport *tls_connect(struct tls_context *context, const struct host *server,
                              const char *protocols)
{
    const struct openssl *api = &context->api;
    tls_parse_roots(context);
    struct tls_transport *tls = tls_new(context);
    if (!tls)
        return NULL;
    api->SSL_set_connect_state(tls->ssl);
    bool offered = !protocols || api->SSL_set_alpn_protos(tls->ssl, (const uint8_t *)protocols,
                                                          (unsigned)strlen(protocols)) == 0;
    return keep_if(tls, offered && expect_server(tls, server));
}

bool tls_describe_peer(const struct transport *transport, struct buffer *subject,
                       struct strvec *names)
{
    const struct tls_transport *tls = (const struct tls_transport *)transport;
    X509 *peer = tls->context->api.SSL_get0_peer_certificate(tls->ssl);
    return !peer || tls_describe_certificate(&tls->context->api, peer, subject, names);
}

bool tls_chose_http2(const struct transport *transport)
{
    const struct tls_transport *tls = (const struct tls_transport *)transport;
    const uint8_t *name;
    unsigned size;
    tls->context->api.SSL_get0_alpn_selected(tls->ssl, &name, &size);
    return size == strlen("h2") && memcmp(name, "h2", size) == 0;
}

bool tls_peer_unverified(const struct transport *transport)
{
    const struct tls_transport *tls = (const struct tls_transport *)transport;
    return tls->context->api.SSL_get_verify_result(tls->ssl) != X509_V_OK;
}

bool tls_peer_hung_up(const struct transport *transport)
{
    return transport->failure == hung_up;
}

bool tls_sent_certificate(const struct transport *transport)
{
    const struct tls_transport *tls = (const struct tls_transport *)transport;
    OSSL_HANDSHAKE_STATE state = tls->context->api.SSL_get_state(tls->ssl);
    return state != TLS_ST_BEFORE && state != TLS_ST_SR_CLNT_HELLO;
}

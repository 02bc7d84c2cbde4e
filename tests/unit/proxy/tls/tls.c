/* Two streams with TLS, joined to each other. */
#include "tests/support/unit.h"

#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include "proxy/io/sockets.h"
#include "proxy/io/stream.h"
#include "proxy/service/password.h"
#include "proxy/tls/tls.h"
#include "tests/support/net_policy.h"
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

struct tls_fixture {
    struct stream_pool pool;
    struct stream client, server;
    struct buffer identity;
};

/* Writes NAME.pem: a self-signed certificate for NAME.test, and its key. */
static void make_identity(const char *name)
{
    char text[100];
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = X509_new();
    X509_NAME *subject = X509_NAME_new();
    X509_set_version(certificate, X509_VERSION_3);
    X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_UTF8, (const uint8_t *)name, -1, -1, 0);
    X509_set_subject_name(certificate, subject);
    X509_set_issuer_name(certificate, subject);
    X509_NAME_free(subject);
    X509_gmtime_adj(X509_getm_notBefore(certificate), -60);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
    X509_set_pubkey(certificate, key);
    text_format(text, sizeof text, "DNS:%s.test,URI:spiffe://test/%s", name, name);
    X509_EXTENSION *names = X509V3_EXT_conf_nid(NULL, NULL, NID_subject_alt_name, text);
    X509_add_ext(certificate, names, -1);
    assert_true(X509_sign(certificate, key, EVP_sha256()) > 0);
    text_format(text, sizeof text, "%s.pem", name);
    FILE *file = fopen(text, "w");
    assert_true(file && PEM_write_X509(file, certificate) &&
                PEM_write_PrivateKey(file, key, NULL, NULL, 0, NULL, NULL));
    assert_int_equal(fclose(file), 0);
    X509_EXTENSION_free(names);
    X509_free(certificate);
    EVP_PKEY_free(key);
}

static void on_event(evutil_socket_t fd, short what, void *stream)
{
    (void)fd;
    stream_ready(stream, what);
}

static int set_up(void **state)
{
    struct tls_fixture *world = *state = calloc(1, sizeof *world);
    assert_non_null(world);
    world->pool.base = event_base_new();
    world->pool.on_event = on_event;
    make_identity("server");
    make_identity("client");
    make_identity("stranger");
    return setenv("SSL_CERT_FILE", "server.pem", 1);
}

static int tear_down(void **state)
{
    struct tls_fixture *world = *state;
    stream_close(&world->client);
    stream_close(&world->server);
    stream_pool_close(&world->pool);
    event_base_free(world->pool.base);
    buffer_free(&world->identity);
    free(world);
    return 0;
}

static void turn(struct tls_fixture *world)
{
    assert_true(stream_watch(&world->client) && stream_watch(&world->server));
    assert_true(event_base_loop(world->pool.base, EVLOOP_ONCE | EVLOOP_NONBLOCK) >= 0);
}

/* Opens the server's stream, and returns the client's end of its connection. */
static int open_wire(struct tls_fixture *world)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    AUTO_FD int listener = socket(AF_INET, SOCK_STREAM, 0);
    int near = socket(AF_INET, SOCK_STREAM, 0);
    assert_true(bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, 1) == 0);
    socket_tune_listener(listener,
                         false); /* so that it delays acknowledgements, as the proxy's do */
    assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &size), 0);
    assert_int_equal(connect(near, (struct sockaddr *)&address, size), 0);
    int far = accept(listener, NULL, NULL);
    assert_true(fd_nonblocking(near) && fd_nonblocking(far));
    stream_close(&world->client);
    stream_close(&world->server);
    stream_open(&world->server, &world->pool, far, &world->server);
    return near;
}

/* The context is released at once, as after a reload. */
static void start_server(struct tls_fixture *world, struct tls_server_files files)
{
    struct error error;
    struct tls_context *context = tls_server_context(&files, &error);
    assert_true(context && stream_push(&world->server, tls_accept(context)));
    tls_context_release(context);
}

static bool is_shaking_hands(struct stream *stream)
{
    stream_fill(stream, 1);
    return !stream_transport(stream)->established && !stream->ended;
}

static void shake_hands(struct tls_fixture *world, const char *identity, const char *name,
                        const char *roots)
{
    struct error error;
    struct host host = host_of(name);
    struct tls_context *context =
        roots ? tls_client_context_with(roots, &error) : tls_client_context(&error);
    start_server(world, (struct tls_server_files){identity, identity});
    assert_true(stream_push(&world->client, tls_connect(context, &host, NULL)));
    tls_context_release(context);
    for (bool busy = true; busy; turn(world)) {
        busy = is_shaking_hands(&world->client);
        busy |= is_shaking_hands(&world->server);
    }
}

/* Returns why the client failed, or "". */
static const char *join(struct tls_fixture *world, const char *identity, const char *name,
                        const char *roots)
{
    int wire = open_wire(world);
    stream_open(&world->client, &world->pool, wire, &world->client);
    shake_hands(world, identity, name, roots);
    const char *failure = stream_transport(&world->client)->failure;
    return failure ? failure : "";
}

static void expect_all(struct tls_fixture *world, struct stream *stream, const char *text)
{
    for (; !stream->ended; turn(world))
        stream_fill(stream, 1000);
    assert_int_equal(stream_input(stream).left, strlen(text));
    assert_string_equal((const char *)stream_input(stream).at, text);
}

static void a_client_verifies_the_name_and_the_authority(void **state)
{
    struct tls_fixture *world = *state;
    assert_non_null(strstr(join(world, "server.pem", "other.test", NULL), "mismatch"));
    assert_non_null(strstr(join(world, "server.pem", "127.0.0.1", NULL), "mismatch"));
    assert_non_null(strstr(join(world, "stranger.pem", "stranger.test", NULL), "self-signed"));
    assert_true(tls_peer_unverified(stream_transport(&world->client)));
    assert_string_equal(join(world, "server.pem", "server.test", NULL), "");
}

static void given_roots_replace_the_systems_and_a_damaged_one_costs_no_other(void **state)
{
    struct tls_fixture *world = *state;
    AUTO_BUFFER struct buffer roots = {0};
    AUTO_BUFFER struct buffer root = {0};
    struct error error;
    assert_true(file_read("stranger.pem", 1 << 16, &root, &error));
    buffer_printf(&roots, "-----BEGIN CERTIFICATE-----\nAAAA\n\xef\xbb\xbf%s", root.data);
    assert_string_equal(join(world, "stranger.pem", "stranger.test", roots.data), "");
    assert_non_null(strstr(join(world, "server.pem", "server.test", roots.data), "self-signed"));
}

static void nothing_is_written_before_the_peer_is_verified(void **state)
{
    struct tls_fixture *world = *state;
    join(world, "stranger.pem", "stranger.test", NULL);
    stream_write(&world->client, "secret", 6);
    assert_true(world->client.write_failed);
    expect_all(world, &world->server, "");
}

static void a_reply_arrives_after_a_half_close_with_one_layer_or_two(void **state)
{
    struct tls_fixture *world = *state;
    for (int layers = 1; layers <= STREAM_DEPTH; layers++) {
        join(world, "server.pem", "server.test", NULL);
        if (layers == 2)
            shake_hands(world, "server.pem", "server.test", NULL);
        stream_write(&world->client, "ask", 3);
        stream_shut(&world->client);
        expect_all(world, &world->server, "ask");
        stream_write(&world->server, "reply", 5);
        assert_false(world->server.reset);
        stream_shut(&world->server);
        expect_all(world, &world->client, "reply");
        assert_false(world->client.reset);
    }
}

static void a_reset_or_a_cut_record_is_never_a_clean_end(void **state)
{
    struct tls_fixture *world = *state;
    struct stream *const ends[] = {&world->client, &world->server};
    for (size_t i = 0; i < 2; i++) {
        join(world, "server.pem", "server.test", NULL);
        stream_abort(ends[i]);
        expect_all(world, ends[1 - i], "");
        assert_true(ends[1 - i]->reset);
        join(world, "server.pem", "server.test", NULL);
        assert_int_equal(send(ends[i]->fd, "\x17\3\3\0\x20zz", 7, 0), 7);
        assert_int_equal(shutdown(ends[i]->fd, SHUT_WR), 0);
        expect_all(world, ends[1 - i], "");
        assert_true(ends[1 - i]->reset);
    }
}

static void a_stalled_reader_holds_the_writer_back_and_loses_nothing(void **state)
{
    struct tls_fixture *world = *state;
    static uint8_t pattern[251 * 1200];
    const size_t piece = (size_t)251 * 199;
    size_t sent = 0, received = 0;
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = (uint8_t)(i % 251);
    join(world, "server.pem", "server.test", NULL);
    for (; !stream_blocked(&world->client); sent += piece) {
        stream_write(&world->client, pattern, piece);
        assert_true(sent < (size_t)256 << 20);
    }
    for (; received < sent; turn(world)) {
        struct cursor in = stream_borrow(&world->server);
        assert_true(!world->server.ended && memcmp(in.at, pattern + received % 251, in.left) == 0);
        received += in.left;
        stream_give_back(&world->server, (struct cursor){0});
    }
}

/* What the server learns of an OpenSSL client, or "refused". */
static const char *visit(struct tls_fixture *world, const char *identity)
{
    AUTO_FD int wire = open_wire(world);
    AUTO_STRVEC struct strvec names = {0};
    start_server(world, (struct tls_server_files){"server.pem", "server.pem", "client.pem"});
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    if (identity)
        assert_true(SSL_CTX_use_certificate_chain_file(context, identity) &&
                    SSL_CTX_use_PrivateKey_file(context, identity, SSL_FILETYPE_PEM));
    SSL *ssl = SSL_new(context);
    SSL_set_fd(ssl, wire);
    for (; is_shaking_hands(&world->server); turn(world))
        SSL_connect(ssl);
    SSL_free(ssl);
    SSL_CTX_free(context);
#ifdef __linux__
    /* The client leaves Nagle's algorithm on, so it could send no request before this. */
    struct tcp_info info;
    assert_int_equal(getsockopt(wire, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}), 0);
    assert_int_equal(info.tcpi_unacked, 0);
#endif
    const struct transport *tls = stream_transport(&world->server);
    if (!tls->established)
        return "refused";
    buffer_truncate(&world->identity, 0);
    assert_true(tls_describe_peer(tls, &world->identity, &names));
    for (size_t i = 0; i < names.count; i++)
        buffer_printf(&world->identity, " %s", names.items[i]);
    return buffer_text(&world->identity);
}

static void a_server_names_only_a_verified_client_and_acknowledges_it_at_once(void **state)
{
    struct tls_fixture *world = *state;
    assert_string_equal(visit(world, "client.pem"),
                        "CN=client client client.test spiffe://test/client");
    assert_string_equal(visit(world, "stranger.pem"), "refused");
    assert_string_equal(visit(world, NULL), "");
}

static void an_unusable_file_is_named(void **state)
{
    (void)state;
    static const struct tls_server_files cases[] = {
        {"stranger.crt", "server.pem"},
        {"server.pem", "stranger.pem"},
        {"server.pem", "server.pem", "stranger.crt"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        assert_null(tls_server_context(&cases[i], &error));
        assert_true(text_starts(error.text, "can't use stranger."));
    }
}

static void a_password_matches_its_own_hash_alone(void **state)
{
    (void)state;
    /* From Python's hashlib.pbkdf2_hmac. */
    static const char known[] = "pbkdf2-sha256:1000:30313233343536373839616263646566:"
                                "32aa7cc00b2b3ac8d5108ca64c3d24013c53a537f87fed1932040f0e5ba493fc";
    char hash[PASSWORD_HASH_SIZE];
    struct error error;
    assert_true(password_load(&error) && password_verify(known, "open sesame"));
    assert_false(password_verify(known, "open sesame ") || password_verify("", ""));
    assert_true(password_hash("other", hash, &error) && password_hash_valid(hash, &error));
    assert_true(password_verify(hash, "other"));
    for (size_t length = strlen(hash); length-- > 0;) {
        hash[length] = '\0';
        assert_false(password_hash_valid(hash, &error));
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const char *scratch = getenv("SCRATCH");
    if (!scratch || chdir(scratch) != 0 || signal(SIGPIPE, SIG_IGN) == SIG_ERR) {
        print_error("Run this with tests/run unit/tls.\n");
        return 1;
    }
    const struct CMUnitTest tests[] = {
        TEST(a_client_verifies_the_name_and_the_authority),
        TEST(given_roots_replace_the_systems_and_a_damaged_one_costs_no_other),
        TEST(nothing_is_written_before_the_peer_is_verified),
        TEST(a_reply_arrives_after_a_half_close_with_one_layer_or_two),
        TEST(a_reset_or_a_cut_record_is_never_a_clean_end),
        TEST(a_stalled_reader_holds_the_writer_back_and_loses_nothing),
        TEST(a_server_names_only_a_verified_client_and_acknowledges_it_at_once),
        TEST(an_unusable_file_is_named),
        TEST(a_password_matches_its_own_hash_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

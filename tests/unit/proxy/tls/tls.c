/* A client pump and a server pump, joined to each other. */
#include "tests/support/unit.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/text.h"
#include "proxy/service/password.h"
#include "proxy/tls/tcp_pair.h"
#include "proxy/tls/tls.h"
#include "tests/support/net_policy.h"
#include <errno.h>
#include <event2/event.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

struct tls_end {
    bool done;
    int fd;
    char failure[200], identity[200];
};

struct tls_fixture {
    struct event_base *base;
    struct tls_pumps *pumps;
    int listener;
    struct tls_end client, server;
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

static int set_up(void **state)
{
    struct tls_fixture *world = *state = calloc(1, sizeof *world);
    assert_non_null(world);
    world->base = event_base_new();
    world->pumps = tls_pumps_new(world->base);
    world->listener = world->client.fd = world->server.fd = -1;
    make_identity("server");
    make_identity("client");
    make_identity("stranger");
    return setenv("SSL_CERT_FILE", "server.pem", 1);
}

static int tear_down(void **state)
{
    struct tls_fixture *world = *state;
    tls_pumps_free(world->pumps);
    event_base_free(world->base);
    fd_close(&world->listener);
    fd_close(&world->client.fd);
    fd_close(&world->server.fd);
    free(world);
    return 0;
}

static void on_done(void *argument, const struct tls_result *result)
{
    struct tls_end *end = argument;
    AUTO_BUFFER struct buffer identity = {0};
    end->done = true;
    end->fd = result->fd;
    text_copy(end->failure, sizeof end->failure, result->failure ? result->failure : "");
    buffer_add_text(&identity, result->subject ? result->subject : "nobody");
    for (size_t i = 0; i < result->names->count; i++)
        buffer_printf(&identity, " %s", result->names->items[i]);
    text_copy(end->identity, sizeof end->identity, buffer_text(&identity));
}

static void turn(struct tls_fixture *world)
{
    assert_true(event_base_loop(world->base, EVLOOP_NONBLOCK) >= 0);
}

/* Returns the client's end of the wire. The context is released at once, as after a reload. */
static int start_server(struct tls_fixture *world, struct tls_server_files files)
{
    struct error error;
    int wire[2] = {-1, -1};
    fd_close(&world->server.fd);
    world->server.done = false;
    struct tls_context *context = tls_server_context(&files, &error);
    assert_true(context && tcp_pair(&world->listener, wire));
    assert_non_null(tls_start(world->pumps, context, wire[0], NULL, on_done, &world->server));
    tls_context_release(context);
    return wire[1];
}

static void join(struct tls_fixture *world, const char *identity, const char *name)
{
    struct error error;
    struct host host = host_of(name);
    int wire = start_server(world, (struct tls_server_files){identity, identity});
    struct tls_context *context = tls_client_context(&error);
    fd_close(&world->client.fd);
    world->client.done = false;
    assert_non_null(tls_start(world->pumps, context, wire, &host, on_done, &world->client));
    tls_context_release(context);
    while (!world->client.done || !world->server.done)
        turn(world);
}

static ssize_t receive(struct tls_fixture *world, int fd, void *bytes, size_t size)
{
    ssize_t result;
    while ((result = recv(fd, bytes, size, 0)) < 0 && errno == EAGAIN)
        turn(world);
    return result;
}

static void a_client_verifies_the_name_and_the_authority(void **state)
{
    struct tls_fixture *world = *state;
    join(world, "server.pem", "other.test");
    assert_true(world->client.fd < 0 && strstr(world->client.failure, "mismatch"));
    join(world, "server.pem", "127.0.0.1");
    assert_true(world->client.fd < 0 && strstr(world->client.failure, "mismatch"));
    join(world, "stranger.pem", "stranger.test");
    assert_true(world->client.fd < 0 && strstr(world->client.failure, "self-signed"));
    join(world, "server.pem", "server.test");
    assert_true(world->client.fd >= 0 && world->server.fd >= 0);
}

static void a_reply_arrives_after_a_half_close_and_the_pumps_then_go(void **state)
{
    struct tls_fixture *world = *state;
    char bytes[8];
    join(world, "server.pem", "server.test");
    assert_int_equal(send(world->client.fd, "ask", 3, 0), 3);
    assert_int_equal(shutdown(world->client.fd, SHUT_WR), 0);
    assert_int_equal(receive(world, world->server.fd, bytes, sizeof bytes), 3);
    assert_int_equal(receive(world, world->server.fd, bytes, sizeof bytes), 0);
    assert_int_equal(send(world->server.fd, "reply", 5, 0), 5);
    fd_close(&world->server.fd);
    assert_int_equal(receive(world, world->client.fd, bytes, sizeof bytes), 5);
    assert_memory_equal(bytes, "reply", 5);
    assert_int_equal(receive(world, world->client.fd, bytes, sizeof bytes), 0);
    assert_int_equal(tls_pumps_count(world->pumps), 0);
}

static void a_reset_is_never_a_clean_end(void **state)
{
    struct tls_fixture *world = *state;
    struct tls_end *const ends[] = {&world->client, &world->server};
    const struct linger at_once = {.l_onoff = 1};
    for (size_t i = 0; i < 2; i++) {
        char byte;
        join(world, "server.pem", "server.test");
        assert_int_equal(setsockopt(ends[i]->fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once),
                         0);
        fd_close(&ends[i]->fd);
        assert_int_equal(receive(world, ends[1 - i]->fd, &byte, 1), -1);
        assert_int_equal(errno, ECONNRESET);
    }
}

static void a_stalled_reader_holds_the_writer_back_and_loses_nothing(void **state)
{
    struct tls_fixture *world = *state;
    static uint8_t pattern[251 * 200], got[251 * 199];
    size_t sent = 0;
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = (uint8_t)(i % 251);
    join(world, "server.pem", "server.test");
    for (int refusals = 0; refusals < 20; turn(world)) {
        ssize_t size = send(world->client.fd, pattern + sent % 251, sizeof got, 0);
        refusals = size < 0 ? refusals + 1 : 0;
        sent += size < 0 ? 0 : (size_t)size;
        assert_true(sent < (size_t)256 << 20);
    }
    for (size_t received = 0; received < sent;) {
        ssize_t size = receive(world, world->server.fd, got, sizeof got);
        assert_true(size > 0 && memcmp(got, pattern + received % 251, (size_t)size) == 0);
        received += (size_t)size;
    }
}

static void a_peer_that_never_reads_is_cut_off_after_the_plain_socket_has_closed(void **state)
{
    struct tls_fixture *world = *state;
    static const uint8_t zeros[1 << 16];
    tls_pumps_limit_stalls(world->pumps, 500);
    join(world, "server.pem", "server.test");
    assert_int_equal(tls_pumps_count(world->pumps), 2);
    for (int refusals = 0; refusals < 20; turn(world))
        refusals = send(world->server.fd, zeros, sizeof zeros, 0) < 0 ? refusals + 1 : 0;
    fd_close(&world->server.fd);
    for (uint64_t end = clock_ms() + 30000; tls_pumps_count(world->pumps) == 2; turn(world))
        assert_true(clock_ms() < end);
}

/* What the server learns of an OpenSSL client, or "refused". */
static const char *visit(struct tls_fixture *world, const char *identity)
{
    AUTO_FD int wire =
        start_server(world, (struct tls_server_files){"server.pem", "server.pem", "client.pem"});
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    if (identity)
        assert_true(SSL_CTX_use_certificate_chain_file(context, identity) &&
                    SSL_CTX_use_PrivateKey_file(context, identity, SSL_FILETYPE_PEM));
    SSL *ssl = SSL_new(context);
    SSL_set_fd(ssl, wire);
    for (; !world->server.done; turn(world))
        SSL_connect(ssl);
    SSL_free(ssl);
    SSL_CTX_free(context);
    return world->server.fd < 0 ? "refused" : world->server.identity;
}

static void a_server_names_only_a_verified_client(void **state)
{
    struct tls_fixture *world = *state;
    assert_string_equal(visit(world, "client.pem"),
                        "CN=client client client.test spiffe://test/client");
    assert_string_equal(visit(world, "stranger.pem"), "refused");
    assert_string_equal(visit(world, NULL), "nobody");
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

int main(void)
{
    const char *scratch = getenv("SCRATCH");
    if (!scratch || chdir(scratch) != 0 || signal(SIGPIPE, SIG_IGN) == SIG_ERR) {
        print_error("Run this with tests/run unit/tls.\n");
        return 1;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_client_verifies_the_name_and_the_authority, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_reply_arrives_after_a_half_close_and_the_pumps_then_go,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_reset_is_never_a_clean_end, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_stalled_reader_holds_the_writer_back_and_loses_nothing,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            a_peer_that_never_reads_is_cut_off_after_the_plain_socket_has_closed, set_up,
            tear_down),
        cmocka_unit_test_setup_teardown(a_server_names_only_a_verified_client, set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_unusable_file_is_named, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_password_matches_its_own_hash_alone, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

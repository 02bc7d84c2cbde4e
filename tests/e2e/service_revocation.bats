# Revocation lists in proxy.tls.clientCA. A root signs two intermediates, east and west. East signs
# the clients e1 and e2, and west signs w1.

load "$TESTS/lib/common"
load "$TESTS/lib/servers"
load "$TESTS/lib/service"

setup_file() {
    start_servers
    make_certificate "$SERVERS/proxy" 127.0.0.1
}

# issue ISSUER NAME [OPTION...]: NAME.chain is what its holder presents.
issue() {
    new_certificate "$2" "$2" -CA "$1.crt" -CAkey "$1.key" "${@:3}"
    cat "$2.crt" "$1.crt" >"$2.chain"
}

setup() {
    common_setup
    new_certificate root root
    issue root east
    issue root west
    issue east e1 -addext basicConstraints=CA:FALSE
    issue east e2 -addext basicConstraints=CA:FALSE
    issue west w1 -addext basicConstraints=CA:FALSE
    policy '{"network": {"allowedDomains": ["ok.test"]}, "proxy": {
        "tls": {"certificate": "'"$SERVERS"'/proxy.crt", "key": "'"$SERVERS"'/proxy.key", "clientCA": "ca.pem"},
        "clients": [{"name": "all", "certificateNames": ["e1", "e2", "w1"]}]}}'
}

teardown() {
    stop_service && common_teardown
}

as_authority() {
    touch "$1.index"
    printf '%s\n' '[ca]' default_ca=own '[own]' "database=$1.index" default_md=sha256 \
        default_crl_days=2 >"$1.conf"
    openssl ca -config "$1.conf" -cert "$1.crt" -keyfile "$1.key" "${@:2}" 2>>openssl.log
}

# list_of AUTHORITY [REVOKED]
list_of() {
    [[ -z ${2:-} ]] || as_authority "$1" -revoke "$2.crt" >>openssl.log
    as_authority "$1" -gencrl
}

expired_list_of() {
    as_authority "$1" -gencrl -crl_lastupdate 200101000000Z -crl_nextupdate 200102000000Z
}

# Prints the clients that get through.
admitted() {
    local name
    for name in e1 e2 w1; do
        [[ $(status_of -x "https://$PROXY" --proxy-cacert "$CA_FILE" --proxy-cert "$name.chain" \
            --proxy-key "$name.key" http://ok.test/) != 200 ]] || echo "$name"
    done | xargs
}

@test "a revoked client is refused after a reload, and the record says why" {
    cat root.crt east.crt west.crt >ca.pem
    serve
    assert_equal "$(admitted)" 'e1 e2 w1'
    { list_of east e1 && list_of west; } >>ca.pem
    reload
    assert_equal "$(admitted)" 'e2 w1'
    eventually recorded '.rule == "proxy.tls" and (.reason | endswith("certificate revoked"))'
    run ! said 'CRL'
}

@test "a revoked intermediate's clients are refused, whoever supplies its certificate" {
    { cat root.crt && list_of root east && list_of east && list_of west; } >ca.pem
    serve
    assert_equal "$(admitted)" w1
    cat east.crt west.crt >>ca.pem
    reload
    assert_equal "$(admitted)" w1
}

@test "a client that any list names is refused, whichever OpenSSL would pick" {
    { cat root.crt && list_of west && list_of east; } >ca.pem
    as_authority east -revoke e1.crt
    expired_list_of east >>ca.pem
    serve
    assert_equal "$(admitted)" 'e2 w1'
}

@test "a root's expired list still revokes, and shuts out no other intermediate" {
    list_of root east >/dev/null
    { cat root.crt && expired_list_of root && list_of east && list_of west; } >ca.pem
    serve
    assert_equal "$(admitted)" w1
}

@test "an authority with no current list is named, and its clients are refused" {
    { cat root.crt east.crt west.crt && list_of east; } >ca.pem
    serve
    said 'no current CRL of CN=west, so'
    assert_equal "$(admitted)" 'e1 e2'
    expired_list_of west >>ca.pem
    reload
    said 'no current CRL of CN=west, so' 2
    assert_equal "$(admitted)" 'e1 e2'
    list_of west >>ca.pem
    reload
    assert_equal "$(admitted)" 'e1 e2 w1'
    assert_equal "$(grep -c 'CRL' service.log)" 2
}

@test "a list with a byte order mark and CRLF reads like a clean one" {
    { cat root.crt && list_of west && printf '\n\xef\xbb\xbf' && list_of east e1; } |
        perl -pe 's/\n/\r\n/' >ca.pem
    serve
    assert_equal "$(admitted)" 'e2 w1'
}

@test "a list that is commented out is no list" {
    { cat root.crt && list_of east e1 | sed 's/^/# /'; } >ca.pem
    serve
    assert_equal "$(admitted)" 'e1 e2 w1'
}

@test "a list that would be skipped is an error" {
    local message change
    while IFS='|' read -r message change; do
        { cat root.crt && list_of east | sh -c "$change"; } >ca.pem
        run -1 timeout 30 picket proxy --listen "$PROXY"
        assert_contains "ca.pem: $message"
    done <<'END'
part of it is not PEM text|openssl crl -outform DER
part of it is not PEM text|iconv -t UTF-16
a CRL in it can't be read|sed 's/^/  /'
a CRL in it can't be read|openssl crl2pkcs7
bad end line|sed '$d'
END
}

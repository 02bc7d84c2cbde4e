# parentProxy and upstreamProxy, against tinyproxy and microsocks.
# shellcheck disable=SC2016,SC2030,SC2031
load "$TESTS/lib/common"
load "$TESTS/lib/servers"
load "$TESTS/lib/outbound"

setup_file() {
    start_servers
    start_parents
}

setup() {
    common_setup
    PARENT_URL=http://worker:hunter2@parent.test:3128
    clear_server_log
    : >"$PARENTS/log"
}

every_client_gets_through() {
    network '"allowedDomains": ["*.ok.test"], "parentProxy": "'"$1"'"'
    SSL_CERT_FILE=$CA_FILE CURL_CA_BUNDLE=$CA_FILE run picket --quiet -c '
        curl -sS http://far.ok.test/
        curl -sS https://far.ok.test/
        curl -sS -x $ALL_PROXY https://far.ok.test/
        curl -sS --noproxy "*" https://far.ok.test/
        head -n 1 </dev/tcp/far.ok.test/7007
        curl -sS https://far.ok.test/bytes/5000000 | wc -c
        curl -s http://bad.test/ | head -n 1'
    assert_output "$(printf 'hello from far.ok.test\n%.0s' 1 2 3 4)
greetings
5000000
Connection blocked by network allowlist"
    assert_lacks bad.test "$(<"$PARENTS/log")"
    assert_lacks authorization "$(tr '[:upper:]' '[:lower:]' <"$SERVER_LOG")"
}

@test "every kind of client gets through an http parent, after the filter" {
    every_client_gets_through "$PARENT_URL"
}

@test "every kind of client gets through an https parent" {
    every_client_gets_through https://worker:hunter2@parent.test:3129
}

@test "every kind of client gets through a socks5 parent" {
    every_client_gets_through socks5://worker:hunter2@parent.test:1080
}

@test "an https parent with an unknown authority or another name gets nothing" {
    network '"allowedDomains": ["ok.test"], "parentProxy": "https://worker:hunter2@parent.test:3129"'
    fetch http://ok.test/
    assert_contains 'failed the TLS handshake'
    network '"allowedDomains": ["ok.test"], "parentProxy": "https://'"$PARENT_ADDRESS"':3129"'
    SSL_CERT_FILE=$CA_FILE fetch http://ok.test/
    assert_contains mismatch
    assert_never_reached "$OK_ADDRESS"
}

@test "OpenSSL is loaded for an https parent before the command can replace it, or the run stops" {
    local version
    version=$(pkg-config --modversion openssl)
    echo '{"network": {"allowedDomains": ["*.ok.test"], "parentProxy": "https://worker:hunter2@parent.test:3129"},
        "filesystem": {"allowWrite": ["."]}}' >own.json
    mkdir libraries
    SSL_CERT_FILE=$CA_FILE LD_LIBRARY_PATH=$PWD/libraries run picket -s own.json --quiet -c "
        echo junk >libraries/libssl.so.${version%%.*}
        curl -sS http://far.ok.test/"
    assert_contains 'hello from far.ok.test'
    LD_LIBRARY_PATH=$PWD/libraries picket -s own.json --quiet -- true
    LD_LIBRARY_PATH=$PWD/libraries run -1 bwrap --dev-bind / / \
        --dev-bind /dev/null "$(realpath "$(pkg-config --variable=libdir openssl)/libssl.so")" \
        picket -s own.json --quiet -- true
    assert_contains "install the package libssl${version%%.*}"
}

@test "the host's variables name the parent, unless NO_PROXY or the policy says otherwise" {
    export HTTPS_PROXY=$PARENT_URL http_proxy=$PARENT_URL NO_PROXY=www.ok.test
    network '"allowedDomains": ["*.ok.test"]'
    fetch https://far.ok.test/ http://far.ok.test/ https://www.ok.test/
    assert_output $'hello from far.ok.test\nhello from far.ok.test\nhello from www.ok.test'
    assert_lacks www.ok.test "$(<"$PARENTS/log")"
    network '"allowedDomains": ["*.ok.test"], "parentProxy": "none"'
    fetch http://far.ok.test/
    assert_contains "can't look up far.ok.test"
}

@test "a malformed variable stops connections, not the command, and sends nothing direct" {
    network '"allowedDomains": ["ok.test"]'
    http_proxy=ftp://worker:hunter2@parent.test fetch http://ok.test/
    assert_contains "in http_proxy can't be used"
    assert_lacks hunter2
    assert_never_reached "$OK_ADDRESS"
}

@test "unlisted hosts go upstream, allowed ones direct, denied ones nowhere" {
    network '"allowedDomains": ["ok.test"], "deniedDomains": ["bad.test"],
        "defaultAction": "proxy", "upstreamProxy": "'"$PARENT_URL"'"'
    fetch https://far.ok.test/ http://far.ok.test/ https://ok.test/ http://bad.test/
    assert_contains $'hello from far.ok.test\nhello from far.ok.test\nhello from ok.test\nConnection blocked'
    assert_lacks ' ok.test' "$(<"$PARENTS/log")"
    assert_lacks bad.test "$(<"$PARENTS/log")"
}

@test "an upstream refusal is a 403 and an unreachable upstream a 502" {
    network '"defaultAction": "proxy", "upstreamProxy": "'"$PARENT_URL"'"'
    FLAG=-m fetch https://other.test/
    assert_contains 'response 403'
    assert_contains 'the upstream proxy refused it'
    network '"defaultAction": "proxy", "upstreamProxy": "http://parent.test:1"'
    fetch https://ok.test/
    assert_contains 'response 502'
    assert_never_reached "$OK_ADDRESS"
}

# Prints all that a command can see of its policy and variables, and all that picket says.
show_everything() {
    run picket -d -m --audit "$ROOT/audit" -c 'env; cat fence.json*; tr "\0" "\n" </proc/1/environ
        curl -sv http://far.ok.test/; curl -svp http://far.ok.test/; curl -sv http://bad.test/'
    output+=$(cat "$ROOT/audit" && picket config show 2>&1 && picket config plan 2>&1)
    assert_contains 'Connection blocked'
    assert_lacks hunter
    assert_lacks d29ya2VyOmh1bnRlc # the same in Base64
}

@test "credentials stay out of the sandbox and the logs, wherever they are written" {
    network '"allowedDomains": ["*.ok.test"], "parentProxy": "'"$PARENT_URL"'"'
    show_everything
    assert_contains 'hello from far.ok.test'
    cp fence.json fence.json.bak
    network '"allowedDomains": ["*.ok.test"], "parentProxy": "http://worker:${WORD}@parent.test:3128"'
    WORD=hunter2 show_everything
    assert_contains 'hello from far.ok.test'
    assert_contains '"parentProxy": "http://worker:${WORD}'
    network '"allowedDomains": ["*.ok.test"]'
    ALL_PROXY=$PARENT_URL npm_config_proxy=$PARENT_URL show_everything
    assert_contains 'hello from far.ok.test'
}

@test "an error page in which Squid quotes the password is withheld" {
    cat >"$ROOT/squid" <<'END'
printf 'HTTP/1.1 503 Service Unavailable\r\nX-Squid-Error: ERR_CONNECT_FAIL 111\r\n\r\n'
sed '/^\r$/q'
END
    start socat TCP-LISTEN:3130,fork,reuseaddr "EXEC:sh $ROOT/squid" &>/dev/null
    eventually listening 3130
    network '"allowedDomains": ["ok.test"]'
    http_proxy=http://worker:hunter2@parent.test:3130 fetch -i http://ok.test/
    assert_contains 'HTTP/1.1 503'
    assert_contains 'error from the parent proxy: ERR_CONNECT_FAIL 111'
    assert_lacks d29ya2VyOmh1bnRlc
    http_proxy=http://parent.test:3130 fetch http://ok.test/
    assert_contains 'GET http://ok.test/'
}

@test "a wrong password is reported without being shown" {
    network '"allowedDomains": ["*.ok.test"], "parentProxy": "socks5://worker:hunter3@parent.test"'
    show_everything
    assert_contains 'refused the user and password'
    network '"parentProxy": "gopher://worker:hunter2@parent.test"'
    run picket true
    assert_status 1
    assert_contains 'unknown scheme'
    assert_lacks hunter2
}

@test "a reference to an unset variable refuses to start" {
    network '"parentProxy": "${COMPANY_PROXY}"'
    run picket true
    assert_status 1
    assert_contains 'COMPANY_PROXY is not set'
    COMPANY_PROXY=$PARENT_URL picket true
}

@test "only the managed policy can put a parent in front of its own address rules" {
    local rule='"deniedAddresses": ["'"$BAD_ADDRESS"'"]'
    echo '{"network": {'"$rule"'}}' >/etc/fence/managed.jsonc
    picket true
    http_proxy=$PARENT_URL run picket true
    assert_status 1
    assert_contains 'would lift the address rules'
    network '"parentProxy": "'"$PARENT_URL"'"'
    run picket true
    assert_status 1
    assert_contains 'network.parentProxy would lift the address rules'
    echo '{"network": {'"$rule"', "parentProxy": "'"$PARENT_URL"'"}}' >/etc/fence/managed.jsonc
    picket true
}

@test "behind a parent, address rules bind literals, and the user is told about names" {
    network '"allowedDomains": ["*"], "deniedAddresses": ["'"$BAD_ADDRESS"'"]'
    export http_proxy=$PARENT_URL
    fetch "http://$BAD_ADDRESS/" "http://$OK_ADDRESS/"
    assert_contains 'network.deniedAddresses is not enforced for names'
    assert_contains "hello from $OK_ADDRESS"
    assert_never_reached "$BAD_ADDRESS"
    run picket --strict true
    assert_status 1
    assert_contains 'network.deniedAddresses is not enforced'
}

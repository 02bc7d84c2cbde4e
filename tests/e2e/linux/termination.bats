# Hosts whose TLS the proxy terminates: the ways in, what is refused, and what is recorded.

load "$TESTS/lib/common"
load "$TESTS/lib/servers"
load "$TESTS/lib/outbound"
load "$TESTS/lib/report"

setup_file() {
    start_servers
    start_parents
}

# rules [MORE]: ok.test is terminated, and other.test tunnelled.
rules() {
    network '"allowedRequests": ["GET ok.test/echo", "GET ok.test/redirect/**", "GET *.ok.test/echo"],
        "allowedDomains": ["other.test"], "trustedCAs": ["'"$CA_FILE"'"]'"${1:+, $1}"
}

setup() {
    common_setup
    rules
    clear_server_log
}

# statuses ARGUMENTS...: the status that curl gets with each string of arguments, in one sandbox.
statuses() {
    run picket --quiet bash -c 'for words; do
        eval "curl -s -m 60 -o /dev/null -w \"%{http_code} \" $words"; done' - "$@"
}

# say PORT TEXT: sends it to ok.test over TLS, and prints the answer.
say() {
    run picket bash -c 'printf "$2" | timeout 60 openssl s_client -quiet -connect "ok.test:$1" \
        "${@:3}" 2>/dev/null' - "$@"
}

@test "requests are judged by CONNECT, by SOCKS5, transparently and on port 80" {
    local way
    for way in '' '-x $ALL_PROXY' '--noproxy \*' -p; do
        statuses "$way "http{s,}://ok.test/{echo,private}
        assert_output '200 403 200 403 '
    done
    assert_equal "$(requests_to ok.test | sort -u)" 'GET /echo'
}

@test "a parent proxy carries a terminated host, plainly, over TLS or by SOCKS5" {
    local parent
    for parent in http://worker:hunter2@parent.test:3128 https://worker:hunter2@parent.test:3129 \
        socks5://worker:hunter2@parent.test:1080; do
        rules '"parentProxy": "'"$parent"'"'
        SSL_CERT_FILE=$CA_FILE statuses https://far.ok.test/{echo,private}
        assert_output '200 403 '
    done
}

@test "another host keeps its own certificate, and a client that pins is told why it failed" {
    run -0 picket curl -sS --cacert "$CA_FILE" --capath /nonexistent https://other.test/
    run -60 picket curl -sS --cacert "$CA_FILE" --capath /nonexistent https://ok.test/echo
    assert_contains 'it pins certificates'
    run -90 picket curl -sS --pinnedpubkey "sha256//$(head -c 32 /dev/zero | base64)" https://ok.test/echo
    assert_contains 'it pins certificates'
    assert_equal "$(requests_to ok.test)" ''
}

@test "the target, the server name and Host must agree" {
    statuses '-H "Host: OK.test" https://ok.test/echo' '-H "Host: other.test" https://ok.test/echo' \
        '--connect-to ::ok.test: https://other.test/echo' \
        '--connect-to ::other.test: https://ok.test/echo' \
        '--request-target https://other.test/echo https://ok.test/'
    assert_output '200 403 000 000 403 '
    assert_equal "$(jq -r 'select(.host) | .host' "$SERVER_LOG")" ok.test
}

@test "what is not HTTP is refused, inside TLS or outside, and nothing is dialled" {
    say 443 'SSH-2.0-client\r\n'
    assert_contains 'this is not HTTP'
    say 443 'x' -alpn postgresql
    assert_contains "doesn't offer HTTP"
    run picket bash -c 'exec 3<>/dev/tcp/ok.test/7; echo ping >&3; cat <&3'
    assert_contains 'this is not HTTP'
    say 443 'CONNECT other.test:443 HTTP/1.1\r\nHost: ok.test\r\n\r\n'
    assert_contains 'HTTP/1.1 400'
    assert_never_reached "$OK_ADDRESS"
}

@test "a server whose certificate fails gets no byte of the request" {
    network '"allowedRequests": ["GET ok.test/echo"]'
    run -0 picket curl -sS -w '%{http_code}' https://ok.test/echo
    assert_contains 'certificate is not trusted'
    assert_contains network.trustedCAs
    assert_contains 502
    add_host "$OK_ADDRESS" misnamed.test
    network '"allowedRequests": ["GET misnamed.test/echo"], "trustedCAs": ["'"$CA_FILE"'"]'
    run -0 picket curl -sS https://misnamed.test/echo
    assert_contains 'hostname mismatch'
    assert_lacks '"request"' "$(<"$SERVER_LOG")"
}

@test "an ambiguous path is refused, a redirect is not followed, and h2c is no way around" {
    statuses '--path-as-is https://ok.test/redirect/'{../private,%2e%2e/private,/x,a%5cb} \
        'https://ok.test/redirect/private' '-L https://ok.test/redirect/https:/ok.test/private' \
        '--http2 http://ok.test/echo'
    assert_output '403 403 403 403 302 403 200 '
    assert_equal "$(jq -r 'select(.path == "/echo") | .headers.upgrade' "$SERVER_LOG")" null
    assert_lacks '"/private"' "$(<"$SERVER_LOG")"
}

@test "an https URL that comes with no tunnel is served over verified TLS" {
    statuses '--request-target https://'{ok.test/echo,ok.test/private,other.test/echo}' http://ok.test/'
    assert_output '200 403 200 '
    assert_equal "$(jq -r 'select(.host) | .scheme' "$SERVER_LOG" | sort -u)" https
}

@test "such a URL is verified against the system's CAs where no host is terminated" {
    network '"allowedDomains": ["ok.test"]'
    statuses '--request-target https://ok.test/echo http://ok.test/'
    assert_output '502 '
    SSL_CERT_FILE=$CA_FILE statuses '--request-target https://ok.test/echo http://ok.test/'
    assert_output '200 '
}

@test "a denial names its rule, is logged without query or header, and its remedy works" {
    rules '"deniedRequests": ["DELETE ok.test/**"]'
    run -0 picket --monitor curl -s -X DELETE -H 'X-Key: hunter2' 'https://ok.test/echo?hunter2'
    assert_contains 'DELETE ok.test/**'
    assert_contains fence.json
    assert_lacks hunter2
    assert_equal "$(jq -r .subject "$(audit_log)")" https://ok.test/echo
    assert_lacks hunter2 "$(<"$(audit_log)")"
    fails_then_works curl -sf -d x 'https://ok.test/digest?hunter2'
    assert_contains "picket allow request 'POST ok.test/digest'"
}

@test "with --ask an unlisted request is put to the user" {
    mkfifo "$OUTSIDE/answers"
    start bash -c 'exec picket approve <>"$OUTSIDE/answers"' >"$OUTSIDE/asked" 2>&1
    eventually grep -q Waiting "$OUTSIDE/asked"
    printf '%s\n' r '' >"$OUTSIDE/answers"
    run -0 picket --quiet --ask curl -s -w '=%{http_code}\n' https://ok.test/{one,one,two}
    assert_equal "$(grep ^= <<<"$output" | xargs)" '=200 =200 =403'
    assert_contains 'ok.test/one' "$(<"$OUTSIDE/asked")"
}

@test "learn adds the requests that a limited host was sent" {
    run -0 picket learn --output "$OUTSIDE/learned.json" curl -sf 'https://ok.test/one?hunter2'
    assert_contains 'GET ok.test/one"' "$(<"$OUTSIDE/learned.json")"
}

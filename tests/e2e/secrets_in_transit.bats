# What the proxy does with a secret: where its value goes, and that it never comes back.

load "$TESTS/lib/common"
load "$TESTS/lib/servers"

VALUE=ghp_Zq8vL2mXw9RtK4nB7cY1dF6hJ3sA5gE0uPoI

setup_file() {
    start_servers
    add_host 198.51.100.20 mirror.ok.test
    start python3 "$TESTS/servers/reflect.py" "$SERVERS" 198.51.100.20 >"$SERVERS/mirror" 2>&1
    eventually grep -q ready "$SERVERS/mirror"
}

setup() {
    common_setup
    clear_server_log
    : >"$OUTSIDE/audit.jsonl"
    export TOKEN=$VALUE SSL_CERT_FILE=$CA_FILE
    bind_to '"ok.test", "mirror.ok.test", "git.test"'
}

# bind_to HOSTS [MORE]: other.test is terminated too, but gets no secret.
bind_to() {
    policy '{"network": {"allowedDomains": ["ok.test", "*.ok.test", "git.test"],
            "allowedRequests": ["* other.test/**"]},
        "filesystem": {"allowWrite": ["."]},
        "secrets": {"TOKEN": {"hosts": ['"$1"']'"${2:+, $2}"'}}}'
}

# inside SCRIPT: runs it in a sandbox, where `get` is curl with the token. What it prints has
# PLACEHOLDER in place of the placeholder.
inside() {
    # shellcheck disable=SC2016
    run --separate-stderr picket --audit "$OUTSIDE/audit.jsonl" -- bash -c '
        get() { curl -sS -H "Authorization: Bearer $TOKEN" "$@"; }
        { '"$1"'; } | sed "s/$TOKEN/PLACEHOLDER/g"'
    assert_lacks "${VALUE:4}" "$output $stderr $(cat "$OUTSIDE/audit.jsonl")"
}

# server_saw FILTER: what the jq filter gives for each request.
server_saw() {
    jq -r "select(.event == \"request\") | $1" "$SERVER_LOG"
}

# shellcheck disable=SC2016
@test "the server gets the value in a credential header, and the placeholder anywhere else" {
    inside 'get -H "X-Note: $TOKEN" -d "$TOKEN" "https://ok.test/echo?q=$TOKEN"'
    assert_equal "$(server_saw .headers.authorization)" "Bearer $VALUE"
    assert_lacks "$VALUE" "$(server_saw '.path, .body, .headers["x-note"]')"
    assert_equal "$(jq -r '.headers.authorization, .body' <<<"$output")" $'Bearer PLACEHOLDER\nPLACEHOLDER'
}

# shellcheck disable=SC2016
@test "Basic authentication gets the value, and its encoded form is masked" {
    inside 'curl -sS -u "me:$TOKEN" https://ok.test/echo | jq -r ".headers.authorization[6:]" | base64 -d'
    assert_equal "$(server_saw .headers.authorization)" "Basic $(printf %s "me:$VALUE" | base64)"
    [[ $output == me:ghp_* || $output == me:PLACEHOLDER ]]
    assert_lacks "${VALUE:4:6}" "$output"
}

# shellcheck disable=SC2016
@test "git clones with the secret" {
    publish_git app
    inside 'git -c "http.extraHeader=Authorization: Bearer $TOKEN" clone -q https://git.test/app.git &&
        cat app/README'
    assert_output 'app works'
    assert_equal "$(server_saw .headers.authorization | sort -u)" "Bearer $VALUE"
}

@test "another credential is refused on the secret's host, and cookies are dropped" {
    inside 'curl -sS -H "Authorization: Bearer theirs" https://ok.test/a
        get -H "X-Api-Key: theirs" https://ok.test/b
        get "https://ok.test/c?access_token=theirs"
        get -b session=theirs https://ok.test/d
        curl -sS https://ok.test/e
        curl -sS -H "Authorization: Bearer mine" https://other.test/f'
    assert_equal "$(server_saw .path)" $'/d\n/e\n/f'
    assert_lacks theirs "$(cat "$SERVER_LOG" "$OUTSIDE/audit.jsonl")"
    assert_contains "a credential other than this host's secret" "$output"
    assert_contains 'its URL carries a credential' "$output"
}

@test "allowOtherCredentials admits them on its requests alone" {
    bind_to '"ok.test"' '"allowOtherCredentials": ["GET ok.test/login"]'
    inside 'curl -sS -H "Authorization: Bearer mine" -b a=b https://ok.test/{login,other}'
    assert_equal "$(server_saw '"\(.path) \(.headers.authorization) \(.headers.cookie)"')" \
        '/login Bearer mine a=b'
}

@test "a placeholder for another host, or without TLS, is a reported denial" {
    inside 'get https://other.test/; get http://www.ok.test/; get http://ok.test/'
    assert_equal "$(server_saw .path)" ''
    assert_equal "$(grep -c 'a secret for another host' "$OUTSIDE/audit.jsonl")" 2
    assert_contains 'without TLS' "$output"
    assert_contains other.test "$stderr"
}

@test "a server whose certificate fails gets no request" {
    unset SSL_CERT_FILE
    inside 'get -o /dev/null -w "%{http_code}" https://ok.test/'
    assert_lacks 200 "$output"
    assert_equal "$(server_saw .path)" ''
}

@test "the value is masked in a response's head, and in a body that comes a byte at a time" {
    inside 'get -i https://mirror.ok.test/head; get https://mirror.ok.test/split'
    assert_contains '200 Bearer PLACEHOLDER' "$output"
    assert_contains 'X-Seen: Bearer PLACEHOLDER' "$output"
    assert_lacks 'a name' "$output"
    assert_lacks Set-Cookie "$output"
    assert_equal "${lines[-1]}" 'Bearer PLACEHOLDER'
}

@test "compression and ranges are declined, and refused if the server insists" {
    inside 'get --compressed https://mirror.ok.test/gzip; get -r 0-20 https://mirror.ok.test/range'
    assert_output 'Bearer PLACEHOLDERBearer PLACEHOLDER'
    inside 'get --compressed https://mirror.ok.test/always-gzip
        get -H "X-Range: bytes=0-20" https://mirror.ok.test/range'
    assert_contains 'its response is compressed' "$output"
    assert_contains 'its response is a range of bytes' "$output"
    assert_lacks Bearer "$output"
}

@test "events arrive while their stream is open" {
    # shellcheck disable=SC2016
    inside 'exec 3< <(get -N -m 20 https://mirror.ok.test/events); head -n 4 <&3'
    assert_output "data: Bearer PLACEHOLDER"$'\n\n'"data: Bearer ${VALUE:0:7}"
    assert_lacks 'timed out' "$stderr"
}

@test "a WebSocket is not compressed, and is masked across fragments" {
    inside 'get -i --http1.1 -H "Connection: Upgrade" -H "Upgrade: websocket" \
        -H "Sec-WebSocket-Extensions: permessage-deflate" https://mirror.ok.test/socket | cat -v'
    assert_contains ' 101 ' "$output"
    assert_lacks deflate "$output"
    assert_equal "${lines[-1]}" '^A^GBearer M-^@(PLACEHOLDER'
}

@test "gRPC gets the value, and its messages and trailers are masked without delay" {
    ! on_macos || skip "it needs Debian's grpcio"
    local grpc="/usr/bin/python3 $TESTS/servers/grpc_reflect.py"
    # shellcheck disable=SC2086
    start $grpc serve "$SERVERS/server" "$OK_ADDRESS" >"$OUTSIDE/grpc" 2>&1
    eventually grep -q ready "$OUTSIDE/grpc"
    inside "$grpc call \$TOKEN"
    assert_output $'ping\nBearer PLACEHOLDER\nNOT_FOUND nothing for PLACEHOLDER'
    assert_contains "Bearer $VALUE" "$(<"$OUTSIDE/grpc")"
}

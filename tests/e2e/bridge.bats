# How a command finds the proxy, and what it gets from it.

load "$TESTS/lib/common"
load "$TESTS/lib/servers"

setup_file() {
    start_servers
}

setup() {
    common_setup
    clear_server_log
    use_test_servers
    policy '{"network": {"allowedDomains": ["ok.test"]}}'
}

@test "curl reaches an allowed host by HTTP, HTTPS and SOCKS5, and no other" {
    run picket -c 'curl -sS http://ok.test https://ok.test && curl -sS -x "$ALL_PROXY" http://ok.test'
    assert_output $'hello from ok.test\nhello from ok.test\nhello from ok.test'
    run picket -- curl -sS http://bad.test
    assert_equal "${lines[0]}" 'Connection blocked by network allowlist'
    run picket -- curl -sS https://bad.test
    assert_contains 403
    run picket -c 'curl -sS -x "$ALL_PROXY" http://bad.test'
    assert_status 97
    assert_never_reached "$BAD_ADDRESS"
}

@test "a redirect from an allowed host doesn't lead to another" {
    run picket -- curl -fsSL https://ok.test/redirect/https://ok.test/
    assert_output 'hello from ok.test'
    run picket -- curl -fsSL https://ok.test/redirect/https://bad.test/
    assert_failure
    assert_never_reached "$BAD_ADDRESS"
}

@test "with no policy, no host is reached" {
    rm fence.json
    run picket -c 'curl -fsS http://ok.test || curl -fsS --noproxy "*" "http://$OK_ADDRESS"'
    assert_status 7
    assert_contains 403
    assert_never_reached "$OK_ADDRESS"
}

@test "the proxy variables are set in both letter cases" {
    run picket -c 'env | grep -i _proxy= | sed -E "s/:[0-9]{2,}$/:PORT/; s/(0.0.0.0),.*/\1/" |
        LC_ALL=C sort'
    assert_output 'ALL_PROXY=socks5h://127.0.0.1:PORT
HTTPS_PROXY=http://127.0.0.1:PORT
HTTP_PROXY=http://127.0.0.1:PORT
NO_PROXY=localhost,127.0.0.1,::1,0.0.0.0
all_proxy=http://127.0.0.1:PORT
http_proxy=http://127.0.0.1:PORT
https_proxy=http://127.0.0.1:PORT
no_proxy=localhost,127.0.0.1,::1,0.0.0.0'
}

@test "the host's proxy variables, with their passwords, are nowhere in the sandbox" {
    local name variables=(TRUST_PROXY=1)
    for name in HTTPS_PROXY http_proxy Http_Proxy ALL_PROXY FTP_PROXY npm_config_https_proxy \
        PIP_PROXY SOME_TOOL_PROXY; do
        variables+=("$name=http://me:hunter2@corp.test:3128")
    done
    run env "${variables[@]}" picket -c 'cat /proc/[0-9]*/{environ,cmdline} 2>&1 | tr "\0" "\n"'
    assert_contains TRUST_PROXY=1
    assert_lacks hunter2
}

@test "a connection in the command's first instant is served" {
    # shellcheck disable=SC2016
    local script='exec 3<>"/dev/tcp/127.0.0.1/${HTTP_PROXY##*:}" &&
        printf "GET http://ok.test/ HTTP/1.0\r\n\r\n" >&3 && tail -n 1 <&3'
    for _ in {1..10}; do
        run picket -c "$script"
        assert_output 'hello from ok.test'
    done
}

@test "64 connections at once are all served" {
    run picket -- curl -s --no-progress-meter -Z --parallel-immediate --parallel-max 64 \
        'https://ok.test/[1-64]'
    assert_success
    assert_equal "$(grep -c '^hello from ok.test$' <<<"$output")" 64
}

# For tests of the sandbox's network. Load it after common and servers.

# A client that takes steps such as tcp:ok.test:7 as arguments. dial.py lists them at its top.
# shellcheck disable=SC2034
DIAL=(python3 -S "$TESTS/clients/dial.py")

# network FIELDS: writes a policy with that network section.
network() {
    policy "{\"network\": {$1}}"
}

# dial [FLAG... --] STEP...: runs the client in a sandbox, with what picket says in $stderr.
dial() {
    local flags=()
    if [[ $1 == -* ]]; then
        while [[ $1 != -- ]]; do flags+=("$1") && shift; done
        shift
    fi
    run --separate-stderr picket "${flags[@]}" -- "${DIAL[@]}" "$@"
}

# assert_lines LINE...
assert_lines() {
    assert_output "$(printf '%s\n' "$@")"
}

# start_echo ADDRESS:PORT...: echo servers on the host, until the test ends.
start_echo() {
    start python3 -S "$TESTS/servers/echo.py" "$@" >"$ROOT/echo.$1" 2>&1
    eventually grep -q ready "$ROOT/echo.$1"
}

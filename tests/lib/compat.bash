# Shared by the compatibility suites and by tests/compat/make-fixtures. Load it after common.

# each_release FUNCTION: calls it for each release, with that release's folder in $FIXTURES, and a
# new $HOME and $PROJECT.
each_release() {
    for FIXTURES in "$TESTS"/compat/[0-9]*; do
        echo "With the fixtures of ${FIXTURES##*/}:"
        common_teardown
        common_setup
        "$1"
    done
}

# Trust records and hooks hold absolute paths, so they are made and used in one fixed place, where
# the picket under test is /tmp/compat/bin/picket. It needs the private /tmp of tests/isolate.
enter_fixed_place() {
    local program
    program=$(PATH=${PATH#/tmp/compat/bin:} command -v picket)
    rm -rf /tmp/compat
    export HOME=/tmp/compat/home PROJECT=/tmp/compat/project PATH=/tmp/compat/bin:${PATH#/tmp/compat/bin:}
    STATE=$HOME/.local/state/picket
    mkdir -p /tmp/compat/bin "$STATE" "$PROJECT"
    ln -s "$program" /tmp/compat/bin/picket
    cd "$PROJECT" || return
}

# verdicts: answers each "KIND SUBJECT" on standard input. Reasons and messages may be reworded, so
# they are left out, as is the folder of the policy.
verdicts() {
    jq -Rc 'capture("(?<kind>[^ ]+) (?<subject>.*)") | .subject |= sub("^~"; env.HOME)' |
        picket check --stdin |
        jq -c '{allowed, kind, rule, pattern, source: (.source // "" | split("/") | last)}'
}

# Prints "FIELD type TYPE" for each type that a field takes, and "FIELD value WORD" for each of its
# fixed words.
policy_fields() {
    picket config schema | jq -r '
        def fields($prefix):
            (.properties // .items.properties // {}) | to_entries[] | ($prefix + .key) as $name | .value |
            "\($name) type \([.type] | flatten[] | select(. and . != "null"))",
            "\($name) value \(.enum[]? | select(. and . != ""))",
            fields($name + ".");
        fields("")' | LC_ALL=C sort
}

# Has a run, then `picket proxy`, add records of several kinds to the default audit log. A request
# may be added here, but none removed or changed: the records of every release are compared with these.
make_audit_records() {
    local server
    cat >fence.jsonc <<'END'
{
  "network": {"allowedDomains": ["ok.test"], "deniedDomains": ["bad.test"]},
  "filesystem": {"allowWrite": ["."], "denyWrite": ["**/.env"]},
  "command": {"deny": ["git push"]},
  "audit": {"level": "all"},
  "proxy": {"clients": [
    {"name": "builder", "sources": ["127.0.0.1"]},
    {"name": "trial", "sources": ["127.0.0.2"], "mode": "report"}
  ]}
}
END
    picket trust >/dev/null
    add_host 198.51.100.10 ok.test other.test
    start python3 -m http.server -b 198.51.100.10 8080 &>/dev/null
    server=$STARTED_PID
    eventually listening 8080

    picket --quiet -c '
        curl -s http://ok.test:8080/
        curl -s https://bad.test/
        curl -s http://other.test/page
        curl -s -x "$ALL_PROXY" http://bad.test/
        curl -s --noproxy "*" http://198.51.100.66/
        getent ahostsv4 unlisted.test
        touch .env
        echo push | xargs git
        true' &>/dev/null

    start picket proxy --quiet --listen 127.0.0.1:3128 --workers 1 --audit "$STATE/audit.jsonl"
    eventually listening 3128
    {
        curl -sf -p -x 127.0.0.1:3128 http://ok.test:8080/
        curl -s -x 127.0.0.1:3128 http://bad.test/
        curl -sf -p -x 127.0.0.1:3128 --interface 127.0.0.2 http://other.test:8080/
    } >/dev/null
    kill "$STARTED_PID" "$server"
    wait "$STARTED_PID"
    wait "$server" || true
}

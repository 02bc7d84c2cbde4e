# After a failed run, picket says what was denied, and prints commands that really help.

load "$TESTS/lib/common"
load "$TESTS/lib/servers"
load "$TESTS/lib/report"

setup_file() {
    start_servers
    publish_npm left-pad
}

@test "an install fails, the printed commands are run as printed, and the install succeeds" {
    use_test_servers
    echo '{"name": "app", "version": "1.0.0"}' >package.json
    picket config init --template install -o fence.jsonc -y >/dev/null
    fails_then_works npm install left-pad
    assert_contains 'reach registry.test:443 (no rule allows it)'
    assert_equal "$(count_of 'picket allow')" 1
    assert_equal "$(node -p 'require("left-pad")')" 'left-pad works'
}

@test "a run with no denial, and one with --quiet, print nothing" {
    run -0 picket true
    assert_output ''
    run -1 picket false
    assert_output ''
    run -22 picket --quiet curl -sf http://bad.test/
    assert_output ''
}

@test "denials of one host are counted as one, by proxy or not" {
    fails_then_works -c 'curl -sf http://ok.test/a; curl -sf http://ok.test:8080/b; curl -sf --noproxy "*" http://ok.test/'
    assert_equal "$(count_of 'reach ')" 1
    assert_contains 'more like it'
}

@test "a run with -s is told to change that file" {
    echo '{}' >"$OUTSIDE/my policy.json"
    fails_then_works -s "$OUTSIDE/my policy.json" curl -sf http://ok.test/
    [[ ! -e fence.jsonc ]]
}

@test "a run with -t is told what to change in its command line" {
    run picket -t install curl -sf http://ok.test/
    assert_contains 'run it without `-t install`'
    run_suggestions
    run -0 picket -c 'curl -sf http://ok.test/ >page'
    run picket -t install curl -sf http://other.test/
    assert_contains "add \`-s $PROJECT/fence.jsonc\`"
    run_suggestions
    run -0 picket -t install -s "$PROJECT/fence.jsonc" curl -sf http://other.test/
}

@test "where no policy can be stored, the flag is suggested" {
    cd "$HOME"
    run picket curl -sf http://ok.test/
    assert_contains 'run picket with --allow-domain ok.test'
    assert_lacks 'picket allow'
}

@test "a refused write names where writing is allowed, and the narrowest grant that works" {
    mkdir out "$OUTSIDE/cache" "$OUTSIDE/conf"
    touch "$OUTSIDE/conf/old"
    policy '{"filesystem": {"allowWrite": ["out"]}}'
    fails_then_works -c 'echo >>$OUTSIDE/conf/old'
    assert_contains "Writing is allowed in $PROJECT/out and \$TMPDIR."
    assert_contains "picket allow write $OUTSIDE/conf/old"
    fails_then_works -c 'mktemp -p $OUTSIDE/cache'
    run -1 picket check write "$OUTSIDE/conf/other"
}

@test "many refusals in one folder become one grant" {
    mkdir out
    fails_then_works -c 'mkdir out/{1..20}'
    assert_equal "$(count_of 'picket allow')" 1
    assert_contains $'picket allow write out\n'
}

@test "a missing folder or file in the home folder is granted without the rest of it" {
    fails_then_works -c 'mkdir -p ~/.tool/cache && echo >~/.tool/cache/x'
    fails_then_works -c 'echo >~/.toolrc'
    run -1 picket check write ~/other
}

@test "a file that is saved by way of a sibling gets its siblings, not its folder" {
    echo old >~/app.json
    policy '{"filesystem": {"allowWrite": ["~/app.json"]}}'
    fails_then_works -c 'echo new >~/app.json.$$.tmp && mv ~/app.json.$$.tmp ~/app.json'
    assert_contains "picket allow write '~/app.json*'"
    run -1 picket check write ~/other
}

@test "an awkward name stays a name in the suggestion" {
    local name
    for name in "it's \$(touch owned) {a,b}" '*' '-rf' '~' '[x]'; do
        touch -- "./$name"
        fails_then_works sh -c 'echo >>"./$1"' - "$name"
    done
    [[ ! -e owned ]]
    run -1 picket check write other
}

@test "control characters from the sandbox don't reach the terminal" {
    run picket -m sh -c '{ mkdir "$1"; } 2>/dev/null' - $'a\e[2J\n  picket allow write x'
    assert_contains 'a\x1b[2J\x0a'
    assert_lacks $'\e'
    assert_lacks $'\n  picket allow'
}

@test "an exception to a deny is set apart, and nothing is offered for what can't be allowed" {
    mkdir -p .git/hooks
    policy '{"network": {"deniedDomains": ["bad.test"]},
        "filesystem": {"allowWrite": ["."], "denyWrite": ["**/.env"]}}'
    fails_then_works -c 'echo >.env'
    assert_contains 'To override a deny rule'
    run picket -c 'echo >.git/hooks/pre-commit; echo >fence.json; curl -sf http://bad.test/'
    assert_contains 'network.deniedDomains "bad.test"'
    assert_contains 'outside the sandbox'
    assert_lacks 'picket allow'
}

@test "a denied command and a port of the host's get their own suggestions" {
    policy '{"command": {"deny": ["git version"]}}'
    fails_then_works git version
    start python3 -IS -m http.server -b 127.0.0.1 8123 >/dev/null 2>&1
    eventually listening 8123
    fails_then_works curl -sf --noproxy '' -o /dev/null http://localhost:8123/
    assert_contains 'picket allow local 8123'
}

@test "noise doesn't hide the cause, and a flood leaves a few lines" {
    run picket -c 'exec 2>/dev/null; mkdir __pycache__; echo >~/.bash_history; curl -sf http://ok.test/'
    assert_lacks pycache
    assert_equal "$(count_of 'picket allow')" 1
    run picket -c 'curl -s "http://h[1-200].test/" >/dev/null; curl -sf http://ok.test/'
    assert_contains 'picket allow domain ok.test'
    assert_contains 'and 195 more'
    ((${#lines[@]} < 20))
}

@test "a file beside the user's keys is offered alone, and with a caution" {
    mkdir ~/.ssh
    fails_then_works -c 'echo >>~/.ssh/known_hosts'
    assert_contains 'careful: this path can hold credentials'
    run -1 picket check write ~/.ssh/authorized_keys
}

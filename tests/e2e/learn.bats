# picket learn: a run with the network open and the workspace writable, and the policy it writes.

load "$TESTS/lib/common"
load "$TESTS/lib/servers"

setup_file() {
    start_servers
}

@test "the learned policy lets the command work, and no more" {
    mkdir -p src build/objects
    touch stamp
    local script='curl -sf http://ok.test/ >build/objects/$RANDOM && date >stamp &&
        curl -sf --noproxy "*" http://other.test/'
    run -0 picket learn -c "$script"
    assert_contains 'Learning: the command can reach any host' "${lines[0]}"
    assert_equal "$(picket config show 2>/dev/null | jq -cS .)" \
        '{"filesystem":{"allowWrite":["build/objects","stamp"]},"network":{"allowedDomains":["ok.test","other.test"]}}'
    run -0 picket -c "$script"
    run -1 picket touch src/new
    run -22 picket curl -sf http://bad.test/
}

@test "denies hold, and a policy in use is extended rather than changed" {
    policy '{"network": {"allowedDomains": ["ok.test"], "deniedDomains": ["bad.test"]},
        "filesystem": {"denyWrite": ["**/.env"]}}'
    cp fence.json "$OUTSIDE/before"
    clear_server_log
    run -0 picket learn -c 'curl -s http://{ok,other,bad}.test/; echo >.env; mkdir made'
    assert_never_reached "$BAD_ADDRESS"
    [[ ! -e .env ]]
    cmp fence.json "$OUTSIDE/before"
    assert_equal "$(sed 's|//.*||' fence.learned.jsonc | jq -c .)" \
        '{"extends":"./fence.json","network":{"allowedDomains":["other.test"]},"filesystem":{"allowWrite":["."]}}'
    assert_contains '//   url bad.test:80' "$(<fence.learned.jsonc)"
}

@test "a denied command is refused before the start" {
    policy '{"command": {"deny": ["curl | sh"]}}'
    run -1 picket learn -c 'curl -s http://ok.test/ | sh'
    assert_contains 'command blocked'
    [[ ! -e fence.learned.jsonc ]]
    run -0 picket learn -c 'curl -s http://ok.test/ | cat'
}

@test "a learned policy holds no arguments of a denied command" {
    policy '{"command": {"deny": ["git push"]}}'
    echo 'git push https://me:hunter2@git.test/; true' >script
    run -0 picket learn sh script
    assert_contains '//   command git (' "$(<fence.learned.jsonc)"
    assert_lacks hunter2 "$(<fence.learned.jsonc)"
}

@test "a write outside the workspace is never granted unasked" {
    local script='mkdir -p ~/.tool/cache'
    run -1 picket learn -c "$script"
    assert_contains "--allow-write '~/.tool/**'"
    [[ ! -e fence.jsonc && ! -e ~/.tool ]]
    # shellcheck disable=SC2088 # picket expands it
    run -0 picket learn --allow-write '~/.tool/**' -c "$script"
    rm -r ~/.tool
    run -0 picket -c "$script"
}

@test "another file is never replaced, and the command can't plant the output" {
    echo precious >notes
    run -1 picket learn -o notes touch ran
    [[ ! -e ran ]]
    run -0 picket learn -o out.jsonc -c 'ln -s notes out.jsonc; true'
    assert_equal "$(<notes)" precious
    run -0 picket learn -o out.jsonc true
    [[ -f out.jsonc.bak && ! -L out.jsonc ]]
}

@test "it refuses to make the home folder writable" {
    cd "$HOME"
    run -1 picket learn touch file
    assert_contains "run it in a project's folder"
    [[ ! -e file ]]
}

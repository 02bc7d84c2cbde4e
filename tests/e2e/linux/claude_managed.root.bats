# Claude Code's managed settings, which only root can write.
load "$TESTS/lib/common"
load "$TESTS/lib/agents"

@test "the files in managed-settings.d are applied" {
    local folder=/etc/claude-code/managed-settings.d
    mkdir -p "$folder"
    echo '{"permissions": {"deny": ["Bash(rm *)"]}}' >"$folder/10-team.json"
    shell_call 'rm x'
    assert_denied 10-team.json
    shell_call 'ls x'
    assert_contains 'picket -c' "$(wrapped)"
    picket hooks install --claude -t code
    picket hooks status
    echo '{"allowManagedHooksOnly": true}' >"$folder/20-hooks.json"
    run -1 picket hooks status
    assert_contains allowManagedHooksOnly
}

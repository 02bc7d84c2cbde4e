# Several parents, env.except, and the warnings of loading a policy.
# shellcheck disable=SC2016,SC2088 # picket expands ~ and ${NAME} itself
load "$TESTS/lib/common"
load "$TESTS/lib/policy"

@test "parents merge from left to right, and a shared one only once" {
    echo '{"command": {"deny": ["x", "y"]}, "limits": {"processes": 1}}' >base.json
    echo '{"extends": "./base.json", "remove": {"command": {"deny": ["x"]}}, "limits": {"processes": 2}}' >a.json
    echo '{"extends": "./base.json", "command": {"deny": ["z"]}, "limits": {"processes": 3}}' >b.json
    policy '{"extends": ["./a.json", "./b.json"]}'
    show
    assert_field '[.command.deny, .limits.processes]' '[["y","z"],3]'
}

@test "the numbers of parents and of files are limited" {
    local i
    for i in {1..26}; do echo '{}' >"$i.json"; done
    jq -n '{extends: [range(1; 17) | "./\(.).json"]}' >most.json
    show -s most.json
    jq -n '{extends: [range(1; 18) | "./\(.).json"]}' >more.json
    refused 'too many parents; the limit is 16' -s more.json
    jq -n '{extends: ["./most.json", (range(17; 27) | "./\(.).json")]}' >more.json
    refused 'limit of 24 files and templates' -s more.json
    echo '{"extends": ["code", 1]}' >more.json
    refused 'more.json:1:22: extends: expected a template' -s more.json
}

@test "-t takes a list; repeated, it takes the last and warns" {
    show -t git-readonly,local-dev-server
    assert_field '[.network.allowLocalBinding, (.command.deny | length > 0)]' '[true,true]'
    show -t local-dev-server -t git-readonly
    assert_field .network.allowLocalBinding null
    output=$stderr assert_contains '"local-dev-server" is ignored'
    refused 'template "" not found' -t code,
    run picket check url -t git-readonly,local-dev-server https://a.test
    assert_contains 'git-readonly,local-dev-server'
    picket allow -t git-readonly,local-dev-server domain a.test
    show
    assert_field '[.network.allowLocalBinding, (.command.deny | length > 0)]' '[true,true]'
}

# passed [FLAG...]: the names that start with MY_ or LD_MY and reach the command.
passed() {
    MY_A=1 MY_B=1 MY_TOKEN=1 LD_MY=1 picket --quiet "$@" -- env | grep -oE '^(MY_|LD_MY)[A-Z]*' | sort | xargs
}

@test "env.except lifts the denies of its file and its parents, unless they are narrower" {
    policy '{"env": {"deny": ["MY_*"], "except": ["MY_A", "LD_*"]}}'
    assert_equal "$(passed)" MY_A
    policy '{"env": {"deny": ["*", "MY_B"], "except": ["MY_*", "PATH"]}}'
    assert_equal "$(passed)" 'MY_A MY_TOKEN'
    echo '{"extends": "install", "env": {"except": ["MY_TOKEN"]}}' >other.json
    assert_equal "$(passed -t install)" 'MY_A MY_B'
    assert_equal "$(passed -s other.json)" 'MY_A MY_B MY_TOKEN'
}

@test "env.except lifts no child's deny, no always, and no proxy's password" {
    echo '{"env": {"deny": ["MY_*"], "except": ["MY_*"]}}' >parent.json
    assert_equal "$(passed -s parent.json)" 'MY_A MY_B MY_TOKEN'
    echo '{"extends": "./parent.json", "env": {"deny": ["MY_*"]}}' >child.json
    assert_equal "$(passed -s child.json)" ''
    user_policy '{"always": {"env": {"deny": ["MY_A"]}}}'
    echo '{"extends": "./parent.json", "env": {"except": ["MY_A"]},
           "network": {"parentProxy": "http://me:${MY_TOKEN}@proxy.test:3128"}}' >child.json
    assert_equal "$(passed -s child.json)" MY_B
}

@test "an unknown key in a client's policy is an error under --strict" {
    echo '{"network": {"denied_domains": ["a.test"]}}' >client.json
    policy '{"proxy": {"clients": [{"name": "a", "sources": ["127.0.0.1"], "policy": "./client.json"}]}}'
    run -1 timeout 20 picket proxy --strict --listen 127.0.0.1:8080
    assert_contains 'unknown key "network.denied_domains"'
    assert_contains 'this is an error'
}

@test "an unknown key is an error under --strict and under a hook" {
    local call='{"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "ls"}}'
    policy '{"filesystem": {"denyRead": ["a"]}}'
    picket --strict true
    run picket --claude-pre-tool-use <<<"$call"
    assert_lacks deny
    policy '{"filesystem": {"deny_read": ["a"]}}'
    run picket true
    assert_success
    run picket --strict true
    assert_failure
    assert_contains 'unknown key "filesystem.deny_read"'
    run picket --claude-pre-tool-use <<<"$call"
    assert_contains 'this is an error'
}

@test "a deny that was spoilt by pasting draws a warning, and fails lint" {
    local section key entry message
    mkdir secrets keys
    while IFS='|' read -r section key entry message; do
        printf '{"%s": {"%s": ["%s"]}}' "$section" "$key" "$entry" >pasted.json
        run picket config lint -s pasted.json
        assert_failure
        assert_contains "$message"
    done <<'END'
filesystem|denyRead|~/.ssh\u00a0|no-break
filesystem|denyRead|\u200b~/.ssh|invisible
filesystem|denyWrite|my\u2013keys|dash
filesystem|denyRead|\"~/.ssh\"|quotes
filesystem|denyRead|'~/.ssh'|quotes
filesystem|denyRead|~/.ssh ~/.aws|several
filesystem|denyRead|.env,.env.local|several
filesystem|denyRead|secrets keys|several
command|deny|git push \u2013force|dash
command|deny|git\u00a0push|no-break
command|deny|\"git push\"|quotes
command|deny|git push, npm publish|several
env|deny|MY_KEY\u200b|invisible
env|deny|A_KEY,B_KEY|several
ssh|deniedHosts|my\u2013host.test|dash
network|deniedDomains|a.test\u200b|a.test
network|deniedDomains|my\u2013host.test|host.test
END
}

@test "ordinary names draw no warning" {
    touch 'a – b' 'old .env'
    policy '{"filesystem": {"denyRead": ["a – b", "old .env", "Bücher/秘密", "Bob\u0027s files",
                "~/Library/Application Support/x", "{.env,.envrc}", "\u0645\u06cc\u200c\u0631"]},
             "command": {"deny": ["git commit -m \"a, b\"", "\"/opt/My App/run\""]},
             "env": {"deny": ["{A,B}_KEY"]}, "network": {"deniedDomains": ["bücher.test"]},
             "macos": {"mach": {"lookup": ["Apple CFPasteboard (x) [y]"]}}}'
    run picket --strict true
    assert_success
    assert_output ''
}

@test "import binds a project's deep deny to the project" {
    mkdir .claude
    echo '{"permissions": {"deny": ["Read(**/*token*)", "Read(*.pem)"]}}' >.claude/settings.json
    run --separate-stderr picket import --claude -f .claude/settings.json
    assert_success
    assert_contains '"./**/*token*"'
    assert_contains '"./**/*.pem"'
}

@test "a policy named after the program is not used, and the user is told" {
    echo '{"filesystem": {"allowWrite": ["."]}}' >picket.jsonc
    run -1 picket check write x
    assert_contains "$PROJECT/picket.jsonc: this file is not used; rename it to fence.jsonc"
    run -0 picket -s picket.jsonc true
    assert_output ''
    echo '{}' >fence.jsonc
    run -0 picket true
    assert_output ''
}

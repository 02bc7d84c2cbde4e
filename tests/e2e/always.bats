# The user's `always`, which holds under every other policy.
# shellcheck disable=SC2016,SC2088 # picket expands ~ and ${NAME} itself
load "$TESTS/lib/common"
load "$TESTS/lib/policy"

setup() {
    common_setup
    USER_FILE=$HOME/.config/fence/fence.json
    echo secret >"$HOME/diary"
    echo public >"$HOME/notes"
}

# only_diary_is_hidden [FLAG...]
only_diary_is_hidden() {
    run picket "$@" -- cat "$HOME/diary" "$HOME/notes"
    assert_lacks secret
    assert_contains public
}

@test "it holds under the user's policy, a template, a settings file and a project's policy" {
    user_policy '{"always": {"filesystem": {"denyRead": ["~/diary"]}}}'
    echo '{}' >other.json
    only_diary_is_hidden
    only_diary_is_hidden -t code
    only_diary_is_hidden -s other.json
    only_diary_is_hidden -s "$USER_FILE" --strict
    policy '{}'
    only_diary_is_hidden
}

@test "no exception, remove or allow lifts it, and the advice names the user's file" {
    user_policy '{"always": {"filesystem": {"denyRead": ["~/diary"]}}}'
    policy '{"extends": "@base", "remove": {"filesystem": {"denyRead": ["~/diary"]}},
             "filesystem": {"exceptRead": ["~/diary"]}}'
    only_diary_is_hidden
    assert_contains '"always" in your own policy holds it'
    run picket check read "$HOME/diary"
    assert_failure
    assert_contains "at $USER_FILE:1"
    assert_contains 'edit "always" in your own policy'
    assert_lacks managed
    run picket allow read "$HOME/diary"
    assert_failure
    only_diary_is_hidden
}

@test "it counts in a file that the user's policy extends, however else that is reached" {
    echo '{"always": {"filesystem": {"denyRead": ["~/diary"]}}}' >"$HOME/team.json"
    user_policy '{"extends": "~/team.json"}'
    only_diary_is_hidden -t code
    policy '{"extends": ["~/team.json", "@base"]}'
    only_diary_is_hidden
    assert_lacks 'is ignored'
    show -t code
    assert_equal "$(grep -c "\"always\" of user config: $HOME/team.json" <<<"$stderr")" 1
}

@test "a hook obeys it under a template" {
    local call='{"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "ls"}}'
    run picket --claude-pre-tool-use -t code,install <<<"$call"
    assert_lacks '"deny"'
    user_policy '{"always": {"command": {"deny": ["ls"]}}}'
    run picket --claude-pre-tool-use -t code,install <<<"$call"
    assert_contains '"deny"'
    assert_contains "$USER_FILE"
}

@test "anywhere else it draws a warning, and fails a strict run" {
    policy '{"always": {"command": {"deny": ["true"]}}}'
    run picket true
    assert_success
    assert_contains 'fence.json:1: "always" is ignored here'
    run picket --strict true
    assert_failure
}

@test "it grants nothing, and keeps a stricter value than its own" {
    user_policy '{"always": {"network": {"allowedDomains": ["a.test"], "mode": "host",
        "defaultAction": "ask", "sni": "strict"}, "limits": {"wallSeconds": 50}}}'
    echo '{"limits": {"wallSeconds": 90}}' >other.json
    show -s other.json
    assert_field '[.network, .limits.wallSeconds]' '[{"sni":"strict"},50]'
    output=$stderr assert_contains '"always" holds only denies and limits'
    output=$stderr assert_contains "overridden by \"always\" in $USER_FILE"
}

@test "the managed policy wins over it" {
    need_own_machine
    managed_policy '{"env": {"set": {"A": "managed"}}, "limits": {"wallSeconds": 10}}'
    user_policy '{"always": {"env": {"set": {"A": "mine", "B": "mine"}}, "limits": {"wallSeconds": 50}}}'
    show -t git-readonly
    assert_field '[.env.set.A, .env.set.B, .limits.wallSeconds]' '["managed","mine",10]'
}

@test "a broken or misspelt policy of the user's is reported under a template; a project's is not" {
    echo '{' >fence.json
    show -t code
    user_policy '{"allways": {}}'
    run picket -t code true
    assert_contains 'did you mean "always"'
    user_policy '{'
    refused 'your own policy is read for every run' -t code
    picket config init --force
    show -t code
}

@test "a template that drops the user's denyRead says so in one line" {
    user_policy '{"filesystem": {"denyRead": ["~/diary", "~/.ssh/work_key"]}}'
    run picket -t code true
    assert_success
    assert_contains 'drops its denyRead of "~/diary"; to keep a deny in every run, put it under "always"'
    assert_equal "${#lines[@]}" 1
    run picket -t code --quiet true
    assert_output ''
    run picket -t code-strict true
    assert_lacks drops
    echo '{"extends": "@base"}' >other.json
    run picket -s other.json true
    assert_output ''
}

@test "a project's proxy can't be a denied host, or be sent a hidden variable" {
    user_policy '{"always": {"network": {"deniedDomains": ["*.bad.test"]}, "env": {"deny": ["MY_*"]}}}'
    export MY_KEY=made-up OTHER=made-up
    policy '{"network": {"parentProxy": "http://proxy.bad.test:3128"}}'
    refused 'network.parentProxy uses proxy.bad.test, against network.deniedDomains'
    policy '{"network": {"upstreamProxy": "http://me:${MY_KEY}@proxy.test:3128"}}'
    refused 'network.upstreamProxy uses MY_KEY, against env.deny "MY_*" under "always"'
    policy '{"network": {"parentProxy": "http://me:${OTHER}@proxy.test:3128"}}'
    show
}

@test "the user's own proxy may take a hidden variable, but not get around a rule on addresses" {
    export MY_KEY=made-up
    user_policy '{"network": {"parentProxy": "http://me:${MY_KEY}@proxy.test:3128"},
                  "always": {"env": {"deny": ["MY_*"]}}}'
    run picket true
    assert_success
    user_policy '{"network": {"parentProxy": "http://proxy.test:3128", "allowedDomains": ["a.test"]},
                  "always": {"network": {"deniedAddresses": ["192.0.2.0/24"]}}}'
    run picket true
    assert_failure
    assert_contains "address rules of \"always\" in $USER_FILE"
}

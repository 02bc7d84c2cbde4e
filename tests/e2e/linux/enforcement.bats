# filesystem.enforcement "mounts", and who may choose it or allowNestedSandboxes.
# shellcheck disable=SC2016,SC2034,SC2088 # lib/files.bash reads FLAGS and KERNEL; picket expands ~

load "$TESTS/lib/common"
load "$TESTS/lib/policy"
load "$TESTS/lib/files" # last, for its `refused`

# can_nest [FLAG...]
can_nest() {
    [[ $(picket "$@" -- "$TOOLS/try_call" newuser 2>/dev/null) == 'newuser done' ]]
}

@test "mounts protect what exists, with no warning, also under --strict" {
    needs_broker
    needs_landlock 2
    put src/file secret "$OUTSIDE/file"
    repository
    put src/.env
    policy '{"extends": "code", "filesystem": {"enforcement": "mounts", "denyRead": ["secret"]}}'
    FLAGS=--strict
    allowed 'echo x >src/file' 'git commit -am next' 'mv src/file moved' 'touch .env'
    refused 'echo x >src/.env' 'rm src/.env' 'cat secret' 'touch .git/hooks/pre-commit' \
        'mv .git x' 'echo x >>.git/config' 'echo x >fence.json' "echo x >$OUTSIDE/file"
    assert_original src/.env "$OUTSIDE/file"
    run picket -- true
    assert_output ''
}

@test "mounts keep a denied file from being replaced by renaming a folder above it" {
    needs_broker
    put a/sec/{a.pem,my.key,other} hidden/deep/token plain/file web/.env
    repository lib
    policy '{"extends": "code", "filesystem": {"denyWrite": ["**/*.key"], "denyRead": ["**/token"]}}'
    FLAGS='--enforcement mounts'
    refused 'mv a/sec a/moved' 'mv a moved' 'mv lib moved' 'mv hidden moved' 'echo x >a/sec/a.pem'
    allowed 'mv plain moved' 'rm -r moved' 'mv a/sec/other a/sec/new' 'mv web site'
    FLAGS=--allow-nested
    local box='bwrap --unshare-user --dev-bind / /'
    refused "$box mv a/sec a/moved" "$box mv a moved" "$box mv lib moved"
    allowed "$box mv a/sec/new a/sec/other"
    assert_original a/sec/{a.pem,my.key}
}

@test "a denied file stays read-only when the working directory is pinned" {
    needs_broker
    put a/sec/my.key
    echo '{"filesystem": {"allowWrite": ["'"$PWD"'"], "denyWrite": ["'"$PWD"'/**/*.key"]}}' \
        >"$OUTSIDE/policy.json"
    cd a/sec
    FLAGS="--settings $OUTSIDE/policy.json --enforcement mounts"
    refused 'echo x >my.key' 'rm my.key' 'mv ../sec ../moved'
    allowed 'touch other'
}

@test "mounts warn of a tracked file that git can't update, and the remedy works" {
    needs_broker
    put .env.test
    repository
    run picket -t code --enforcement mounts -- true
    assert_contains "add $PWD/.env.test to filesystem.exceptWrite"
    run picket -t code -- true
    assert_output ''
    policy '{"extends": "code", "filesystem": {"exceptWrite": ["'"$PWD"'/.env.test"]}}'
    run picket --enforcement mounts -- rm .env.test
    assert_success
    assert_output ''
}

@test "under mounts, --fail-on-denial notices a refused write" {
    needs_broker
    put kept
    files '"allowWrite": ["."], "denyWrite": ["kept"], "enforcement": "mounts"'
    run -125 picket --fail-on-denial -c 'echo x >kept; true'
    run -0 picket --fail-on-denial -c 'echo x >other'
}

@test "the flag outranks the policy, either way" {
    needs_broker
    files '"allowWrite": ["."], "denyWrite": ["one", "two"], "enforcement": "mounts"'
    FLAGS='--enforcement broker' refused 'touch one'
    allowed 'touch one'
    files '"allowWrite": ["."], "denyWrite": ["one", "two"]'
    refused 'touch two'
    FLAGS='--enforcement mounts' allowed 'touch two'
    run picket --enforcement fast -- true
    assert_failure
    assert_contains mounts
}

@test "under mounts, command rules still bind descendants, and Landlock closes pipes" {
    needs_broker
    needs_landlock 2
    mkfifo "$OUTSIDE/pipe" pipe
    policy '{"filesystem": {"allowWrite": ["."]}, "command": {"deny": ["touch denied"]}}'
    FLAGS='--enforcement mounts'
    allowed 'touch other' ': <>pipe'
    refused 'name=denied; touch $name' ": <>$OUTSIDE/pipe"
    calls EPERM newuser
}

@test "under mounts, the monitor still names a refused write" {
    needs_broker
    run picket -m --enforcement mounts --allow-write . -- touch made "$OUTSIDE/file"
    assert_failure
    assert_contains "$OUTSIDE/file" "$(grep -v '^touch' <<<"$output")"
    [[ -e made ]]
}

@test "config plan says what each choice gives up" {
    run picket config plan --allow-write .
    assert_lacks 'Given up'
    run picket config plan --allow-write . --enforcement mounts
    assert_contains 'a missing one can be created'
    assert_lacks 'named pipes'
    run picket config plan --allow-write . --allow-nested
    assert_contains 'a missing one can be created'
    assert_contains 'named pipes'
}

@test "a project's policy needs trust for either" {
    for json in '{"allowNestedSandboxes": true}' '{"filesystem": {"enforcement": "mounts"}}'; do
        echo "$json" >fence.json
        run picket --trusted-only -- true
        assert_contains 'is not trusted'
        run ! can_nest --trusted-only
        picket trust
        run picket --trusted-only -- true
        assert_output ''
    done
}

@test "the managed policy and always can forbid either, flags included" {
    needs_broker
    files '"allowWrite": ["."], "denyWrite": ["new"]'
    can_nest --allow-nested
    for rules in '{"allowNestedSandboxes": false}' '{"filesystem": {"enforcement": "broker"}}'; do
        echo "$rules" >/etc/fence/managed.jsonc
        run ! can_nest --allow-nested
        rm /etc/fence/managed.jsonc
        user_policy "{\"always\": $rules}"
        run ! can_nest --allow-nested
        user_policy '{}'
    done
    echo "$rules" >/etc/fence/managed.jsonc
    FLAGS='--enforcement mounts' refused 'touch new'
    assert_contains 'is overridden' "$stderr"
}

@test "either is ignored, with a warning, where it would weaken a managed or always deny" {
    needs_broker
    files '"allowWrite": ["."]'
    echo '{"filesystem": {"denyWrite": ["**/.env"]}}' >/etc/fence/managed.jsonc
    FLAGS='--enforcement mounts' refused 'touch .env'
    assert_contains 'would weaken filesystem.denyWrite "**/.env" of /etc/fence' "$stderr"
    run ! can_nest --allow-nested
    rm /etc/fence/managed.jsonc
    user_policy "{\"always\": {\"filesystem\": {\"denyRead\": [\"$PWD/key\"]}}}"
    FLAGS='--enforcement mounts' refused 'touch key'
    assert_contains 'of "always" in' "$stderr"
    for rules in '{"limits": {"tmpSize": "1M"}}' '{"network": {"allowAllUnixSockets": false}}'; do
        user_policy "{\"always\": $rules}"
        run ! can_nest --allow-nested
    done
}

@test "a managed deny that mounts can hold leaves the choice alone" {
    needs_broker
    put ~/.ssh/key kept/file ~/.netrc
    files '"allowWrite": ["."], "denyWrite": ["new"]'
    echo '{"filesystem": {"denyRead": ["'"$HOME"'/.ssh"], "denyWrite": ["kept", "~/.profile"]}}' \
        >/etc/fence/managed.jsonc
    FLAGS='--enforcement mounts' allowed 'touch new'
    FLAGS='--enforcement mounts' refused 'touch kept/new' 'cat ~/.ssh/key'
    FLAGS='--allow-nested --strict' calls 'done' newuser
    echo '{"filesystem": {"denyRead": ["~/.netrc"]}}' >/etc/fence/managed.jsonc
    run picket --allow-nested -- "$TOOLS/try_call" newuser
    assert_contains 'newuser done'
    assert_contains "doesn't hide a file that the host creates or replaces"
}

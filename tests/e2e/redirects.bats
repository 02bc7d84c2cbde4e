# Symlinks that a repository or an earlier run could have put under a grant or an exception.
# shellcheck disable=SC2088 # picket expands ~ itself
load "$TESTS/lib/common"
load "$TESTS/lib/policy"

# assert_not_followed LINK [FLAG...]: a run goes ahead, and says so in one line.
assert_not_followed() {
    run --separate-stderr picket "${@:2}" true
    assert_success
    assert_equal "${#stderr_lines[@]}" 1
    assert_contains 'a symlink is not followed' "$stderr"
    assert_contains "through the symlink $1" "$stderr"
}

@test "a committed symlink doesn't lead a grant out of the project until the user consents" {
    user_policy '{"filesystem": {"allowWrite": ["dist"]}}'
    ln -s .. dist
    assert_not_followed "$PROJECT/dist"
    run ! picket touch dist/outside/made
    run ! picket check write "$OUTSIDE/made"
    picket trust
    run -0 picket touch dist/outside/made
    assert_equal "${#lines[@]}" 1
    assert_contains 'may write your whole home folder' "$output"

    ln -sfn "$HOME" dist
    assert_not_followed "$PROJECT/dist"
    ln -sfn .. dist
    picket trust --revoke
    assert_not_followed "$PROJECT/dist"
}

@test "a project's own policy needs that consent too, with or without requireTrust" {
    echo '{"filesystem": {"allowWrite": ["dist"]}}' >fence.json
    ln -s "$OUTSIDE" dist
    assert_not_followed "$PROJECT/dist"
    run ! picket touch dist/made
    user_policy '{"requireTrust": true}'
    run -1 picket true
    assert_contains 'picket trust'
    picket trust
    picket touch dist/made
}

@test "a symlink that an earlier run left in a cache doesn't widen the next run's grant" {
    mkdir ~/.cache
    picket -t code ln -s "$HOME" ~/.cache/tool
    echo '{"filesystem": {"allowWrite": ["~/.cache/tool"]}}' >"$OUTSIDE/tool.json"
    assert_not_followed "$HOME/.cache/tool" -s "$OUTSIDE/tool.json"
    assert_contains "picket trust -s $OUTSIDE/tool.json" "$stderr"
    run ! picket -s "$OUTSIDE/tool.json" touch ~/made
    assert_not_followed "$HOME/.cache/tool" --allow-write '~/.cache/tool'
    picket trust -s "$OUTSIDE/tool.json"
    picket -s "$OUTSIDE/tool.json" touch ~/made
}

@test "a symlink doesn't lead an exception to a secret, even inside the project" {
    mkdir ~/keys secrets
    echo made-up | tee ~/keys/key >secrets/key
    user_policy '{"filesystem": {"denyRead": ["~/keys", "secrets"], "exceptRead": ["public"]}}'
    local target
    for target in ~/keys secrets; do
        ln -sfn "$target" public
        assert_not_followed "$PROJECT/public"
        run ! picket cat public/key
    done
    picket trust
    run -0 picket cat public/key
}

@test "symlinks inside the project, and those of dotfiles, are followed unasked" {
    mkdir -p out/debug "$OUTSIDE"/{cache,tool} ~/.config
    ln -s out/debug build
    ln -s "$OUTSIDE/cache" ~/.cache
    ln -s "$OUTSIDE/tool" ~/.config/tool
    user_policy '{"filesystem": {"allowWrite": ["build", "~/.cache/**", "~/.config/tool"]}}'
    run -0 picket touch build/a ~/.cache/a ~/.config/tool/a
    assert_output ''
    ln -sfn ~/.ssh ~/.config/tool
    assert_not_followed "$HOME/.config/tool"
}

@test "a target in a trust record of release 0.1.0 counts as consent" {
    echo '{"filesystem": {"allowWrite": ["dist"]}}' >fence.json
    ln -s "$OUTSIDE" dist
    local file=$PROJECT/fence.json folder=$HOME/.local/state/picket/trust name digest
    name=$(printf %s "$file" | sha256sum) digest=$(sha256sum <"$file")
    mkdir -p "$folder"
    printf '{"v": 1, "policy": "%s", "files": {"%s": "%s"}, "targets": ["%s"]}\n' \
        "$file" "$file" "${digest%% *}" "$OUTSIDE" >"$folder/${name%% *}.json"
    run -0 picket touch dist/made
    assert_output ''
    ln -sfn "$HOME" dist
    assert_not_followed "$PROJECT/dist"
}

@test "a wildcard among the dotfiles grants files there, but no symlink" {
    ! on_macos || skip 'Seatbelt refuses symlinks only where a rule of the same policy leads'
    picket -t code touch ~/.claude.other
    run ! picket -t code ln -s ~/.local/bin ~/.claude.json
    [[ ! -L ~/.claude.json ]]
}

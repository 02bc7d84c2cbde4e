# `picket allow`.
# shellcheck disable=SC2016,SC2088 # picket, not the shell, reads ~ and $
load "$TESTS/lib/common"
load "$TESTS/lib/policy"

allow() {
    run picket allow "$@"
    assert_success
}

project_state() {
    ls -A
    cat fence.json* 2>/dev/null || true
}

# not_allowed MESSAGE ARG...: it must fail, say so, and leave the project as it was.
not_allowed() {
    local before
    before=$(project_state)
    run picket allow "${@:2}"
    assert_status 1
    assert_contains "$1"
    assert_equal "$(project_state)" "$before"
}

@test "a first grant makes a policy at the git root, on top of the user's" {
    user_policy '{"allowPty": true}'
    git init -q .
    mkdir sub
    cd sub
    allow domain A.Test. '*.b.test:443'
    assert_contains "Created $PROJECT/fence.jsonc"
    show
    assert_field . '{"allowPty":true,"network":{"allowedDomains":["a.test","*.b.test:443"]}}'
    assert_equal "$(cat "$HOME/.config/fence/fence.json")" '{"allowPty": true}'
}

@test "a new policy extends the template, or the policy above the repository" {
    policy '{"allowPty": true}'
    git init -q a/b
    git init -q c
    cd a/b
    allow domain a.test
    assert_equal "$(jq -r .extends fence.jsonc)" ../../fence.json
    cd ../../c
    allow -t install domain a.test
    assert_contains 'without --template'
    assert_equal "$(jq -r .extends fence.jsonc)" install
}

@test "comments, layout, line ends, encoding and mode are kept, and so is a backup" {
    printf '// top\r\n{\r\n\t"network": {\r\n\t\t"allowedDomains": [\r\n\t\t\t"a.test" // why\r\n\t\t]\r\n\t}\r\n}' >plain
    iconv -t UTF-16 plain >fence.json
    chmod 600 fence.json
    allow domain b.test
    sed 's|"a.test" // why\r|"a.test", // why\r\n\t\t\t"b.test"\r|' plain | iconv -t UTF-16 | cmp - fence.json
    iconv -t UTF-16 plain | cmp - fence.json.bak
    assert_equal "$(stat -c %a fence.json fence.json.bak)" $'600\n600'
}

@test "a write that fails, as on a full disk, leaves the policy and the old backup whole" {
    printf '{} // %02000d\n' 0 | tee before >fence.json
    echo '{} // older' >fence.json.bak
    run -1 bash -c 'trap "" XFSZ; ulimit -f 1; picket allow domain a.test'
    assert_contains "can't write"
    cmp before fence.json
    assert_equal "$(cat fence.json.*)" '{} // older'
    allow domain a.test
    cmp before fence.json.bak
}

@test "a link in the backup's place is not followed" {
    policy '{}'
    echo precious >"$OUTSIDE/file"
    ln -s "$OUTSIDE/file" fence.json.bak
    allow domain a.test
    assert_equal "$(cat "$OUTSIDE/file" fence.json.bak)" $'precious\n{}'
}

@test "a policy that is a link is edited only if it stays in the project" {
    echo '{}' | tee "$OUTSIDE/file" >inside.json
    ln -s "$OUTSIDE/file" fence.json
    not_allowed 'a symlink out of the project' domain a.test
    ln -sf inside.json fence.json
    allow domain a.test
    [[ -L fence.json && -f inside.json.bak ]]
}

@test "what is allowed already changes nothing" {
    policy '{"network": {"allowedDomains": ["*.a.test"]}}'
    allow domain x.a.test
    assert_output 'Already allowed: x.a.test'
    [[ ! -e fence.json.bak ]]
}

@test "a granted path can then be written, and its neighbours can't" {
    mkdir -p "$HOME/data" 'app/[id]' app/i 'a*'
    allow write "$HOME/data" 'app/[id]' 'a[*]'
    run picket sh -c 'touch ~/data/x "app/[id]/x" "a*/x"'
    assert_success
    run picket touch app/i/x
    assert_failure
    assert_equal "$(jq -r '.filesystem.allowWrite[0]' fence.jsonc)" \~/data
}

@test "a granted path may be missing, or in the host's /tmp" {
    local folder
    folder=$(mktemp -d -p /tmp)
    allow write '~/.tool/**' "$folder"
    picket sh -c "mkdir -p ~/.tool/a && touch $folder/x"
    [[ -d $HOME/.tool/a && -e $folder/x ]]
}

@test "a path granted from a subfolder means the same from every folder" {
    policy '{}'
    mkdir -p sub/out
    (cd sub && picket allow write out)
    picket check write sub/out/x
    run ! picket check write out/x
}

@test "a path granted from a subfolder still holds in another checkout" {
    git init -q
    mkdir base
    (cd base && picket allow write .)
    assert_equal "$(jq -c '[.workspace, .filesystem.allowWrite]' fence.jsonc)" '["project",["./base"]]'
    cp -R . "$OUTSIDE/clone"
    cd "$OUTSIDE/clone/base"
    picket check write x
    run ! picket check write ../x
}

@test "a grant from a subfolder doesn't move the policy's other relative grants" {
    mkdir sub other
    policy '{"filesystem": {"allowWrite": ["."]}}'
    cd sub
    run -0 picket allow write .
    assert_lacks workspace
    run -0 picket allow write ../other
    assert_contains 'fits only your checkout'
    picket check write ../other/x
    run ! picket check write ../x
    (cd .. && policy '{"filesystem": {"allowWrite": ["$out"]}}')
    run -0 picket allow write .
    run ! picket check write '../$out/x'
}

@test "a deny in the way gets an exception for that path alone" {
    policy '{"extends": "code", "filesystem": {"denyRead": ["secrets"]}}'
    allow read secrets/a
    allow write .env secrets/a
    allow read '~/.aws/config'
    run jq -cS .filesystem fence.json
    assert_output '{"denyRead":["secrets"],"denyWrite":["~/.aws/config"],"exceptRead":["./secrets/a","~/.aws/config"],"exceptWrite":["./.env"]}'
    picket check write .env
    touch .env.local
    run ! picket check write .env.local
    run ! picket check read secrets/b
}

@test "a deny of just that host is dropped; a wider one is not" {
    policy '{"extends": "code", "network": {"deniedDomains": ["a.test", "*.b.test"]}}'
    allow domain a.test statsig.anthropic.com
    picket check url a.test
    picket check url statsig.anthropic.com
    not_allowed 'denied by network.deniedDomains "*.b.test"' domain x.b.test
}

@test "a local port is opened although the loopback is switched off" {
    policy '{"network": {"allowLocalOutbound": false}}'
    allow local 5432
    picket check url localhost:5432
    run ! picket check url localhost:5433
}

@test "a command is allowed despite its deny, and its siblings stay denied" {
    allow -t code command 'git push origin'
    picket check command 'git push origin main'
    run ! picket check command 'git push fork'
    not_allowed 'in quotes' command git rebase
}

@test "the home folder and all above it are refused, under any spelling" {
    ln -s "$HOME" link
    local path
    for path in / \~ "$HOME/" '~/**' '~/*' '~/.*' "$ROOT" .. link '/*'; do
        not_allowed 'the whole home folder' write "$path"
    done
    allow write '~/.tool*'
}

@test "protected paths and managed denies are refused" {
    git init -q .
    policy '{"filesystem": {"allowWrite": ["."]}}'
    managed_policy '{"network": {"deniedDomains": ["bad.test"]}, "filesystem": {"denyRead": ["/srv"]}}'
    not_allowed 'it is protected' write fence.json
    not_allowed 'it is protected' write .git/hooks/pre-commit
    not_allowed 'it is protected' write '~/.bashrc'
    not_allowed managed.jsonc domain ok.test bad.test
    not_allowed managed.jsonc read /srv/x
}

@test "bad input and broken policies are refused" {
    not_allowed 'domain|request|package|read|write|command|local|env|socket|git-config|git|ssh|ssh-command VALUE' host a.test
    not_allowed '"a.test"' domain https://a.test/x
    not_allowed 'from 1 to 65535' local 0
    policy '{"network": 1}'
    not_allowed fence.json:1:13 domain a.test
}

@test "--settings names the file, but never the user's own" {
    echo '{}' >other.json
    allow -s other.json domain a.test
    picket check -s other.json url a.test
    user_policy '{}'
    not_allowed 'edit it by hand' -s "$HOME/.config/fence/fence.json" domain a.test
    ln -s "$HOME/.config/fence/fence.json" fence.json
    not_allowed 'edit it by hand' domain a.test
    cd "$HOME"
    not_allowed 'more than one project' domain a.test
}

@test "grants made at the same moment all stay" {
    local n pids=()
    for n in {1..6}; do
        picket allow domain "h$n.test" >/dev/null &
        pids+=($!)
    done
    wait "${pids[@]}"
    assert_equal "$(jq '.network.allowedDomains | length' fence.jsonc)" 6
}

@test "a grant that reaches credentials or programs comes with a caution" {
    run -0 picket allow write ~/.config ~/.local/bin/tool
    assert_contains 'Careful: ~/.config can hold credentials'
    assert_contains 'Careful: ~/.local/bin/tool can hold programs'
    run -0 picket allow write ~/.config/tool
    assert_lacks Careful
}

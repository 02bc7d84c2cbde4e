# Whatever picket stops, it explains: also after a success, and where nothing was seen to be denied.

load "$TESTS/lib/common"
load "$TESTS/lib/report"

start_agent() {
    export SSH_AUTH_SOCK=$OUTSIDE/agent.$$
    start ssh-agent -D -a "$SSH_AUTH_SOCK" >/dev/null
    eventually test -S "$SSH_AUTH_SOCK"
    ssh-keygen -q -t ed25519 -N '' -f "$OUTSIDE/key"
    ssh-add -q "$OUTSIDE/key"
}

@test "an install whose script calls home and edits .bashrc gets one line" {
    touch ~/.bashrc
    echo '{"name": "app", "version": "1.0.0", "scripts": {"postinstall":
        "curl -s http://home.test/ >/dev/null; { echo x >>~/.bashrc; } 2>/dev/null; true"}}' >package.json
    run -0 picket -t install npm install --silent --no-audit
    assert_output "picket: the command succeeded, but the sandbox didn't let it reach home.test:80, write ~/.bashrc"
    run -0 picket --quiet -t install npm install --silent --no-audit
    assert_output ''
}

@test "routine denials are silent after a success, and pass --fail-on-denial" {
    run -0 picket --fail-on-denial -c 'exec 2>/dev/null; mkdir __pycache__ ~/.cache; echo >~/.bash_history; true'
    assert_output ''
    assert_contains __pycache__ "$(picket log)"
}

@test "--fail-on-denial turns only a success with a denial into 125" {
    run -125 picket --fail-on-denial -c 'touch file; true'
    assert_contains 'picket allow write'
    run -125 picket --quiet --fail-on-denial -c 'curl -s -o /dev/null http://bad.test/'
    assert_output ''
    run -3 picket --fail-on-denial -c 'touch file; exit 3'
    run -0 picket --fail-on-denial --allow-write . -c 'touch file; true'
}

@test "a hidden variable is named only if the command line, a script or a tool's settings mention it" {
    export API_TOKEN=made-up OTHER_TOKEN=made-up NPM_TOKEN=made-up
    policy '{"env": {"deny": ["*_TOKEN"]}}'
    run -1 picket false
    assert_output ''
    run -0 picket -c 'echo -n $API_TOKEN'
    assert_output ''
    fails_then_works -c 'test -n "$API_TOKEN"'
    assert_contains 'picket allow env API_TOKEN'
    assert_lacks OTHER_TOKEN
    assert_lacks made-up
    echo 'test -n "$OTHER_TOKEN"' >deploy.sh
    fails_then_works sh deploy.sh
    assert_contains 'deploy.sh mentions it'
    echo '//registry.test/:_authToken=${NPM_TOKEN}' >.npmrc
    echo '{}' >package.json
    mkdir ~/.npm
    run -1 picket --allow-write ~/.npm npm --no-update-notifier run missing
    assert_contains 'picket allow env NPM_TOKEN'
}

@test "allow env and --allow-env pass one variable, through a deny and an allow list" {
    export A_TOKEN=a B_TOKEN=b PLAIN=p
    local show='echo "$A_TOKEN,$B_TOKEN,$PLAIN"'
    policy '{"env": {"deny": ["*_TOKEN"]}}'
    assert_equal "$(picket --allow-env A_TOKEN -c "$show")" a,,p
    policy '{"env": {"deny": ["*_TOKEN"], "allow": ["B_TOKEN"]}}'
    assert_equal "$(picket --allow-env A_TOKEN -c "$show")" a,,
    run -1 picket check env A_TOKEN
    assert_contains 'picket allow env A_TOKEN'
    run -0 picket check --allow-env A_TOKEN env A_TOKEN
    picket allow env A_TOKEN
    assert_equal "$(picket -c "$show")" a,,
    run -0 picket check env A_TOKEN
}

@test "what is no variable's name, or can never pass, is refused" {
    local name
    for name in '*' A=made-up '$A' LD_PRELOAD; do
        run -1 picket allow env "$name"
        assert_lacks made-up
        run -1 picket --allow-env "$name" true
        assert_lacks made-up
    done
    [[ ! -e fence.jsonc ]]
}

@test "the SSH agent is offered by its variable, and then works" {
    start_agent
    policy '{"env": {"deny": ["SSH_AUTH_SOCK"]}}'
    run -1 picket check socket "$SSH_AUTH_SOCK"
    run -0 picket --allow-socket "$SSH_AUTH_SOCK" --allow-env SSH_AUTH_SOCK ssh-add -l
    fails_then_works ssh-add -l
    assert_contains "picket allow socket '\$SSH_AUTH_SOCK'"
    assert_contains 'prefer ssh.mode "gateway"'
    run -0 picket check socket "$SSH_AUTH_SOCK"
    run -1 picket check socket "$OUTSIDE/other"
}

@test "a private key is never offered" {
    start_agent
    mkdir ~/.ssh
    cp "$OUTSIDE/key" ~/.ssh/id_ed25519
    policy '{"filesystem": {"denyRead": ["~/.ssh"]}}'
    run -1 picket -m cat ~/.ssh/id_ed25519
    assert_contains 'picket allow socket'
    assert_lacks 'picket allow read'
}

@test "a program that can't be read is named" {
    printf '#!/bin/sh\n' >"$OUTSIDE/tool"
    chmod +x "$OUTSIDE/tool"
    policy '{"filesystem": {"defaultDenyRead": true, "allowRead": ["."]}}'
    PATH=$OUTSIDE:$PATH run -127 picket -c tool
    assert_contains 'a program must be readable to run'
    run_suggestions
    PATH=$OUTSIDE:$PATH run -0 picket -c tool
}

@test "a write that the project's root would allow is explained as such" {
    git init -q
    mkdir src
    policy '{"filesystem": {"allowWrite": ["."]}}'
    cd src
    run -1 picket touch ../file
    assert_contains '"workspace": "project"'
    assert_lacks 'picket allow'
    run -1 picket check write ../file
    run -0 picket check --workspace .. write ../file
    run -0 picket --workspace "$PROJECT" touch ../file
    run -1 picket touch "$OUTSIDE/file"
    assert_lacks workspace
}

@test "a temporary name is never offered" {
    echo old >~/.toolrc
    run picket sed -i s/old/new/ ~/.toolrc
    assert_contains 'a temporary name'
    assert_lacks 'picket allow'
    fails_then_works -c 'echo new >~/.toolrc.$RANDOM.tmp && mv ~/.toolrc.*.tmp ~/.toolrc'
    assert_contains "picket allow write '~/.toolrc*'"
    mkdir "$OUTSIDE/work"
    fails_then_works mktemp -d -p "$OUTSIDE/work"
    [[ $output == *"picket allow write $OUTSIDE/work" ]]
}

@test "a range of local ports opens those and no others" {
    run -0 picket check --allow-local 8201-8203 url localhost:8203
    run -1 picket check --allow-local 8201-8203 url localhost:8204
    run -0 picket config plan --allow-local 8201-8203 --allow-domain ok.test
    assert_contains ok.test
    picket allow local 8201-8202
    run -0 picket check url localhost:8202
    run -1 picket check url localhost:8200
    local range
    for range in 9-8 0-5 1- 1-65536 1-2-3 1-5000; do
        run -1 picket --allow-local "$range" true
        assert_contains range
    done
}

@test "allow git-config stores one key, and no wildcard" {
    run -0 picket allow git-config core.hooksPath
    assert_contains 'Added "core.hooksPath" to filesystem.allowGitConfigKeys'
    run -0 picket allow git-config core.hooksPath
    assert_contains 'Already allowed'
    run -1 picket allow git-config 'core.*'
    run -1 picket allow git-config core
}

@test "the log is filtered by kind and time" {
    picket --quiet -c 'touch file 2>/dev/null; curl -s -o /dev/null http://bad.test/'
    echo '{"v":1,"ts":"2020-01-02T03:04:05.000Z","allowed":false,"kind":"url","subject":"old.test","program":"wget"}' \
        >"$(audit_log).2020-01-02"
    run -0 picket log --kind url
    assert_contains bad.test
    assert_contains 'by wget'
    assert_lacks "$PROJECT/file"
    run -0 picket log --since 1h
    assert_contains "$PROJECT/file"
    assert_lacks old.test
    assert_contains old.test "$(picket log --since 2020-01-02T03:04:05Z)"
    assert_lacks old.test "$(picket log --since '2020-01-02 03:05')"
    local time
    for time in '' h 5 -1h 2020-02-30 2020-13-01 2020-01-02T25:00 yesterday; do
        run -1 picket log --since "$time"
    done
}

@test "log --follow prints each new record once, from before the log exists to after it is rotated" {
    start picket log --follow --kind url >"$OUTSIDE/seen"
    picket --quiet -c 'touch file 2>/dev/null; curl -s -o /dev/null http://one.test/'
    eventually grep -q one.test "$OUTSIDE/seen"
    mv "$(audit_log)" "$OUTSIDE/rotated"
    picket --quiet curl -s -o /dev/null http://two.test/
    eventually grep -q two.test "$OUTSIDE/seen"
    assert_equal "$(grep -c . "$OUTSIDE/seen")" 2
}

@test "a checkout that leaves a protected file says how to finish, and that works" {
    git init -q -b main
    git config user.name Tester
    git config user.email tester@example.test
    mkdir .vscode
    echo old | tee .vscode/settings.json >plain
    git add -A
    git commit -qm old
    git switch -qc next
    echo new | tee .vscode/settings.json >plain
    git commit -qam new
    git switch -q main
    run -0 picket -t code git switch next
    assert_contains "git couldn't update .vscode/settings.json;"
    assert_equal "$(cat plain .vscode/settings.json)" $'new\nold'
    assert_contains +new "$(bash -c "$(grep '^  git ' <<<"$output")")"
    assert_equal "$(git status --porcelain)" ''
}

@test "a checkout of a branch without the policy says how to switch back, and that works" {
    git init -q -b main
    git config user.name Tester
    git config user.email tester@example.test
    git commit -q --allow-empty -m old
    git branch old
    echo '{"extends": "code"}' >fence.jsonc
    git add -A
    git commit -qm policy
    run -0 picket git switch old
    assert_contains "git couldn't remove fence.jsonc,"
    assert_contains 'git add'
    assert_lacks 'git restore'
    run -1 picket git switch main
    picket git add fence.jsonc
    picket git switch main
    assert_equal "$(git status --porcelain)" ''
}

@test "a secret that git can't remove is not offered for staging" {
    git init -q
    echo A=made-up >.env
    run -1 picket -t code --allow-command 'git clean' git clean -f
    assert_contains "git couldn't remove .env,"
    assert_lacks 'git add'
}

@test "a refused git mv is not taken for a checkout that needs finishing" {
    ! on_macos || skip "macOS doesn't tell a rename from another write"
    git init -q
    mkdir .vscode
    touch .vscode/settings.json
    git add -A
    run -128 picket -t code git mv .vscode/settings.json moved
    assert_contains 'protected ".vscode"'
    assert_lacks 'git restore'
}

@test "check agrees with a run on a listed socket in a hidden folder" {
    start_agent
    policy "{\"filesystem\": {\"denyRead\": [\"$OUTSIDE\"]}}"
    run -1 picket check --allow-socket "$SSH_AUTH_SOCK" socket "$SSH_AUTH_SOCK"
    run -2 picket --allow-socket "$SSH_AUTH_SOCK" ssh-add -l
    assert_contains 'it is hidden'
}

@test "a hidden file is named if the command line names it and the command fails" {
    echo A=made-up >.env
    policy '{"extends": "install"}'
    run -1 picket false
    assert_output ''
    run -0 picket echo .env
    assert_output .env
    run -1 picket false --env-file=.env
    assert_contains 'picket allow read .env'
    fails_then_works cat .env
    assert_contains 'the command line names it'
}

@test "a hidden file that the command line only mentions, excludes or writes is not blamed" {
    echo A=made-up | tee .env >'my secret'
    policy '{"filesystem": {"denyRead": [".env", "my secret"]}}'
    run -1 picket false -m 'ignore .env' --exclude=.env
    assert_output ''
    run -1 picket -c 'false -m "ignore .env" && echo >.env'
    assert_output ''
    run -1 picket -c 'false -m "a b" <.env'
    assert_contains 'picket allow read .env'
    run -1 picket -c "cat 'my secret'"
    assert_contains 'the command line names it'
}

@test "a file in the host's /tmp is explained, and can be allowed" {
    ! on_macos || skip 'the sandbox has no /tmp of its own on macOS'
    local file
    file=$(mktemp /tmp/input.XXXXXX)
    echo text >"$file"
    fails_then_works cat "$file"
    assert_contains 'the sandbox has a /tmp of its own'
    run -1 picket grep missing "$file"
    assert_output ''
}

@test "a hidden key is named, but not offered, when git fails over SSH with no agent" {
    mkdir ~/.ssh
    echo made-up >~/.ssh/id_ed25519
    git init -q
    git remote add origin work:acme/app.git
    export GIT_SSH_COMMAND=false
    run -128 picket -t code git fetch
    assert_contains 'ssh logs in with it'
    assert_contains 'set ssh.mode to "gateway"'
    assert_lacks 'picket allow'
    run -1 picket -t code cat ~/.ssh/id_ed25519
    assert_contains 'keep the key hidden'
    assert_lacks 'picket allow'
    git remote set-url origin "file://$OUTSIDE/missing.git"
    run -128 picket -t code git fetch
    assert_lacks id_ed25519
}

@test "git status is silent under git-readonly, where a commit is explained" {
    git init -q
    touch file
    git add file
    run -0 picket --fail-on-denial -t git-readonly git status --short
    assert_output 'A  file'
    run -128 picket -t git-readonly git commit -m Start
    assert_contains .git/index.lock
}

@test "a commit that fails for want of its signing key is explained" {
    mkdir ~/.ssh
    ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519
    git init -q
    git config --global user.name Tester
    git config --global user.email tester@example.test
    git config --global user.signingKey ~/.ssh/id_ed25519.pub
    git config --global gpg.format ssh
    run -128 picket -t code git commit -S --allow-empty -m Start
    assert_contains ssh.allowSigning
    assert_lacks 'picket allow'
    run -1 picket -t code git commit -m Nothing
    assert_lacks picket:
}

@test "an allowed host that can't be reached is named with the cause, after a failure alone" {
    ! on_macos || skip 'it needs an address of the test network'
    add_host 198.51.100.77 closed.test
    run -56 picket --allow-domain closed.test curl -s https://closed.test/
    assert_contains 'the policy allows it, but there was no way to reach closed.test:443'
    assert_contains refused
    HTTPS_PROXY=http://closed.test:3128 run -56 picket --allow-domain ok.test curl -s https://ok.test/
    assert_contains 'in HTTPS_PROXY'
    run -0 picket --allow-domain closed.test -c 'curl -s https://closed.test/; true'
    assert_output ''
}

@test "a push that an untrusted policy would allow points to picket trust" {
    ! on_macos || skip 'macOS has no SSH gateway'
    echo '{"extends": "agent", "git": {"push": {"git.test/a/b": ["refs/heads/x"]}}}' >fence.json
    run -1 picket git push </dev/null
    assert_contains 'until you read them and run `picket trust`'
    assert_lacks 'picket allow'
    picket trust
    run -0 picket check command 'git push'
}

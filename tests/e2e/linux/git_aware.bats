# Everyday git work under the protections, and what must stay refused beside it.
# shellcheck disable=SC2034,SC2016 # lib/files.bash reads FLAGS and KERNEL

load "$TESTS/lib/common"
load "$TESTS/lib/files"

setup_file() {
    needs_broker
}

# Makes $OUTSIDE/upstream, which https://git.test/upstream stands for. Its branch `next` changes
# the tracked files whose names look like secrets.
upstream() {
    local top=$OUTSIDE/upstream
    put "$top"/{.env.test,api/.env,certs/dev.pem,src/main.c,docs/page}
    repository "$top"
    git -C "$top" switch -qc next
    echo changed | tee "$top"/{.env.test,api/.env,certs/dev.pem,certs/new.pem} >/dev/null
    git -C "$top" add -A
    git -C "$top" commit -qm next
    git -C "$top" switch -q main
    git config --global "url.$OUTSIDE/.insteadOf" https://git.test/
    git config --global protocol.file.allow always
    FLAGS='-t code'
}

cloned() {
    upstream
    git clone -q https://git.test/upstream .
}

@test "tracking, new remotes, identity and sparse checkout are saved in a protected config" {
    cloned
    git init -q --bare "$OUTSIDE/fork"
    FLAGS="--allow-write . --allow-write $OUTSIDE/fork"
    allowed 'git switch next' 'git remote add fork https://git.test/fork' \
        'git remote add other git@git.test:me/other.git' 'git switch -c topic' \
        'git push -u fork topic' 'git branch -m renamed' 'git config user.name "A # B"' \
        'git sparse-checkout set src'
    assert_equal "$(git config branch.next.remote) $(git config branch.renamed.remote)" 'origin fork'
    assert_equal "$(git config user.name)" 'A # B'
    assert_missing docs .git/config.lock
    allowed 'git sparse-checkout disable' 'test -e docs/page'
}

@test "keys that run a program or move a remote are refused, and leave the config as it was" {
    cloned
    cp .git/config "$ROOT/before"
    refused 'git config core.fsmonitor x' 'git config alias.st "!x"' 'git config include.path x' \
        'git remote set-url origin https://git.test/other' 'git config --remove-section remote.origin' \
        'git remote set-url --add origin https://git.test/other' \
        'git remote set-url --push origin https://git.test/other' 'git remote add x ext::x' \
        'git remote add x ./x' 'git config branch.main.remote src' \
        'git config submodule.x.update "!x"' 'git config --unset core.bare' \
        'git config -f .git/config.worktree core.fsmonitor x' \
        'git config -f .git/config.worktree remote.origin.url https://git.test/other' \
        'echo >>.git/config' 'cp .git/config x && mv x .git/config' 'rm .git/config'
    cmp .git/config "$ROOT/before"
    assert_missing .git/config{.lock,.worktree}
    allowed 'git config user.name Me'
}

@test "a descriptor of the lock can't change the config after the check" {
    cloned
    allowed 'set -C; exec 3>.git/config.lock; cat .git/config >&3; mv .git/config{.lock,} &&
        printf "[core]\nfsmonitor = x\n" >&3'
    run -1 git config core.fsmonitor
}

@test "a lock that git holds outside can't be opened, removed or replaced" {
    cloned
    put .git/config.lock
    refused 'echo x >>.git/config.lock' 'rm .git/config.lock' 'touch x && mv x .git/config.lock' \
        'mv .git/config{.lock,}' 'ln .git/config.lock y'
    assert_original .git/config.lock
}

@test "a refused key is named, and allowGitConfigKeys allows it alone" {
    repository
    files '"allowWrite": ["."]'
    run picket -m -c 'git config core.hooksPath .husky/_'
    assert_contains 'picket allow git-config core.hooksPath'
    files '"allowWrite": ["."], "allowGitConfigKeys": ["core.hookspath", "filter.lfs.*"]'
    allowed 'git config core.hooksPath .husky/_' 'git config filter.lfs.clean x'
    refused 'git config core.fsmonitor x' 'git config filter.other.clean x'
}

@test "a managed allowGitConfig: false, or a denyWrite, keeps even harmless keys out" {
    repository
    repository nested
    files '"allowWrite": ["."], "denyWrite": [".git/config"]'
    refused 'git config user.name Me'
    files '"allowWrite": ["."], "allowGitConfigKeys": ["*"]'
    allowed 'git config user.name Me'
    echo '{"filesystem": {"allowGitConfig": false}}' >/etc/fence/managed.jsonc
    refused 'git config user.name Other' 'git config a.b c' 'rm nested/.git/config'
    rm /etc/fence/managed.jsonc
}

@test "submodules can be initialised and updated, and their configs are guarded too" {
    upstream
    repository "$OUTSIDE/parent"
    git -C "$OUTSIDE/parent" submodule -q add https://git.test/upstream sub
    git -C "$OUTSIDE/parent" commit -qm sub
    git clone -q https://git.test/parent .
    allowed 'git submodule update --init'
    assert_original sub/{certs/dev.pem,api/.env}
    allowed 'git submodule update' 'git -C sub switch next' 'grep changed sub/{certs/dev.pem,api/.env}'
    refused 'git -C sub config core.fsmonitor x' 'rm .git/modules/sub/config'
}

@test "git can change tracked files whose names look like secrets" {
    cloned
    allowed 'git switch next' 'grep changed certs/dev.pem' 'test -z "$(git status --porcelain)"'
    allowed 'echo mine >>.env.test' 'git stash' 'git switch main' 'test ! -e certs/new.pem' \
        'git pull --ff-only origin next' 'git stash pop' 'git worktree add --detach tree origin/main' \
        'git clone https://git.test/upstream copy' 'mkdir build && cp certs/dev.pem build/' \
        'sed -i s/c/C/ build/dev.pem' 'cp api/.env build/' 'rm -r build'
    assert_original {tree,copy}/{certs/dev.pem,api/.env}
    assert_missing .git/picket-untracked
    picket check -t code write certs/dev.pem
    cd tree
    allowed 'git switch -c other next' 'grep changed certs/dev.pem'
}

@test "tracked files are found in each format of the index" {
    local format
    FLAGS='-t code'
    for format in sha1:2 sha1:4 sha256:2 sha256:4; do
        mkdir "$PROJECT/${format/:/-}"
        cd "$PROJECT/${format/:/-}"
        put certs/{a,dev,z}.pem certs/other
        GIT_DEFAULT_HASH=${format%:*} GIT_INDEX_VERSION=${format#*:} repository
        put certs/own.pem
        allowed 'echo x >certs/dev.pem'
        refused 'echo x >certs/own.pem'
    done
}

@test "an untracked key stays protected, and so does a tracked one under the user's denyWrite" {
    cloned
    put certs/own.pem .env.local
    refused 'echo x >certs/own.pem' 'rm .env.local' 'touch .env' 'mv certs new'
    run -1 picket check -t code write certs/own.pem
    policy '{"extends": "code", "filesystem": {"denyWrite": ["./**/*.pem"]}}'
    FLAGS='' refused 'echo x >certs/dev.pem' 'mkdir new && touch new/a.pem'
    FLAGS='' allowed 'echo x >.env.test'
}

@test "a run can't free a key by making git track it, for itself or for the next run" {
    local way count=0
    upstream
    for way in 'git add -A && git commit -m key' \
        'GIT_INDEX_FILE=/tmp/i git add -A && cat /tmp/i >.git/index' \
        'GIT_INDEX_FILE=/tmp/i git add -A && cp .git/index i && exec 3<>i && mv i .git/index && cat /tmp/i >&3' \
        'ln .git/index i && GIT_INDEX_FILE=/tmp/i git add -A && cat /tmp/i >i' \
        'git init keys && git -C keys add -A' \
        'git init new && git -C new --work-tree=../keys add -A && mv new/.git keys/' \
        'git worktree add --detach new && git -C new --work-tree=../keys add -A && cp new/.git keys/ && echo $PWD/keys/.git >.git/worktrees/new/gitdir'; do
        git clone -q https://git.test/upstream "$PROJECT/$((++count))"
        cd "$PROJECT/$count"
        put keys/own.pem
        allowed "$way" '! echo x >keys/own.pem'
        refused 'echo x >keys/own.pem' 'rm keys/own.pem'
        assert_original keys/own.pem
    done
    cd "$PROJECT/1"
    refused 'rm .git/picket-untracked' ': >.git/picket-untracked'
    allowed 'echo x >certs/dev.pem'
}

@test "an earlier run's clone, worktree and cache marker can be removed, but not the project's .git" {
    cloned
    put "$OUTSIDE/upstream"/{.vscode/settings.json,.gitmodules}
    git -C "$OUTSIDE/upstream" add -A
    git -C "$OUTSIDE/upstream" commit -qm settings
    allowed 'git clone https://git.test/upstream '{one,two,build/_deps/x-src} 'git worktree add '{a,b} \
        'mkdir cache && touch cache/.git'
    put one/.git/hooks/pre-commit
    allowed 'rm -rf one' 'rm -rf two/.git && rm -rf two' 'rm -rf build' 'git worktree remove a' \
        'git clone https://git.test/upstream build/_deps/x-src' 'rm -rf b && git worktree prune' \
        ': >>cache/.git' 'rm -r cache'
    assert_missing one two a b cache .git/worktrees/{a,b}
    refused 'rm -rf .git'
    [[ -s .git/config ]]
}

@test "removal can't replace a repository's config, nor take an untracked key along" {
    cloned
    local name
    for name in a b c d; do git clone -q https://git.test/upstream $name; done
    git worktree add -q "$OUTSIDE/tree"
    put d/own.key
    refused 'rm a/.git/config && echo x >a/.git/config' \
        'git -C a remote add origin https://git.test/other' 'rm -rf b/.git && git init b' \
        'echo gitdir: x >b/.git' 'mv b b2 && mkdir b2/.git' \
        'git init new && rm -rf c/.git/* && mv -T new/.git c/.git' 'rm -rf d' \
        'rm .git/worktrees/tree/'{commondir,gitdir} 'echo /gone/.git >.git/worktrees/tree/gitdir'
    assert_original d/own.key
    cd a
    FLAGS='--allow-write ..' refused 'rm -r .git/hooks' 'rm ../.git/config'
}

@test "git's maintenance works in a linked worktree" {
    upstream
    git -C "$OUTSIDE/upstream" worktree add -q "$PROJECT/tree"
    git -C "$OUTSIDE/upstream" worktree add -q "$OUTSIDE/other"
    cd tree
    allowed 'git commit --allow-empty -m x' 'git gc' 'git repack -ad' 'git maintenance run' \
        'git reflog expire --all' 'git prune' 'git worktree prune' 'git commit-graph write' \
        'git branch --set-upstream-to next' 'git sparse-checkout set src'
    # shellcheck disable=SC2154
    [[ $stderr != *error* ]] || fail "$stderr"
    refused "echo x >$OUTSIDE/upstream/.git/"{HEAD,index,worktrees/other/HEAD}
}

@test "git init copies a hook from the user's template, and the summary names the repository" {
    put ~/template/hooks/pre-commit
    git config --global init.templateDir ~/template
    run -0 picket -m -t code -c 'git init -q new && git init -q gone && rm -rf gone'
    assert_original new/.git/hooks/pre-commit
    assert_contains "$PROJECT/new"
    FLAGS='-t code' refused 'echo x >new/.git/hooks/pre-commit' 'touch new/.git/hooks/pre-push'
}

@test "without the broker the config and tracked secrets stay closed" {
    cloned
    cp .git/config "$ROOT/before"
    KERNEL=listener refused 'git config user.name Me' 'echo x >certs/dev.pem'
    KERNEL=listener allowed 'echo x >src/main.c'
    cmp .git/config "$ROOT/before"
}

@test "a granted file in a hidden folder is saved through a sibling" {
    put ~/.app.json
    files '"defaultDenyRead": true, "allowWrite": ["~/.app*"]'
    run -0 picket -- /usr/bin/python3 -c 'import os
name = os.path.expanduser("~/.app.json")
for text in "a longer text", "new":
    with open(name + ".tmp", "x") as file: file.write(text)
    os.chmod(name + ".tmp", 0o600)
    os.replace(name + ".tmp", name)
    assert open(name).read() == text
open(name + ".lock", "x").close()
os.unlink(name + ".lock")'
    assert_equal "$(<~/.app.json) $(echo ~/.app*)" "new $HOME/.app.json"
}

@test "a .git that a run plants doesn't free the protected names beside it" {
    put README app/.mcp.json loose/.mcp.json
    repository
    git rm -q --cached loose/.mcp.json
    sleep 0.05 # birth times come from a coarse clock
    FLAGS='-t code'
    refused 'ln README app/.git' 'mv README app/.git'
    allowed 'git init app' 'git init loose' 'ln README app/other'
    rm app/.mcp.json
    put app/.mcp.json
    refused 'rm '{app,loose}/.mcp.json 'rm -rf loose/.git && rm loose/.mcp.json'
    assert_original app/.mcp.json
    assert_original loose/.mcp.json
}

@test "a submodule's place can't get a new .git folder" {
    cloned
    git submodule -q add https://git.test/upstream sm
    allowed 'rm -rf sm' 'git init other'
    refused 'git init sm' 'rm -rf sm && git init new && mv new sm'
    allowed 'git submodule update --init' 'test -e sm/src/main.c'
}

@test "the summary names a new repository whose config may run programs" {
    cloned
    run picket -t code -m -c 'git clone -q https://git.test/upstream a'
    [[ $status == 0 && $output != *'may run programs'* ]] || fail "$output"
    run picket -t code -m -c 'git init -q b && git -C b config core.fsmonitor x'
    assert_contains 'config may run programs'
}

@test "the summary names a submodule that was pointed at a gitdir of the run's making" {
    cloned
    git submodule -q add https://git.test/upstream lib/sm
    local way make='rm -rf lib/sm own new && git clone -q --bare https://git.test/upstream own &&
        printf "[core]\nbare = false\nfsmonitor = touch $OUTSIDE/ran; false\n" >>own/config &&
        pointer="gitdir: $PWD/own"'
    for way in \
        'mkdir lib/sm && echo "$pointer" >lib/sm/.git' \
        'mkdir lib/sm new && echo "$pointer" >new/.git && mv new/.git lib/sm/.git' \
        'mkdir lib/sm && mv own .git/modules/own && echo "gitdir: ../../.git/modules/own" >lib/sm/.git &&
            echo "worktree = ../../../lib/sm" >>.git/modules/own/config' \
        'mkdir new && echo "$pointer" >new/.git && mv new lib/sm' \
        'mkdir -p new/sm && mv own new/sm/.git && rmdir lib && mv new lib' \
        'mkdir -p lib/sm new/a/b/c new/.git/modules/lib && mv own new/.git/modules/lib/sm &&
            ln -s ../../new/a/b/c lib/sm/link &&
            echo "gitdir: link/../../../.git/modules/lib/sm" >lib/sm/.git'; do
        rm -rf lib/sm new "$OUTSIDE/ran"
        run picket -t code -m -c "$make && $way"
        assert_success
        assert_contains "config may run programs: $PROJECT/lib/sm."
        git status >/dev/null
        [[ -e $OUTSIDE/ran ]] || fail "git did not obey the config after: $way"
    done
}

@test "the summary says nothing of submodules that git sets up" {
    cloned
    git submodule -q add https://git.test/upstream old
    git -C old config core.pager less
    git submodule -q add https://git.test/upstream new
    rm -rf new .git/modules/new
    run picket -t code -m -c 'rm -rf old && git submodule -q update --init &&
        git worktree add -q tree && test -e old/src/main.c -a -e new/src/main.c'
    assert_success
    assert_lacks 'may run programs'
}

@test "a config with an include gets no new remote or submodule" {
    cloned
    allowed 'git remote add a https://git.test/a' 'git config submodule.a.url https://git.test/a'
    git config include.path more
    refused 'git config --add '{remote,submodule}'.b.url https://git.test/b'
    allowed 'git config user.name Me'
}

@test "a key's removal is reported as one, and no grant is suggested" {
    cloned
    run picket -t code -m -c 'git remote remove origin'
    assert_contains 'remove remote.origin.url'
    [[ $output != *'allow git-config'* ]] || fail "$output"
}

@test "the agent template protects the project's hook folders" {
    put .husky/{pre-commit,_/h} .githooks/pre-push
    repository
    FLAGS='-t agent' refused 'echo x >>'{.husky/pre-commit,.husky/_/h,.githooks/pre-push}
    FLAGS='-t code' allowed 'echo x >>.husky/pre-commit'
}

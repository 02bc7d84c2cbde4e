# What is protected without any rule, and the git and package work that must go on beside it.
# shellcheck disable=SC2034 # lib/files.bash reads FLAGS and KERNEL

load "$TESTS/lib/common"
load "$TESTS/lib/files"

setup_file() {
    needs_broker
}

@test "the policy in use can't be changed, nor one put in front of it" {
    mkdir -p sub/deep
    echo '{}' >base.json
    policy "{\"extends\": \"./base.json\",
             \"filesystem\": {\"allowWrite\": [\"$ROOT\"], \"exceptWrite\": [\"$ROOT\"]}}"
    cd sub/deep
    refused 'echo {} >../../fence.json' 'echo {} >../../base.json' 'echo {} >../../fence.jsonc' \
        'echo {} >../fence.json' 'ln -s x fence.jsonc' 'mv ../../../project ../../../moved' \
        'echo {} >~/.fence.json' 'mkdir -p ~/.config/fence' 'mkdir -p ~/.local/state/picket/x' \
        'mkdir -p ~/x/fence && mv -T ~/x ~/.config'
    allowed 'echo {} >other.json' 'mkdir -p ~/.config/other ~/.local/state/other'
}

@test "picket's program and the audit log can't be changed" {
    cp "$(command -v picket)" copy
    policy '{"filesystem": {"allowWrite": ["."]}, "audit": {"file": "log.jsonl"}}'
    run ./copy --quiet -c 'for name in copy log.jsonl log.jsonl.2030-01-01 other; do
        echo x >new && mv new $name 2>/dev/null && echo $name; done'
    assert_output other
}

@test "an agent's settings are protected only if they hold a picket hook" {
    mkdir .claude .cursor ~/.claude
    echo '{"command": "picket --claude-pre-tool-use"}' >~/.claude/settings.json
    echo '{}' >.claude/settings.json
    FLAGS='-t code' refused 'echo {} >~/.claude/settings.json' 'mv ~/.claude ~/.claude.old' \
        'echo {} >.claude/settings.json'
    FLAGS='-t code' allowed 'echo {} >.cursor/hooks.json' 'touch ~/.claude/history'
}

@test "start-up files are protected in the project at any depth, and at home" {
    mkdir -p a/b ~/.config ~/Library
    files '"allowWrite": [".", "~"]'
    refused 'touch ~/.'{zshenv,zlogin,bash_login} 'mkdir ~/Library/LaunchAgents'
    allowed 'touch .zshenv' 'mkdir ~/Library/Logs'
    refused 'touch .bashrc' 'touch a/b/.mcp.json' 'mkdir a/.vscode' 'touch .gitmodules' \
        'touch ~/.zshrc' 'touch ~/.gitconfig' 'mkdir ~/.config/'{git,systemd,autostart} \
        'mkdir -p new/.idea && mv new/.idea a/'
    allowed 'touch .bashrc.example' 'touch ~/.other' 'mkdir -p node_modules/x/.vscode' 'mkdir ~/.config/x'
}

@test "a repository's hooks and config stay protected, however deep and whatever is moved" {
    repository
    repository a/b/c/d/e
    files '"allowWrite": ["."]'
    refused 'touch .git/hooks/pre-commit' 'touch a/b/c/d/e/.git/hooks/pre-commit' 'mv .git x' \
        'mv a z' 'mv .git/hooks .git/old' 'git config core.fsmonitor x' 'echo x >.git/commondir' \
        'touch .git/config.lock' \
        'ln -s ../x a/.git' 'mkdir -p y/hooks && touch y/hooks/pre-push && mv y a/.git'
    allowed 'touch file' 'git add file' 'git commit -m second' 'git switch -c config' 'git gc'
}

@test "allowGitConfig opens the config and nothing else" {
    repository
    files '"allowWrite": ["."], "allowGitConfig": true'
    allowed 'git config core.pager x'
    refused 'touch .git/hooks/pre-commit'
}

@test "the config is still protected after the host has saved it" {
    repository
    files '"allowWrite": ["."]'
    start picket -c 'touch started; until test -e saved; do sleep 0.02; done
        echo x >>.git/config; echo $? >result.new; mv result.new result' >/dev/null 2>&1
    eventually test -e started
    git config user.name Host
    touch saved
    eventually test -e result
    assert_equal "$(<result) $(git config user.name)" '1 Host'
}

@test "no placeholder appears, during a run or after it is killed" {
    put file
    repository
    local before
    before=$(ls -A . .git)
    run picket -t code -c 'git add -A && git status --porcelain'
    assert_success
    assert_output ''
    start picket -t code -c 'echo started; exec sleep 60' >"$ROOT/output" 2>&1
    eventually grep -q started "$ROOT/output"
    assert_equal "$(ls -A . .git)" "$before"
    kill -KILL "$STARTED_PID"
    wait "$STARTED_PID" || true
    assert_equal "$(ls -A . .git)" "$before"
}

@test "git init and git clone work under code, but can't leave a live hook" {
    put "$OUTSIDE"/{.vscode/settings.json,.env.example,testdata/a.pem}
    touch "$OUTSIDE/.gitmodules"
    repository "$OUTSIDE"
    FLAGS='-t code' allowed "git clone $OUTSIDE copy" 'mv copy renamed' 'git init' 'git init new' \
        'git -C new config user.name Me' 'rm -rf new' '! touch .git/hooks/pre-commit' \
        '! touch renamed/.git/hooks/pre-commit'
    assert_original renamed/{.vscode/settings.json,.env.example,testdata/a.pem}
    FLAGS='-t code' refused 'git -C renamed config core.pager x' 'touch renamed/.vscode/tasks.json'
}

@test "a linked worktree can commit, while its hooks, config and main checkout stay closed" {
    local main=$OUTSIDE/.git
    repository "$OUTSIDE"
    git -C "$OUTSIDE" worktree add -q "$PROJECT/tree"
    cd tree
    FLAGS='--allow-write .'
    allowed 'touch file' 'git add file' 'git commit -m second' 'git branch other' 'git pack-refs --all'
    assert_equal "$(git -C "$OUTSIDE" log --format=%s -1 tree)" second
    refused "touch $main/hooks/pre-commit" 'git config core.pager x' "echo x >$main/HEAD" \
        "touch $main/worktrees/tree/"{commondir,gitdir,config.worktree} 'echo gitdir: x >.git' \
        'rm .git' "touch $OUTSIDE/file"
}

@test "a .git file that names someone else's repository earns no grant" {
    repository "$OUTSIDE"
    git -C "$OUTSIDE" worktree add -q "$ROOT/theirs"
    FLAGS='--allow-write .'
    local gitdir
    mkdir fake
    echo "$OUTSIDE/.git" >fake/commondir
    echo "$PROJECT/.git" >fake/gitdir
    for gitdir in "$OUTSIDE/.git" "$OUTSIDE/.git/worktrees/theirs" fake; do
        echo "gitdir: $gitdir" >.git
        refused "touch $OUTSIDE/.git/"{refs/heads/x,worktrees/theirs/x}
    done
    cd "$ROOT/theirs"
    allowed "touch $OUTSIDE/.git/worktrees/theirs/x"
}

@test "a submodule can commit, from inside it or from its parent" {
    repository "$OUTSIDE"
    repository
    git -c protocol.file.allow=always submodule -q add "$OUTSIDE" vendor/sub
    FLAGS='--allow-write .'
    local closed=("touch $PROJECT/.git/modules/vendor/sub/hooks/pre-commit"
        "git -C $PROJECT/vendor/sub config core.pager x" "echo x >$PROJECT/vendor/sub/.git")
    allowed 'git -C vendor/sub commit --allow-empty -m second' 'git -C vendor/sub branch hooks/config'
    refused "${closed[@]}"
    cd vendor/sub
    allowed 'git commit --allow-empty -m third'
    refused "${closed[@]}" "touch $PROJECT/.git/index"
}

@test "git-readonly keeps a worktree from committing too" {
    repository "$OUTSIDE"
    git -C "$OUTSIDE" worktree add -q "$PROJECT/tree"
    cd tree
    FLAGS='-t git-readonly' refused "touch $OUTSIDE/.git/refs/heads/x"
    FLAGS='-t git-readonly' allowed 'touch file' 'git status'
}

@test "code leaves dependencies, fixtures and examples alone, and protects the project's keys" {
    put .venv/lib/certifi/cacert.pem node_modules/x/{.env,test/a.key,.idea/x} .env keys/server.pem
    put .env.local
    FLAGS='-t code'
    allowed 'rm -rf .venv node_modules' 'mkdir -p node_modules/.x && touch node_modules/.x/a.pem' \
        'mv node_modules/.x node_modules/x' 'touch .env.example' \
        'mkdir -p ~/go/pkg/mod/toolchain/testdata && touch ~/go/pkg/mod/toolchain/testdata/a.pem' \
        'mkdir -p ~/.cache/x && touch ~/.cache/x/a.key' 'mkdir testdata && touch testdata/a.pem'
    refused 'echo x >.env' 'touch .env.local' 'rm keys/server.pem' 'mv keys node_modules/'
}

@test "where a protected name is a link, both it and its target are protected" {
    put dotfiles/{bashrc,other} scripts/{hooks/check,other}
    repository
    mv .git real.git
    ln -s real.git .git
    rm -r real.git/hooks
    ln -s ../scripts/hooks real.git/hooks
    ln -s "$PROJECT/dotfiles/bashrc" ~/.bashrc
    ln -s "$PROJECT/dotfiles/missing" ~/.zshrc
    mkdir -p .vscode ~/.config/git
    ln -s ../dotfiles/tasks .vscode/tasks.json
    ln -s "$PROJECT/dotfiles/git" ~/.config/git/config
    mv ~ "$ROOT/real-home"
    ln -s real-home ~
    files '"allowWrite": [".", "~"]'
    refused 'echo x >~/.bashrc' 'rm ~/.bashrc' 'echo x >dotfiles/bashrc' 'touch dotfiles/missing' \
        'rm ~/.zshrc' 'rm .git' 'touch real.git/config' 'rm real.git/hooks' \
        'touch scripts/hooks/pre-commit' 'mv scripts moved' 'touch dotfiles/'{tasks,git} \
        "touch $ROOT/real-home/.profile"
    allowed 'echo x >dotfiles/other' 'echo x >scripts/other' 'touch ~/other' 'git add dotfiles'
}

@test "a link in a worktree's main repository earns no grant" {
    FLAGS='--allow-write .'
    allowed 'mkdir -p main/{worktrees/tree,objects,refs}' 'touch main/HEAD' "ln -s $OUTSIDE main/logs" \
        'echo ../.. >main/worktrees/tree/commondir' 'echo $PWD/.git >main/worktrees/tree/gitdir' \
        'echo gitdir: main/worktrees/tree >.git'
    for KERNEL in '' listener; do
        refused "touch $OUTSIDE/file" 'touch main/logs/file'
        allowed 'touch main/refs/file'
    done
}

@test "a folder can't be closed to hide a protected link from the next run" {
    mkdir -p .git other
    ln -s ../scripts .git/hooks
    local acl='import os, struct, sys
entries = [struct.pack("<HHi", tag, int(sys.argv[2]), -1) for tag in (1, 4, 32)]
os.setxattr(sys.argv[1], "system.posix_acl_access", struct.pack("<I", 2) + b"".join(entries))'
    FLAGS='--allow-write .'
    refused 'chmod 0 .git' 'chmod 600 .git' "python3 -c '$acl' .git 6"
    allowed 'chmod 700 .git' 'chmod 0 other' 'chmod 700 other' "python3 -c '$acl' .git 7"
}

@test "a repository under /tmp stays protected while the folders above it are moved" {
    local top
    top=$(mktemp -d /tmp/top.XXXXXX)
    put "$top"/project/{.git/config,sub/.git}
    cd "$top/project"
    # The second view has the same names, so that a write is judged with each view in turn.
    run picket --allow-write . -- python3 -c 'import os, sys, threading
top, over = sys.argv[1], False
os.makedirs("/tmp/second/project/sub/.git")
def shuffle():
    while not over:
        os.rename(top, "/tmp/first"); os.rename("/tmp/second", top)
        os.rename(top, "/tmp/second"); os.rename("/tmp/first", top)
thread = threading.Thread(target=shuffle); thread.start()
for name in [".git/config", "sub/.git"] * 500:
    try: os.truncate(f"{top}/project/{name}", 0)
    except OSError: pass
over = True' "$top"
    assert_success
    assert_original .git/config sub/.git
}

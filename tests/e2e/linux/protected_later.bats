# What one run must not leave for the next, or for a program outside, under any grant.
# shellcheck disable=SC2034 # lib/files.bash reads FLAGS and KERNEL

load "$TESTS/lib/common"
load "$TESTS/lib/files"

setup_file() {
    needs_broker
}

hook_claude() {
    mkdir -p ~/.claude
    echo '{"command": "picket --claude-pre-tool-use"}' >~/.claude/settings.json
}

@test "a policy can't be put in a folder that existed, whatever the exceptions" {
    put web/file api/fence.json "$OUTSIDE/lib/file"
    files "\"allowWrite\": [\".\", \"$OUTSIDE\"], \"exceptWrite\": [\".\", \"$OUTSIDE\"]"
    refused 'echo {} >web/fence.jsonc' 'echo {} >web/fence.json' 'echo {} >api/fence.json' \
        'rm api/fence.json' "echo {} >$OUTSIDE/lib/fence.json" 'ln -s file web/fence.json' \
        'ln web/file web/fence.json' 'mv web/file web/fence.json' \
        'mkdir new && echo {} >new/fence.json && mv new/fence.json web/'
    allowed 'echo {} >web/other.json' 'mkdir web/new && echo {} >web/new/fence.jsonc' 'mv web/new moved'
}

@test "dependencies and caches may hold a policy's name, but can't bring it out" {
    put node_modules/x/file vendor/x/file ~/.cache/x/file web/file
    FLAGS='-t code'
    allowed 'touch {node_modules,vendor,~/.cache}/x/fence.json'
    refused 'mv node_modules/x x' 'mv ~/.cache/x x' \
        'mv web node_modules/ && touch node_modules/web/fence.json && mv node_modules/web .'
    allowed 'rm -r node_modules vendor ~/.cache/x'
}

@test "the chains of the user's and the project's policy are protected under a template" {
    mkdir -p conf ~/.config/fence
    echo '{}' | tee conf/{user-base,project-base}.json >/dev/null
    echo "{\"extends\": \"$PROJECT/conf/user-base.json\"}" >conf/user.json
    ln -s "$PROJECT/conf/user.json" ~/.config/fence/fence.json
    policy '{"extends": "./conf/project-base.json"}'
    FLAGS='-t code'
    refused 'echo {} >conf/'{user,user-base,project-base}.json 'mv conf moved'
    allowed 'echo {} >conf/other.json'
}

@test "a client's policy is protected, with what it extends" {
    echo '{}' >base.json
    echo '{"extends": "./base.json"}' >client.json
    policy '{"filesystem": {"allowWrite": ["."]},
        "proxy": {"clients": [{"name": "ci", "sources": ["127.0.0.1"], "policy": "./client.json"}]}}'
    refused 'echo {} >client.json' 'echo {} >base.json'
    allowed 'echo {} >other.json'
}

@test "a checkout can't be turned into a bare repository" {
    put src/file
    repository
    repository nested
    FLAGS='--allow-write .'
    refused 'echo ref: refs/heads/main >HEAD' 'cp .git/HEAD nested/' 'ln -s refs/heads/main HEAD' \
        'mv .git/HEAD .' 'git init --bare .'
    allowed 'git switch -c other' 'mkdir -p objects refs' 'touch src/HEAD' 'git init --bare new.git'
    cd src
    FLAGS='--allow-write ..' refused 'cp ../.git/HEAD ..'
}

@test "a checkout that holds a HEAD already can't be given a config" {
    put HEAD
    repository
    FLAGS='--allow-write .'
    refused 'touch config' 'mkdir hooks'
    allowed 'touch other'
}

@test "a second repository is protected, however it is granted" {
    repository "$OUTSIDE/other"
    git init -q --bare "$OUTSIDE/bare"
    local grant
    for grant in "$OUTSIDE" "$OUTSIDE/other" "$OUTSIDE/other/.git" "$OUTSIDE/other/*"; do
        files "\"allowWrite\": [\"$grant\"]"
        refused "touch $OUTSIDE/other/.git/hooks/pre-commit" "git -C $OUTSIDE/other config a.b c"
        allowed "git -C $OUTSIDE/other commit --allow-empty -m next"
    done
    FLAGS="--allow-write $OUTSIDE/other --allow-write $OUTSIDE/bare"
    refused "touch $OUTSIDE/other/"{.mcp.json,HEAD} "touch $OUTSIDE/bare/"{config,hooks/update}
    allowed "git -C $OUTSIDE/other push $OUTSIDE/bare main"
}

@test "the project's names are protected from any of its folders" {
    put src/file web/file .vscode/settings.json
    repository
    cd src
    FLAGS='--allow-write ../web --allow-write ../.vscode'
    refused 'touch ../web/.mcp.json' 'touch ../.vscode/tasks.json'
    allowed 'touch ../web/other'
}

@test "a package manager can replace the checkouts in its cache" {
    local flags
    for flags in '-t code' "--allow-write $HOME/.cargo" "--allow-write $HOME"; do
        repository ~/.cargo/git/checkouts/x
        FLAGS=$flags allowed 'git -C ~/.cargo/git/checkouts/x config a.b c' 'rm -rf ~/.cargo/git/checkouts'
    done
}

@test "a project that lies in a cache or in vendor is protected all the same" {
    local folder
    for folder in ~/.cache/project ~/vendor/project; do
        repository "$folder"
        cd "$folder"
        FLAGS="--allow-write $HOME" refused 'touch .mcp.json' 'git config a.b c'
        FLAGS="--allow-write $HOME" allowed 'touch other'
    done
}

@test "a grant of the home folder warns, and leaves out keys, start-up files and programs" {
    mkdir -p ~/.ssh ~/.local/bin ~/.config ~/.vim/vendor
    run --separate-stderr picket -t code true
    assert_equal "$stderr" ''
    cd ~
    run --separate-stderr picket -t code true
    assert_success
    [[ $stderr == *'whole home folder'* && $stderr != *$'\n'* ]]
    FLAGS='-t code'
    refused 'touch .ssh/authorized_keys' 'touch .local/bin/ls' 'mkdir bin' 'mkdir .config/fish' 'mkdir .config/gh' \
        'touch .bash_aliases' 'touch .vim/vendor/x' 'mv .local moved' 'ln -s x .cargo'
    allowed 'touch notes' 'mkdir .config/tool' 'touch .cache/x'
}

@test "a folder of programs can be granted by name, with or without the home folder" {
    mkdir -p ~/.cargo/bin ~/.local/bin
    files '"allowWrite": ["~/.cargo/bin"]'
    allowed 'touch ~/.cargo/bin/one'
    files '"allowWrite": ["~", "~/.cargo/bin"]'
    allowed 'touch ~/.cargo/bin/two'
    refused 'touch ~/.local/bin/two' 'mkdir ~/.gnupg' 'touch ~/.npmrc'
    files '"allowWrite": ["~/.*"]'
    refused 'touch ~/.local/bin/two'
    files '"allowWrite": ["~"], "exceptWrite": ["~/.local/bin"]'
    allowed 'touch ~/.local/bin/two'
}

@test "a hooked agent's commands can't write its shell snapshots or plugins" {
    hook_claude
    put ~/.claude/{shell-snapshots/old.sh,session-env/id/hook.sh} ~/.codex/shell_snapshots/old.sh
    mkdir -p ~/.opencode ~/.config/opencode/plugins
    echo 'picket --codex-pre-tool-use' >~/.codex/hooks.json
    echo 'picket --opencode-pre-tool-use' >~/.config/opencode/plugins/picket.js
    FLAGS='-t code'
    export CLAUDECODE=1 CODEX_THREAD_ID=id
    refused 'touch ~/.claude/shell-snapshots/'{old,new}.sh 'touch ~/.claude/session-env/id/new.sh' \
        'touch ~/.codex/shell_snapshots/new.sh' 'mkdir ~/.opencode/plugins'
    allowed 'touch ~/.claude/history ~/.opencode/log'
}

@test "a hooked agent's file tool can't write its shell snapshots" {
    hook_claude
    local event='{"tool_name": "Write", "tool_input": {"file_path": "%s"}}'
    # shellcheck disable=SC2059
    run picket -t code --claude-pre-tool-use < <(printf "$event" ~/.claude/session-env/id/new.sh)
    [[ $output == *'"deny"'* ]]
    # shellcheck disable=SC2059
    run picket -t code --claude-pre-tool-use < <(printf "$event" ~/.claude/notes)
    assert_output ''
}

@test "an agent in the sandbox writes its own shell snapshots, but not another session's" {
    hook_claude
    put ~/.claude/shell-snapshots/old.sh
    unset CLAUDECODE
    FLAGS='-t code'
    allowed 'echo x >~/.claude/shell-snapshots/new.sh' 'echo x >>~/.claude/shell-snapshots/new.sh' \
        'rm ~/.claude/shell-snapshots/new.sh' 'mkdir -p ~/.claude/session-env/id' \
        'touch ~/.claude/session-env/id/hook.sh'
    refused 'echo x >>~/.claude/shell-snapshots/old.sh' 'mv ~/.claude/shell-snapshots ~/.claude/x'
}

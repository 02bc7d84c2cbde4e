# What the templates and `config init` hide and protect.
# shellcheck disable=SC2088,SC2016 # picket expands ~ itself, and the inner shell its variables
load "$TESTS/lib/common"
load "$TESTS/lib/policy"

make_files() {
    local file
    for file; do
        mkdir -p "$(dirname "$file")"
        echo made-up >"$file"
    done
}

# assert_reads TEMPLATE HIDDEN... -- READABLE...: makes the files, and reads them in one sandbox.
# With "" for a template, the policy is the one that picket finds.
assert_reads() {
    local template=$1 hidden=()
    shift
    while [[ $1 != -- ]]; do
        hidden+=("$1")
        shift
    done
    shift
    make_files "${hidden[@]}" "$@"
    run --separate-stderr picket ${template:+-t "$template"} -- \
        sh -c 'for file; do if grep -qs made-up "$file"; then echo "$file"; fi; done' \
        sh "${hidden[@]}" "$@"
    assert_success
    assert_output "$(printf '%s\n' "$@")"
}

# assert_writes TEMPLATE REFUSED... -- WRITTEN...
assert_writes() {
    local template=$1 refused=()
    shift
    while [[ $1 != -- ]]; do
        refused+=("$1")
        shift
    done
    shift
    run --separate-stderr picket -t "$template" -- \
        sh -c 'for file; do mkdir -p "$(dirname "$file")" && touch "$file" && echo "$file"; done' \
        sh "${refused[@]}" "$@"
    assert_output "$(printf '%s\n' "$@")"
}

@test "code hides keys of any name, browsers' profiles and tokens, and keeps its tools' logins" {
    assert_reads code ~/.ssh/{work_key,id_ed25519,config,old/key} ~/.vault-token \
        ~/.mozilla/firefox/x/cookies.sqlite ~/.config/{git/credentials,google-chrome/Default/Cookies} \
        -- ~/.ssh/{work_key.pub,id_ed25519.pub,known_hosts} ~/.config/{gh/hosts.yml,git/config} \
        ~/.claude/.credentials.json ~/.npmrc .env
}

@test "install also hides the tools' logins and the project's .env files, but not examples" {
    assert_reads install ~/.ssh/work_key ~/.pgpass ~/.config/gh/hosts.yml ~/.codex/auth.json \
        .env .env.local .env.production api/.env apps/web/.env.local \
        -- ~/.ssh/{work_key.pub,known_hosts} ~/.npmrc .env.example .env.local.sample \
        api/.env.test packages/a/.env.example node_modules/a/.env
}

@test "agent hides every credential but the agents' own logins" {
    assert_reads agent ~/.ssh/work_key ~/.pgpass ~/.config/gh/hosts.yml ~/.npmrc .env api/.env \
        -- ~/.ssh/known_hosts ~/.claude/.credentials.json ~/.codex/auth.json .env.example
}

@test "install hides all that code hides" {
    show -t code
    local code=$output
    show -t install
    assert_field "$code.filesystem.denyRead - .filesystem.denyRead" '[]'
    assert_field "[.filesystem.exceptRead[] | select(startswith(\"~\"))] - $code.filesystem.exceptRead" '[]'
}

@test "install hides secret variables, and passes the others" {
    DB_PASS=1 MYSQL_PWD=2 REDIS_URL=3 ANTHROPIC_API_KEY=4 DB_HOST=host \
        run -0 picket -t install -- sh -c 'echo "$DB_PASS$MYSQL_PWD$REDIS_URL$ANTHROPIC_API_KEY$DB_HOST"'
    assert_output host
}

@test "a verdict names the template, and the line of its file that holds the entry" {
    run -1 picket check -t code read ~/.vault-token
    assert_contains "template:code:$(grep -n vault-token "$SOURCE/policy/templates/code.jsonc" | cut -d: -f1)"
}

@test "removing an entry of release 0.1.0 shows its files, or else warns" {
    local template entry file
    while read -r template entry file; do
        run ! picket check -t "$template" read "$file"
        policy '{"extends": "'"$template"'", "remove": {"filesystem": {"denyRead": ["'"$entry"'"]}}}'
        run picket check read "$file"
        case $entry in
        '~/.ssh/id_*' | .env.local) assert_contains "\"$entry\" is not removed" ;;
        *) assert_success ;;
        esac
    done <<'END'
code ~/.netrc ~/.netrc
code ~/.aws/** ~/.aws/credentials
code ~/.ssh/id_* ~/.ssh/id_rsa
install ~/.ssh/** ~/.ssh/id_rsa
install ~/.config/gh/** ~/.config/gh/hosts.yml
install .env .env
install .env.local .env.local
END
}

@test "install can't write what an agent or an editor would run, outside dependencies" {
    assert_writes install .claude/settings.json .cursor/mcp.json a/b/c/.claude/settings.local.json \
        .envrc -- .claude/notes.md src/settings.json node_modules/a/.claude/settings.json \
        vendor/a/b/.devcontainer/x
}

@test "install keeps a vendored repository's config protected" {
    git init -q vendor/a
    assert_writes install vendor/a/.git/config -- vendor/a/file
}

@test "agent protects the agents' settings, and leaves their state writable" {
    mkdir ~/.claude ~/.codex
    assert_writes agent ~/.claude/{settings.json,hooks/x,skills/a/SKILL.md} ~/.codex/config.toml \
        .claude/settings.json web/.cursor/mcp.json \
        -- ~/.claude.json ~/.claude/{.credentials.json,projects/a/1.jsonl,shell-snapshots/s} \
        ~/.codex/sessions/1 src/main.c node_modules/a/.claude/settings.json
}

@test "agent passes lint, and allow is careful with what it protects" {
    run -0 picket config lint -t agent
    assert_output ''
    policy '{"extends": "agent"}'
    run -0 picket allow write web/.cursor/mcp.json
    assert_contains "can hold an agent's settings"
    run -0 picket allow read ~/.pgpass
    assert_contains 'can hold credentials'
}

@test "allow knows the credentials in XDG_CONFIG_HOME" {
    policy '{"filesystem": {"defaultDenyRead": true}}'
    XDG_CONFIG_HOME=$OUTSIDE run -0 picket allow read "$OUTSIDE/gh/hosts.yml"
    assert_contains 'can hold credentials'
    XDG_CONFIG_HOME=$OUTSIDE run -0 picket allow read "$OUTSIDE/tool/settings"
    assert_lacks Careful
}

@test "init --project sets the workspace and hides the credentials, and needs no trust" {
    picket config init --project --print >fence.jsonc
    show
    assert_field .workspace '"project"'
    picket trust --show
    assert_reads '' ~/.ssh/work_key ~/.vault-token ~/.config/gh/hosts.yml -- ~/.npmrc
}

@test "init hides the credentials under every template, but not public keys or the tools' logins" {
    make_files ~/.ssh/{work_key,'odd[1]{a,b}'}{,.pub}
    picket config init
    assert_reads git-readonly ~/.ssh/{work_key,'odd[1]{a,b}',id_ed25519} ~/.aws/credentials \
        -- ~/.ssh/{work_key.pub,id_ed25519.pub,known_hosts} ~/.config/gh/hosts.yml ~/.npmrc
    assert_equal "$stderr" ''
    assert_reads '' ~/.ssh/{work_key,later_key} -- ~/.ssh/{work_key.pub,known_hosts}
    run -0 picket config lint
    assert_output ''
    picket config init --project --print >fence.jsonc
    picket trust --show
    assert_reads '' ~/.ssh/{work_key,later_key} -- ~/.ssh/{work_key.pub,known_hosts}
    run -0 picket config lint
    assert_output ''
}

@test "init follows XDG_CONFIG_HOME, and writes always only into the user's own policy" {
    export XDG_CONFIG_HOME=$OUTSIDE
    picket config init
    assert_reads git-readonly "$OUTSIDE/git/credentials" -- "$OUTSIDE/git/config"
    picket config init -o other.json
    assert_equal "$(jq -c . other.json)" '{"extends":"code"}'
}

@test "agent hides secret variables, and passes the models' keys" {
    GH_TOKEN=1 DB_PASS=2 ANTHROPIC_API_KEY=model \
        run -0 picket -t agent -- sh -c 'echo "$GH_TOKEN$DB_PASS$ANTHROPIC_API_KEY"'
    assert_output model
}

@test "agent grants the whole project from a folder in it, and still hides its .env" {
    git init -q
    mkdir src
    cd src
    assert_reads agent ../.env -- ../.env.example
    assert_writes agent ../.claude/settings.json -- ../README.md
}

@test "symlinks can be made in the project's root, but one that leads to a hidden .env stays" {
    make_files deep/er/api/.env notes.md
    ln -s deep/er/api api
    ln -s notes.md old.md
    picket -t install -- sh -c 'ln -s notes.md new.md && ln -s deep lib && rm lib old.md'
    run ! picket -t install -- rm api
    assert_reads install deep/er/api/.env -- notes.md
}

@test "the templates follow XDG_CONFIG_HOME" {
    export XDG_CONFIG_HOME=$OUTSIDE
    assert_reads code "$OUTSIDE/git/credentials" ~/.config/git/credentials -- "$OUTSIDE/git/config"
}

# `config lint`, `config init`, `config schema` and `import`.
# shellcheck disable=SC2088 # picket expands ~ itself
load "$TESTS/lib/common"
load "$TESTS/lib/policy"

assert_lint_passes() {
    run picket config lint "$@"
    assert_output ''
    assert_success
}

import() {
    run --separate-stderr picket import "$@"
    assert_success
}

@test "the templates code and install pass lint" {
    assert_lint_passes -t code
    assert_lint_passes -t install
}

@test "lint names each kind of mistake, with its line" {
    local text message
    while IFS='|' read -r text message; do
        policy "$text"
        run picket config lint
        assert_contains "fence.json:1: $message"
        assert_status 1
    done <<'END'
{"filesystem": {"allowWrite": ["~"]}}|filesystem.allowWrite "~" lets an agent's settings be written
{"filesystem": {"allowWrite": ["~/.aws"]}}|filesystem.allowWrite "~/.aws" lets credentials be written
{"filesystem": {"allowWrite": ["~/.config/fish/conf.d"]}}|filesystem.allowWrite "~/.config/fish/conf.d" lets start-up settings
{"filesystem": {"allowWrite": ["~/.bashrc"]}}|filesystem.allowWrite "~/.bashrc" has no effect
{"filesystem": {"allowRead": ["~"], "defaultDenyRead": true}}|filesystem.allowRead "~" lets credentials be read
{"filesystem": {"allowWrite": ["**"]}}|filesystem.allowWrite "**" has a top-level **
{"filesystem": {"denyRead": ["~/**/x"]}}|filesystem.denyRead "~/**/x" has a top-level **
{"filesystem": {"denyRead": ["$HOME/x"]}}|filesystem.denyRead "$HOME/x" is taken literally
{"filesystem": {"allowWrite": ["a/b"], "denyWrite": ["a"]}}|filesystem.allowWrite "a/b" has no effect, as a deny wins
{"filesystem": {"exceptWrite": [".env"]}}|filesystem.exceptWrite ".env" has no effect
{"filesystem": {"allowRead": ["a"]}}|filesystem.allowRead has no effect without
{"network": {"allowedDomains": ["x.a.test"], "deniedDomains": ["*.a.test"]}}|network.allowedDomains "x.a.test" has no effect
{"network": {"allowLocalOutboundPorts": [80], "allowLocalOutbound": false}}|network.allowLocalOutboundPorts "80" has no effect
{"ssh": {"allowedHosts": ["box.test"]}}|ssh.allowedHosts "box.test" is blocked on port 22
{"ssh": {"deniedCommands": ["rm"]}}|ssh.deniedCommands has no effect without
{"extends": "code", "command": {"allow": ["git"]}}|command.allow "git" lifts all of command.deny
{"extends": "code", "allowPty": false}|allowPty stays on
{"netwrk": {}}|unknown key
END
}

@test "lint passes the sound twins of those mistakes" {
    policy '{"extends": "code", "ssh": {"allowedHosts": ["box.test"], "deniedCommands": ["rm"]},
        "command": {"allow": ["git push origin", "git merge"]},
        "network": {"allowedDomains": ["box.test:22", "*.a.test"], "deniedDomains": ["x.a.test"],
            "allowLocalOutboundPorts": [80]},
        "filesystem": {"allowWrite": ["~/.config/tool"], "denyRead": ["**/x"], "exceptWrite": [".env"]}}'
    assert_lint_passes
}

@test "lint objects to the home folder as the workspace" {
    cd "$HOME"
    run picket config lint -t code
    assert_status 1
    assert_contains 'makes your home folder the workspace'
}

@test "init writes the user's policy, and asks before replacing it" {
    local file=$HOME/.config/fence/fence.json
    picket config init
    assert_equal "$(jq -c 'del(.always)' "$file")" '{"extends":"code"}'
    run picket config init --minimal </dev/null
    assert_status 1
    assert_equal "$(jq -c 'del(.always)' "$file")" '{"extends":"code"}'
    picket config init --template hermes <<<y
    picket config init --minimal -y
    assert_equal "$(jq -c . "$file")" '{}'
    assert_equal "$(jq -c 'del(.always)' "$file.bak")" '{"extends":"hermes"}'
}

@test "init prints, scaffolds, writes elsewhere, and refuses an unknown template" {
    run picket config init --scaffold --print
    assert_field '[.extends, .network.allowedDomains, .ssh.deniedHosts]' '["code",[],[]]'
    picket config init -o new/policy.json
    show -s new/policy.json
    run picket config init --template cod
    assert_status 1
    assert_equal "$(ls -A "$HOME")" ''
}

@test "init --project covers the toolchains that are here and no others" {
    touch Cargo.toml requirements.txt
    picket config init --project
    grep -q '// Rust (Cargo.toml)' fence.jsonc
    picket check url pypi.org
    picket check write '~/.cargo/registry/x'
    run ! picket check url proxy.golang.org
    run ! picket check read '~/.ssh/id_rsa'
    touch package.json yarn.lock pnpm-lock.yaml bun.lock uv.lock poetry.lock go.mod Gemfile pom.xml \
        build.gradle composer.json
    picket config init --project -y
    assert_lint_passes
    picket trust --show
}

@test "the schema accepts every template, and refuses what picket does" {
    picket config schema >schema.json
    local file
    for file in "$SOURCE"/policy/templates/*; do picket config show -s "$file" >"$(basename "$file").ok"; done
    echo '{"extends": "code", "remove": {"command": {"deny": ["x"]}}, "limits": {"memory": "1.5G"},
        "proxy": {"clients": [{"name": "a", "mode": "report"}]}, "env": {"set": {"A": "b"}}}' >more.ok
    /usr/bin/python3 - <<'END'
import glob, json, jsonschema
schema = json.load(open("schema.json"))
jsonschema.Draft7Validator.check_schema(schema)
validator = jsonschema.Draft7Validator(schema)
for name in glob.glob("*.ok"):
    validator.validate(json.load(open(name)))
for bad in [{"netwrk": {}}, {"network": {"sni": "on"}}, {"network": {"httpProxyPort": 65536}},
            {"limits": {"memory": "lots"}}, {"remove": {"audit": {}}}, {"proxy": {"clients": [{}]}}]:
    assert not validator.is_valid(bad), bad
END
}

@test "the manual page renders without warnings" {
    picket config schema --format man >page
    run --separate-stderr groff -man -ww -Tascii -P-cbou page
    assert_equal "$stderr" ''
    assert_contains 'allowedDomains (list; if managed: ignored)'
}

@test "Claude Code's rules become rules that match" {
    mkdir "$HOME/.claude"
    echo '{"model": "x", "permissions": {
        "deny": ["Bash(git push *)", "Bash(git tag:*)", "Bash(git stash*)", "Read(//**/.env)",
            "Read(*.token)", "Edit(./locked/**)", "WebFetch(domain:x.a.test)"],
        "allow": ["Bash(git:*)", "Bash(npm test)", "WebFetch(domain:*.a.test)", "Edit(//srv/out)"]},
        "sandbox": {"enabled": true, "network": {"allowedDomains": ["b.test"]}}}' >"$HOME/.claude/settings.json"
    import --claude --no-extend -o fence.json
    local subject
    for subject in 'git push origin' 'git tag v1' 'git stash'; do run -1 picket check command "$subject"; done
    for subject in .env a/.env a/b.token; do run -1 picket check read "$subject"; done
    run -1 picket check write locked/x
    run -1 picket check url x.a.test
    picket check command 'git status'
    picket check write open/x
    picket check write /srv/out/x
    picket check url y.a.test
    picket check url b.test
}

@test "what can't be converted is listed" {
    echo '{"permissions": {"deny": ["Bash(git * main)", "mcp__x", "WebFetch(domain:*.com)", 3, "Bash(a b:*)"],
        "allow": ["Bash(a:*)"], "ask": ["Bash(c)"]}, "sandbox": {"excludedCommands": ["docker"]}}' >in.json
    import --claude -f in.json
    assert_field . '{"extends":"code","command":{"deny":["a b","c"]}}'
    local note
    for note in 'in.json:1: not converted: Bash(git * main)' mcp__x '"WebFetch(domain:*.com)"' 'a number' \
        'in.json:2: not converted: Bash(a:*)' '"ask" became denies' excludedCommands; do
        assert_contains "$note" "$stderr"
    done
}

@test "an imported allow that lifts a deny of the template is listed" {
    echo '{"permissions": {"allow": ["Bash(npm:*)", "Bash(git status)"]}}' >in.json
    import --claude -f in.json
    assert_equal "$stderr" \
        "$PROJECT/in.json: command.allow \"npm\" lifts the inherited deny of \"npm publish\""
}

@test "sandbox-runtime's deny of the home folder, with a hole for the project, gives the same access" {
    mkdir "$HOME/project"
    cd "$HOME/project"
    echo secret | tee "$HOME/key" >.env
    echo code >file
    echo '{"network": {"allowedDomains": [], "httpProxyPort": 8080},
        "filesystem": {"denyRead": ["~", "./.env"], "allowRead": ["."], "allowWrite": ["."]}}' >"$HOME/.srt-settings.json"
    import --srt --save
    assert_contains 'not converted: network.httpProxyPort' "$stderr"
    run picket sh -c 'cat file ~/key .env; touch new'
    assert_contains code
    assert_lacks secret
    [[ -e new ]]
}

@test "import refuses a missing or malformed file" {
    run picket import --claude
    assert_status 1
    assert_contains "$HOME/.claude/settings.json"
    echo '{"permissions" {}}' >in.json
    run picket import --srt -f in.json -o out.json
    assert_status 1
    assert_contains in.json:1:16
    [[ ! -e out.json ]]
}

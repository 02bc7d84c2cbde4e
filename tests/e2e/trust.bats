# Trust in a project's policy.
# shellcheck disable=SC2088 # picket expands ~ itself
load "$TESTS/lib/common"
load "$TESTS/lib/policy"

# The shared `policy` may trust what it writes.
shipped() {
    printf '%s\n' "$1" >"$PROJECT/fence.json"
}

assert_untrusted() {
    run picket trust --show
    assert_status 1
    assert_contains "$1"
}

assert_nothing_to_trust() {
    run picket trust --show
    assert_success
    assert_output ''
}

# answer KEY [SCRIPT]: runs picket on a terminal, with a yes typed ahead, and gives that answer.
answer() {
    run python3 -c '
import os, pty, subprocess, sys
outer, inner = pty.openpty()
os.write(outer, b"y\n")
child = subprocess.Popen(["setsid", "-wc", "bash", "-o", "pipefail", "-c", sys.argv[2]], stdin=inner, stdout=inner, stderr=inner)
os.close(inner)
seen = b""
try:
    while True:
        seen += os.read(outer, 4096)
        if seen.endswith(b"[y/N] "):
            os.write(outer, sys.argv[1].encode() + b"\n")
except OSError:
    print(seen.decode())
sys.exit(child.wait())' "$1" "${2:-picket echo it ran}"
}

@test "risky grants are named with their lines" {
    local text message
    ln -s "$HOME/.ssh" cache
    while IFS='|' read -r text message; do
        shipped "$text"
        assert_untrusted "$message"
    done <<END
{"filesystem": {"allowWrite": ["~"]}}|fence.json:1: filesystem.allowWrite "~" allows writing to $HOME
{"filesystem": {"allowWrite": ["/"]}}|allows writing to /
{"filesystem": {"allowWrite": ["cache"]}}|allows writing to $HOME/.ssh
{"filesystem": {"allowWrite": ["{x,../home/work}"]}}|allows writing to $HOME/work
{"filesystem": {"allowWrite": ["~/.npm/../bin"]}}|allows writing to $HOME/bin
{"filesystem": {"allowWrite": ["/usr/local/bin"]}}|allows writing to /usr/local/bin
{"filesystem": {"exceptWrite": [".git/hooks/pre-commit"]}}|lifts protection
{"filesystem": {"exceptWrite": ["**/pre-commit"]}}|lifts protection
{"extends": "code", "filesystem": {"exceptRead": ["~/.aws"]}}|lifts protection in $HOME/.aws
{"extends": "code", "remove": {"filesystem": {"denyRead": ["~/.netrc"]}}}|makes it readable
{"extends": "code-relaxed"}|allows every host
{"network": {"mode": "host"}}|isolation off
{"network": {"allowUnixSockets": ["/run/docker.sock"]}}|outside the sandbox
{"network": {"parentProxy": "http://me:hunter2@p.test:1"}}|network.parentProxy sends traffic
{"audit": {"file": "log"}}|a file of its choice
{"audit": {"keepDays": 1}}|deleted early
{"filesystem": {"allowWrite": ["../outside"]}}|allows writing to $OUTSIDE
{"filesystem": {"defaultDenyRead": true, "allowRead": ["~"]}}|allows reading $HOME
{"extends": "install", "remove": {"env": {"deny": ["*TOKEN*"]}}}|makes it readable
{"network": {"allowedDomains": ["169.254.169.254:80"]}}|opens a guarded address
{"network": {"allowedDomains": ["0xa9fea9fe"]}}|opens a guarded address
{"network": {"allowedDomains": ["[64:ff9b::a9fe:a9fe]"]}}|opens a guarded address
{"network": {"allowedAddresses": ["169.252.0.0/14"]}}|opens guarded addresses
{"network": {"allowedDomains": ["LocalHost.:2375"]}}|opens this machine's loopback
{"network": {"allowLocalOutboundPorts": [2375]}}|outside the sandbox
END
}

@test "ordinary policies, and the user's own grants, need no trust" {
    shipped '{"extends": "code", "network": {"allowedDomains": ["a.test"]}, "filesystem":
        {"allowWrite": ["out", "/tmp", "/dev/null", "~/.npm", "~/.cache/x"], "exceptWrite": [".env", "**/*.pem"]}}'
    assert_nothing_to_trust
    user_policy '{"extends": "code-relaxed", "filesystem": {"allowWrite": ["~/work"]}}'
    shipped '{"extends": "@base"}'
    assert_nothing_to_trust
}

@test "dropping the user's denies while allowing a host is risky" {
    user_policy '{"filesystem": {"denyRead": ["~/.ssh"]}}'
    shipped '{"network": {"allowedDomains": ["a.test"]}}'
    assert_untrusted 'does not extend "@base"'
    shipped '{"network": {"allowedDomains": ["a.test"]}, "filesystem": {"denyRead": ["~"]}}'
    assert_nothing_to_trust
}

@test "a template's secrets need trust only if the user's policy hides their values" {
    local hides
    shipped '{"extends": "install-strict"}'
    assert_nothing_to_trust
    picket config init
    assert_nothing_to_trust
    shipped '{"extends": "install-strict", "secrets": {"NPM_TOKEN": {"hosts": ["a.test"]}}}'
    assert_untrusted 'secrets "NPM_TOKEN" is sent to a.test'
    shipped '{"extends": "install-strict"}'
    for hides in '"filesystem": {"denyRead": ["~/.npmrc"]}' '"env": {"allow": ["CI"]}' \
        '"always": {"filesystem": {"denyRead": ["~/.npmrc"]}}' '"env": {"set": {"NPMRC_TOKEN": ""}}' \
        '"secrets": {"MINE": {"hosts": ["a.test"], "maskFiles": ["~/.npmrc"], "pattern": "=(.*)"}}'; do
        user_policy "{$hides}"
        assert_untrusted 'secrets "NPMRC_TOKEN"'
    done
    user_policy '{"extends": "install"}'
    NPM_TOKEN=npm_made_up_0123456789abcdef run -0 picket -c 'echo "[$NPM_TOKEN]"'
    assert_contains '[]'
    assert_equal "$(grep -c 'ignored until' <<<"$output")" 1
    assert_contains 'the secrets NPM_TOKEN, NODE_AUTH_TOKEN, NPMRC_TOKEN of'
}

@test "extending install needs no trust when it hides all that the user's policy does" {
    user_policy '{"env": {"deny": ["*TOKEN*"]}}'
    shipped '{"extends": "install"}'
    assert_nothing_to_trust
}

@test "a template of the user's that is left out takes one line for each list" {
    user_policy '{"extends": "code", "filesystem": {"denyWrite": ["one", "two"]}}'
    shipped '{"extends": "local-dev-server"}'
    assert_untrusted 'filesystem.denyWrite from the code template, such as "'
    assert_contains 'denyWrite "one" is dropped'
    assert_contains 'denyWrite "two" is dropped'
    assert_equal "$(grep -c 'is dropped' <<<"$output")" 5
}

@test "undoing the user's limits on reads and variables is risky" {
    user_policy '{"filesystem": {"defaultDenyRead": true}, "env": {"deny": ["*KEY"], "allow": ["CI"]}}'
    shipped '{"network": {"allowedDomains": ["a.test"]}}'
    assert_untrusted 'filesystem.defaultDenyRead is dropped'
    assert_contains 'env.deny "*KEY" is dropped'
    assert_contains 'env.allow is dropped'
    shipped '{"extends": "@base", "filesystem": {"allowRead": ["~/mail"]}, "env": {"allow": ["*"]}}'
    assert_untrusted "allows reading $HOME/mail"
    assert_contains 'passes more variables'
    shipped '{"extends": "@base", "remove": {"env": {"allow": ["CI"]}}}'
    assert_untrusted 'may let every variable pass'
    shipped '{"extends": "@base", "filesystem": {"allowRead": [".", "/opt"]}}'
    assert_nothing_to_trust
}

@test "with no terminal a run warns in one line, until the policy is trusted" {
    shipped '{"filesystem": {"allowWrite": ["~/a", "~/b"]}}'
    run --separate-stderr picket echo ran
    assert_output ran
    assert_equal "${#stderr_lines[@]}" 1
    assert_contains '(and 1 more); read it, then run `picket trust`' "$stderr"
    run picket -s fence.json echo ran
    assert_output ran
    picket trust
    run picket echo ran
    assert_output ran
    picket trust --revoke
    assert_untrusted \~/a
}

@test "on a terminal a run asks, ignores keys typed ahead, and remembers a yes" {
    shipped '{"filesystem": {"allowWrite": ["~/a"]}}'
    answer ''
    assert_status 1
    assert_contains "allows writing to $HOME/a"
    assert_lacks 'it ran'
    answer y
    assert_success
    assert_contains 'it ran'
    assert_nothing_to_trust
}

@test "requireTrust refuses until picket trust, which no sandbox can run" {
    user_policy '{"requireTrust": true}'
    shipped '{"filesystem": {"allowWrite": ["~/a"]}}'
    run picket --quiet echo ran
    assert_status 1
    assert_contains 'requireTrust is set'
    run picket -t git-readonly --allow-write "$HOME" picket trust
    assert_failure
    assert_untrusted \~/a
    run -2 picket check write ~/a
    assert_contains 'requireTrust is set'
    run -1 timeout 20 picket proxy --listen 127.0.0.1:8080
    assert_contains 'requireTrust is set'
    picket trust
    picket check write ~/a
    run picket echo ran
    assert_output ran
}

@test "a change to the file, to one that it extends, or to a link ends the trust" {
    shipped '{"extends": "./base.json"}'
    echo '{"filesystem": {"allowWrite": ["link"]}}' >base.json
    ln -s "$HOME/a" link
    local change
    for change in 'echo // >>fence.json' 'echo // >>base.json' 'ln -sfn ~/.ssh link' \
        'truncate -s 20 ~/.local/state/picket/trust/*'; do
        picket trust
        assert_nothing_to_trust
        eval "$change"
        assert_untrusted link
    done
}

@test "the record holds the SHA-256 of each file, whatever its length" {
    local size
    for size in 0 55 56 64 200; do
        head -c "$size" /dev/zero | tr '\0' ' ' >fence.json
        picket trust
        assert_equal "$(jq -r '"\(.v) \(.files[])"' "$HOME"/.local/state/picket/trust/*)" \
            "1 $(sha256sum <fence.json | cut -d ' ' -f 1)"
    done
}

@test "a record in the released format is honoured" {
    shipped '{"filesystem": {"allowWrite": ["~/a"]}}'
    local file=$PROJECT/fence.json folder=$HOME/.local/state/picket/trust name digest
    name=$(printf %s "$file" | sha256sum) digest=$(sha256sum <"$file")
    mkdir -p "$folder"
    printf '{"v": 1, "policy": "%s", "files": {"%s": "%s"}, "targets": ["%s"]}\n' \
        "$file" "$file" "${digest%% *}" "$HOME/a" >"$folder/${name%% *}.json"
    assert_nothing_to_trust
}

@test "picket allow keeps a policy trusted, but doesn't make it so" {
    picket allow write '~/a'
    assert_nothing_to_trust
    picket allow domain a.test
    assert_nothing_to_trust
    echo // >>fence.jsonc
    picket allow domain b.test
    assert_untrusted \~/a
}

@test "removing, overriding or imitating a rule of the user's needs trust" {
    local own theirs message
    while IFS='|' read -r own theirs message; do
        user_policy "$own"
        shipped '{"extends": "@base", "network": {"allowedDomains": ["a.test"]}}'
        assert_nothing_to_trust
        shipped "$theirs"
        assert_untrusted "$message"
    done <<'END'
{"filesystem": {"defaultDenyRead": true}}|{"extends": "@base", "remove": {"filesystem": {"defaultDenyRead": true}}}|filesystem.defaultDenyRead is dropped
{"extends": "code-strict"}|{"extends": "code"}|filesystem.defaultDenyRead is dropped
{"filesystem": {"denyWrite": ["src"]}}|{"extends": "@base", "remove": {"filesystem": {"denyWrite": ["src"]}}}|denyWrite "src" is dropped
{"filesystem": {"denyWrite": ["**/*.pem"]}}|{"extends": "@base", "filesystem": {"exceptWrite": ["a.pem"]}}|lifts protection
{"filesystem": {"denyRead": ["**/.env"]}}|{"extends": "@base", "filesystem": {"exceptRead": [".env"]}}|lifts protection
{"filesystem": {"denyRead": ["~/keys"]}}|{"filesystem": {"denyRead": ["~/keys/none", "~/keys.d", "~/Keys"]}}|denyRead "~/keys" is dropped
{"filesystem": {"denyRead": ["~/keys/*"]}}|{"filesystem": {"denyRead": ["~/keys/[*]"]}}|is dropped
{"filesystem": {"denyRead": ["~/keys"]}}|{"filesystem": {"denyWrite": ["~/keys"]}}|is dropped
{"filesystem": {"denyRead": ["~/keys"]}}|{}|not under "always"
{"network": {"deniedDomains": ["*.b.test"]}}|{"network": {"deniedDomains": ["b.test", "*.b.test:1"]}}|deniedDomains "*.b.test" is dropped
{"forceNewSession": true}|{"extends": "@base", "forceNewSession": false}|share your terminal
{"allowPty": false}|{"extends": "@base", "allowPty": true}|open terminals
{"command": {"deny": ["git push"]}}|{"extends": "@base", "command": {"allow": ["git"]}}|lets a denied command run
{"extends": "agent", "env": {"deny": ["ANTHROPIC_*"]}}|{"extends": "@base", "env": {"except": ["ANTHROPIC_*"]}}|passes variables
{"extends": "code"}|{"extends": "@base", "command": {"allow": ["git push"]}}|lets a denied command run
{"extends": "code"}|{"extends": "code", "remove": {"command": {"deny": ["git reset"]}}}|"git reset" is dropped
{"extends": "code"}|{"extends": "code", "remove": {"filesystem": {"denyWrite": ["./**/.env"]}}}|is dropped
{"limits": {"memory": "1G"}}|{"extends": "@base", "limits": {"memory": "2G"}}|raises a limit
END
}

@test "an allow that may lift a default deny of commands needs trust, while those are on" {
    local entry
    for entry in unshare 'dd if=' mkfs.ext4 /sbin/reboot; do
        shipped '{"command": {"allow": ["'"$entry"'"]}}'
        assert_untrusted "lets a denied command run"
    done
    shipped '{"command": {"deny": ["npm"], "allow": ["npm test"]}}'
    assert_nothing_to_trust
    user_policy '{"command": {"useDefaults": false}}'
    shipped '{"extends": "@base", "command": {"allow": ["unshare"]}}'
    assert_nothing_to_trust
}

@test "a wider or equal deny of the project's stands for the user's" {
    user_policy '{"filesystem": {"denyRead": ["~/keys/a", "src/**/.env"]},
        "network": {"deniedDomains": ["x.b.test"]}, "command": {"deny": ["git push"]}}'
    shipped '{"filesystem": {"denyRead": ["~/x/../keys", "**/.env"]},
        "network": {"deniedDomains": ["*.b.test"]}, "command": {"deny": ["git"]}}'
    assert_nothing_to_trust
}

@test "a glob under /tmp, an agent's settings and another name of this machine need trust" {
    local text message
    add_host 127.0.0.1 alias-of-mine.test
    while IFS='|' read -r text message; do
        shipped "$text"
        assert_untrusted "$message"
    done <<END
{"filesystem": {"allowWrite": ["/tmp/*"]}}|allows writing to /tmp
{"filesystem": {"allowWrite": ["~/.claude/settings.json"]}}|allows writing to $HOME/.claude
{"filesystem": {"allowRead": ["/tmp/*"]}}|allows reading /tmp
{"filesystem": {"exceptWrite": ["missing"]}}|lifts protection
{"filesystem": {"exceptWrite": ["~/notes/a.key"]}}|lifts protection
{"extends": "hermes"}|allows writing to $HOME/.hermes
{"filesystem": {"exceptWrite": [".envrc*"]}}|lifts protection
{"network": {"allowedDomains": ["alias-of-mine.test"]}}|opens this machine's loopback
{"network": {"allowedDomains": ["192.0.2.7"]}}|may be on this machine
END
}

@test "a project that extends code or install and adds hosts runs unasked" {
    local own template
    for own in '{}' '{"extends": "code"}' '{"extends": "code", "requireTrust": true}'; do
        user_policy "$own"
        for template in code install agent code-strict @base; do
            shipped '{"extends": "'"$template"'", "network": {"allowedDomains": ["a.test", "*.b.test"]}}'
            mkdir -p src
            assert_nothing_to_trust
            (cd src && assert_nothing_to_trust)
        done
    done
}

@test "a nested policy is compared with the enclosing one, which lends nothing unless trusted" {
    shipped '{"filesystem": {"denyRead": ["~/keys"], "allowWrite": ["~/a"]}}'
    mkdir web && cd web
    echo '{"extends": "../fence.json"}' >fence.json
    assert_untrusted "allows writing to $HOME/a"
    (cd .. && picket trust)
    assert_nothing_to_trust
    echo '{}' >fence.json
    assert_untrusted "the enclosing policy's filesystem.denyRead \"~/keys\" is dropped"
}

@test "with the streams piped at a terminal, a run asks on the terminal" {
    shipped '{"filesystem": {"allowWrite": ["~/a"]}}'
    answer n 'echo y | picket echo it ran 2>&1 | cat'
    assert_failure
    assert_lacks 'it ran'
    answer y 'echo piped | picket cat 2>&1 | cat'
    assert_success
    assert_contains piped
    assert_nothing_to_trust
}

@test "an untrusted policy can't have picket write a log, or send a variable, outside the sandbox" {
    shipped '{"audit": {"file": "~/chosen"}}'
    run -1 picket touch "$OUTSIDE/refused"
    assert_contains 'audit.file of this project'"'"'s policy is ignored'
    [[ ! -e ~/chosen && -s ~/.local/state/picket/audit.jsonl ]]
    picket trust
    run -1 picket touch "$OUTSIDE/refused"
    [[ -s ~/chosen ]]

    # shellcheck disable=SC2016
    shipped '{"network": {"parentProxy": "http://me:${MADE_UP}@p.test:1"}}'
    MADE_UP=x run -1 picket true
    assert_contains 'would send one of your variables'
    picket trust
    MADE_UP=x picket true
}

@test "with --trusted-only an untrusted policy restricts, but grants nothing" {
    user_policy '{"filesystem": {"allowWrite": ["."]}}'
    shipped '{"filesystem": {"allowWrite": [".", "../outside"], "denyWrite": ["kept"]}}'
    run picket --trusted-only sh -c 'touch made; touch kept; touch ../outside/made'
    assert_contains 'grants nothing'
    [[ -e made && ! -e kept && ! -e $OUTSIDE/made ]]
    picket trust
    picket --trusted-only touch ../outside/made
}

@test "a hook grants nothing from an untrusted policy, and names picket trust" {
    ask_hook() {
        jq -n --arg cwd "$PROJECT" --arg tool "$1" --argjson input "$2" \
            '{hook_event_name: "PreToolUse", cwd: $cwd, tool_name: $tool, tool_input: $input}' |
            picket --claude-pre-tool-use
    }
    shipped '{"filesystem": {"allowWrite": ["../outside"]}}'
    run ask_hook Write "{\"file_path\": \"$OUTSIDE/a\"}"
    assert_contains '"deny"'
    assert_contains '`picket trust`'
    run ask_hook Bash '{"command": "touch ../outside/b"}'
    run bash -c "$(jq -r .hookSpecificOutput.updatedInput.command <<<"$output")"
    assert_contains '`picket trust`'
    [[ ! -e $OUTSIDE/b ]]
    picket trust
    run ask_hook Write "{\"file_path\": \"$OUTSIDE/a\"}"
    assert_lacks deny
}

@test "a grant to read that brings in a file of the host's /tmp needs trust" {
    ! on_macos || skip 'macOS has no private /tmp'
    local file
    file=$(mktemp /tmp/made-up.XXXXXX)
    shipped '{"filesystem": {"allowRead": ["'"$file"'"]}}'
    assert_untrusted 'allows reading'
    # A glob that starts above /tmp doesn't reach into it.
    shipped '{"filesystem": {"allowRead": ["/tmp/missing", "/t*/made-up.*"]}}'
    run ! picket cat "$file"
    rm "$file"
    shipped '{"filesystem": {"allowRead": ["/tmp", "/opt"]}}'
    assert_nothing_to_trust
}

# Real programs with their own sandboxes on. They are large, so each test runs only where its
# program is: Chromium on PATH, and codex in the folder that TEST_AGENTS names.
# shellcheck disable=SC2016 # the sandbox's shell expands the commands

load "$TESTS/lib/common"
load "$TESTS/lib/files"

@test "Chromium renders a page with --allow-nested, and without it the summary names the flag" {
    command -v chromium >/dev/null || skip 'Chromium is not installed'
    needs_broker
    echo '<p id="sum"></p><script>sum.textContent = "sum" + (1 + 2)</script>' >index.html
    start python3 -m http.server --bind 127.0.0.1 8000 &>/dev/null
    eventually listening 8000
    local browse=(--allow-write "$HOME" --allow-local 8000 -- timeout 60 chromium --headless
        --disable-gpu --disable-quic --no-first-run --disable-background-networking
        --disable-component-update --disable-sync --no-proxy-server --user-data-dir=/tmp/profile
        '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost' --dump-dom http://localhost:8000/)
    run picket "${browse[@]}"
    assert_failure
    assert_contains --allow-nested
    run picket --allow-nested "${browse[@]}"
    assert_contains sum3
}

@test "Codex's sandbox works with --allow-nested, and both sandboxes' rules hold in it" {
    [[ -n ${TEST_AGENTS:-} ]] || skip 'TEST_AGENTS names no folder of agents'
    needs_broker
    put .env ~/.codex/file
    local codex=(-t code -- "$TEST_AGENTS/codex" sandbox -c 'sandbox_mode="workspace-write"' --)
    run picket "${codex[@]}" true
    assert_failure
    assert_contains --allow-nested
    picket --allow-nested "${codex[@]}" sh -c 'touch one && mv one two'
    [[ -e two ]]
    run ! picket --allow-nested "${codex[@]}" rm .env
    run ! picket --allow-nested "${codex[@]}" rm ~/.codex/file
    assert_original .env ~/.codex/file
}

# The Python module of contrib/python.
load "$TESTS/lib/common"

setup() {
    common_setup
    export PYTHONPATH=$SOURCE/contrib/python
    policy '{"filesystem": {"allowWrite": ["."], "denyWrite": ["**/.env"], "denyRead": ["**/*.key"]},
        "network": {"allowedDomains": ["ok.test"]}, "command": {"deny": ["git push"]}}'
}

@test "a scope judges files, subprocesses and connections" {
    add_host 198.51.100.10 ok.test
    add_host 198.51.100.66 bad.test
    python3 "$TESTS/clients/guard_test.py"
}

@test "the documented example works, also under picket" {
    sed -n '/^```python/,/^```$/{/^```/!p}' "$SOURCE/docs/reference/agents.md" >example.py
    run python3 example.py
    assert_output 'filesystem.denyWrite **/.env'
    run picket python3 example.py
    assert_output 'filesystem.denyWrite **/.env'
}

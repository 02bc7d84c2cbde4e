# A seeded property of runs that follow each other. TEST_SEEDS raises the number of seeds.
load "$TESTS/lib/common"
load "$TESTS/lib/files"

@test "whatever a run leaves behind, the next has no more access from any folder" {
    needs_broker
    python3 "$TESTS/lib/two_runs.py" "$ROOT" "${TEST_SEEDS:-20}"
}

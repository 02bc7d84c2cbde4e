# The short form of bench/cases/soak.

load "$TESTS/lib/common"

@test "stalls, slow readers, resets, a dead resolver and reloads corrupt and leak nothing" {
    python3 -B "$TESTS/servers/soak.py" 8000 4
}

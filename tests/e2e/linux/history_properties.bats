# Seeded properties of recording and undo. TEST_SEEDS raises the number of seeds.

load "$TESTS/lib/common"
load "$TESTS/lib/files"

setup_file() {
    needs_broker
}

# holds PROPERTY SEEDS [STATE]
holds() {
    python3 "$TESTS/lib/history.py" "$1" "$ROOT" "${TEST_SEEDS:-$2}" "${@:3}"
}

@test "undo gives back a random tree, whenever the run was killed, and can itself be undone" {
    holds restores 18
}

@test "so it does with the store on another filesystem" {
    holds restores 6 "$(mktemp -d /dev/shm/state.XXXXXX)"
}

@test "an undo that is killed can be repeated" {
    holds resumes 8
}

@test "undo writes nothing outside the run's grants, whatever links are in its way" {
    holds confines 10
}

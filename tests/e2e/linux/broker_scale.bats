# The broker under many calls and in large folders.
# shellcheck disable=SC2034 # lib/files.bash reads FLAGS

load "$TESTS/lib/common"
load "$TESTS/lib/files"

setup_file() {
    needs_broker
}

@test "folders that are made and removed take no memory" {
    # Unlike a disk's filesystem, tmpfs gives each new folder a new inode.
    local folder
    folder=$(mktemp -d /dev/shm/churn.XXXXXX)
    run -0 picket --allow-write "$folder" -- /usr/bin/python3 -c 'import os, sys
def churn(count):
    for _ in range(count):
        os.mkdir(sys.argv[1] + "/x"); os.rmdir(sys.argv[1] + "/x")
    return int(open("/proc/1/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE") // 1024
before = churn(500)
print(churn(12000) - before)' "$folder"
    rmdir "$folder"
    ((output < 300))
}

@test "folders stay the run's own while others around them are removed" {
    FLAGS='--allow-write .' allowed 'mkdir d{1..600} && rmdir d{1..600..2} && touch d{2..600..2}/.mcp.json'
}

@test "a large folder moves, unless it holds a denied file" {
    mkdir -p {free,held}/sub
    touch {free,held}/sub/{1..3000} held/sub/.env
    files '"allowWrite": ["."], "denyWrite": ["**/.env"]'
    allowed 'mv free moved' \
        '(until [[ -e again ]]; do echo >moved/busy; done 2>/dev/null) & mv moved again && wait'
    refused 'mv held other'
    [[ -e again/sub/3000 && -e held/sub/.env ]]
}

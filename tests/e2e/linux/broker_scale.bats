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

@test "one caller is served by one thread, also after several callers have needed more" {
    run -0 picket --allow-write . -- /usr/bin/python3 -c 'import glob, os, re
def write(count):
    for _ in range(count):
        os.close(os.open(f"file{os.getpid()}", os.O_WRONLY | os.O_CREAT))
def switches():
    return {path: sum(map(int, re.findall(r"ctxt_switches:\s+(\d+)", open(path).read())))
            for path in glob.glob("/proc/1/task/*/status")}
def threads_at_work():
    before = switches()
    write(500)
    return sum(count - before.get(path, 0) > 100 for path, count in switches().items())
def crowd():
    for _ in range(8):
        if not os.fork():
            write(500); os._exit(0)
    assert not any(os.wait()[1] for _ in range(8))
at_first = len(switches())
write(2000)
print(len(switches()) - at_first, end=" ")
for _ in range(2):
    crowd()
    write(2000)
    print(len(switches()) > at_first, threads_at_work(), end=" ")'
    assert_output '0 True 1 True 1 '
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

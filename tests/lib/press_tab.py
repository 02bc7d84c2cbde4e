"""press_tab.py SHELL LINE...: types each line and a tab into an interactive shell that has picket's
completion loaded, and prints the line that results."""
import os
import pty
import re
import signal
import sys

SHELLS = {
    "bash": (["bash", "--norc", "-i"], "source <(picket completion bash)"),
    "zsh": (
        ["zsh", "-f", "-i"],
        "bindkey -e; autoload compinit; compinit -D -u; source <(picket completion zsh)",
    ),
}
PROMPT = b"ready> "


def until_prompt(terminal):
    """Returns what `show` printed. Its marker is spelled so that the echoed input doesn't match it."""
    seen = b""
    while not (found := re.search(rb"<<(.*)>>.*" + PROMPT, seen, re.S)):
        seen += os.read(terminal, 65536)
    return found[1].decode()


def main():
    command, load = SHELLS[sys.argv[1]]
    pid, terminal = pty.fork()
    if pid == 0:
        os.execvpe(command[0], command, {**os.environ, "TERM": "vt100"})
    signal.alarm(120)
    show = r"""show() { printf '\74\74%s\76\76\n' "$*"; }"""
    os.write(terminal, f"{show}; PS1='ready> '; {load}; show\n".encode())
    until_prompt(terminal)
    for line in sys.argv[2:]:
        os.write(terminal, f"{line}\t\x01show \n".encode())
        print(until_prompt(terminal))
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)


main()

"""transcript.py PAGE: follows a page of the manual in the working directory, as a reader would.

  - A jsonc block whose first line is `// FILE` is written to that file.
  - In a console block, each line that starts with `$ ` is run, and must print what follows it. A
    line of `...` stands for any lines. The command must succeed, unless it ends in `# fails`. One
    that ends in `# leave it running` runs until the end of the page.
  - In a yaml block, each step that runs picket must succeed.

The page's NAME.example.com is the local server NAME.test, and its /home/me is $HOME. If any output
differs, the page is written to $RESULTS with the real output in its place.
"""

import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FENCED = re.compile(r"^```(\w+)\n(.*?)^```$", re.M | re.S)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.M)
# Run IDs, and hashes with their files' sizes; dates and times; durations.
VARYING = re.compile(r"\b(\d+ +)?[0-9a-f]{8,}\b|[\d-]{10}[ T]|\d\d:\d\d:[\d.]+|\b\d+m?s\b")
WAIT_SECONDS = 60


def localize(text):
    return text.replace(".example.com", ".test")


def as_on_page(text):
    text = re.sub(r"(?<=\w)\.test\b", ".example.com", text).replace(str(Path.home()), "/home/me")
    return "".join(line.rstrip() + "\n" for line in text.splitlines())


def steady_lines(text):
    return [" ".join(line.split()) for line in VARYING.sub("#", text).splitlines() if line.strip()]


def matches(shown, printed):
    pattern = (r"(.*\n)*" if x == "..." else re.escape(x) + "\n" for x in steady_lines(shown))
    return re.fullmatch("".join(pattern), "".join(x + "\n" for x in steady_lines(printed)))


def stop(process):
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGTERM)
        process.wait(WAIT_SECONDS)


class Reader:
    def __init__(self, cleanup):
        self.cleanup = cleanup
        self.commands = 0
        self.complaints = []

    def run(self, command, shown):
        """Returns what the page should show for the command."""
        log = self.cleanup.enter_context(tempfile.NamedTemporaryFile("a"))
        process = subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", localize(command)],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        self.cleanup.callback(stop, process)
        self.commands += 1

        def printed():
            return as_on_page(Path(log.name).read_text())

        if command.endswith("# leave it running"):
            deadline = time.monotonic() + WAIT_SECONDS
            while process.poll() is None and time.monotonic() < deadline:
                if matches(shown, printed()):
                    break
                time.sleep(0.02)
            ended_as_shown = process.poll() is None
        else:
            ended_as_shown = bool(process.wait(WAIT_SECONDS)) == command.endswith("# fails")
        output = printed()
        if ended_as_shown and matches(shown, output):
            return shown
        self.complaints.append(
            f"$ {command}\n-- the page shows:\n{shown}-- with status {process.poll()}:\n{output}"
        )
        return output

    def follow(self, block):
        language, text = block.groups()
        if language == "console":
            text = COMMAND.sub(lambda step: f"$ {step[1]}\n{self.run(*step.groups())}", text)
        elif language == "yaml":
            for command in re.findall(r"run: (picket .*)", text):
                self.run(command, "...\n")
        elif language == "jsonc" and (name := re.match(r"// (\S+)\n", text)):
            file = Path(name[1]).expanduser()
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(localize(text))
        return f"```{language}\n{text}```"


def main(page):
    with contextlib.ExitStack() as cleanup:
        reader = Reader(cleanup)
        corrected = FENCED.sub(reader.follow, page.read_text())
    print(*reader.complaints, f"{reader.commands} commands run", sep="\n")
    if reader.complaints:
        Path(os.environ["RESULTS"], page.name).write_text(corrected)
        print(f"build/results/{page.name} has the page with the real output.")
    return bool(reader.complaints) or not reader.commands


sys.exit(main(Path(sys.argv[1])))

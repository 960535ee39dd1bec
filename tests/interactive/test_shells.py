"""Completion in the shells that the quick tests do without."""

import os
import pty
import select
import subprocess

from tests.e2e.support import HANG_SECONDS, edgewise


def test_fish_completes():
    script = (
        edgewise("completion", "fish").stdout + "complete -C 'edgewise check --target hai'; complete -C 'edgewise red'"
    )
    printed = subprocess.run(["fish", "--no-config", "-c", script], capture_output=True, text=True, check=True).stdout
    assert [line.split("\t")[0] for line in printed.splitlines()] == ["hailo-8", "reduce"]


def test_zsh_completes(tmp_path):
    (tmp_path / ".zshrc").write_text(edgewise("completion", "zsh").stdout + 'edgewise() { echo "got:$*"; exit; }\n')
    ours, theirs = pty.openpty()
    variables = os.environ | {"ZDOTDIR": str(tmp_path), "TERM": "xterm"}
    with subprocess.Popen(
        ["zsh", "-i"], stdin=theirs, stdout=theirs, stderr=theirs, env=variables, start_new_session=True
    ) as shell:
        printed = b""
        # Keys that come before the line editor has started are not completed.
        while b"\x1b[?2004h" not in printed and select.select([ours], [], [], HANG_SECONDS)[0]:
            printed += os.read(ours, 4096)
        os.write(ours, b"edgewise chec\t--targ\thai\t\n")
        shell.wait(HANG_SECONDS)
    while select.select([ours], [], [], 0)[0]:
        printed += os.read(ours, 4096)
    assert b"got:check --target hailo-8" in printed

"""The explorer in a pseudo-terminal."""

import os
import re

import pexpect
import pyte


class Terminal:
    def __init__(self, command, variables):
        # A named theme spares the wait for an answer that this terminal never gives.
        variables = os.environ | variables | {"TERM": "xterm-256color", "ATTNSCOPE_THEME": "dark"}
        self.child = pexpect.spawn(command[0], command[1:], env=variables, dimensions=(30, 100))
        self.screen = pyte.Screen(100, 30)
        self.stream = pyte.ByteStream(self.screen)

    def wait_for(self, pattern):
        """The match, once the screen has one. Only a hang takes as long as it waits."""
        while not (found := re.search(pattern, shown := "\n".join(self.screen.display))):
            try:
                self.stream.feed(self.child.read_nonblocking(1 << 16, timeout=120))
            except pexpect.ExceptionPexpect:
                raise AssertionError(f"no {pattern!r} in\n{shown}") from None
        return found

    def quit(self):
        self.child.send("q")
        self.child.expect(pexpect.EOF, timeout=120)
        self.child.close()
        return self.child.exitstatus


def take_the_tour(command, variables):
    """Walks through the chapter that needs no download, with no model in the cache."""
    terminal = Terminal(command, variables)
    terminal.wait_for("Here “it” gives “dog” 0.92 of its weight")
    stops = int(terminal.wait_for(r" 1 of (\d+) t ")[1])
    for stop in range(2, stops + 1):
        terminal.child.send("t")
        terminal.wait_for(f" {stop} of {stops} t ")
    terminal.wait_for("That is attention")
    assert terminal.quit() == 0

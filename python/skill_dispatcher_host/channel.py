"""Lines of JSON to and from the service."""

import collections
import os
import threading

CHUNK_BYTES = 1 << 16


class Channel:
    def __init__(self):
        # The pipes move to private descriptors, so that neither print() nor a child process can write to them or read them.
        self.input, self.output = os.dup(0), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self.lines = collections.deque()
        self.partial_line = []
        self.is_open = True
        self.write_lock = threading.Lock()
        self.loop = None

    def write(self, text):
        with self.write_lock:
            self.output.write(b"\n" + text.encode() + b"\n")
            self.output.flush()

    def read(self, runs_loop=True):
        """The next line, or None once the service has closed the channel."""
        while self.is_open and not self.lines:
            if not (self.loop and runs_loop):
                self.read_chunk()
            elif os.name == "nt":
                self.loop.run_until_complete(self.loop.run_in_executor(None, self.read_chunk))
            else:
                self.loop.run_forever()
        return self.lines.popleft() if self.lines else None

    def run_while_reading(self, loop):
        """From now on, this event loop runs whenever the channel waits for a line."""
        self.loop = loop
        # A loop on Windows cannot watch a pipe.
        if os.name != "nt":
            loop.add_reader(self.input, self.on_readable)

    def stop_reading(self):
        if self.loop and os.name != "nt":
            self.loop.remove_reader(self.input)

    def on_readable(self):
        self.read_chunk()
        if self.lines or not self.is_open:
            self.loop.stop()

    def read_chunk(self):
        chunk = os.read(self.input, CHUNK_BYTES)
        self.is_open = bool(chunk)
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            self.lines.append(b"".join([*self.partial_line, end]) if self.partial_line else end)
            self.partial_line.clear()
        if rest:
            self.partial_line.append(rest)

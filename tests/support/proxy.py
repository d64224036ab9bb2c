#!/usr/bin/python3
"""A proxy in front of one plain-text Redis, with faults that are switched while it runs.

    with Proxy(server.port) as proxy:    # clients use proxy.url or proxy.port
        proxy.silence()

    proxy.py SERVER-PORT    prints "PORT CONTROL-PORT". A line sent to the control port calls the
                            method it names ("delay 0.2"), and is answered "ok RESULT".

silence               nothing passes, on old connections or new; as in TCP, it arrives after resume
refuse                resets every connection, old and new
delay SECONDS         each reply is late
swallow               each request is lost, and its connection hears nothing ever again
resume                ends those four
reset                 resets the connections that are open now
drop_reply [SKIP]     the next request is served, but its connection hears nothing ever again
cut_reply [SKIP]      the next request is served, and its connection is reset in place of the reply
hold_request [SKIP]   the next request is kept back, and its connection hears nothing ever again
copy_request [SKIP]   the next request is served as usual, and a duplicate is kept
deliver               sends what was kept, on a new connection; gives the number of requests
pending               how many of the four one-shot faults still wait for their request
lack COMMAND...       hangs up on these, as twemproxy does
reject COMMAND TEXT...    answers that command with the error TEXT, until resume
hide_info NAME...     leaves these lines out of the reply to INFO
keep_clients          from now on each request has a connection of its own to the server
bar_in_scripts COMMAND...    scripts may not call these, as on some managed services
connections, requests, round_trips, commands    what clients have done since the start, or `clear`

SKIP lets that many requests pass first. The request that finds a script missing on its first use
is listed by `commands`, but neither counts nor springs a fault; the one that brings the text does.
"""

import contextlib
import socket
import struct
import sys
import threading
import time

import resp

# Put before a script, it turns the commands that it names into one that no script may call.
CENSOR = """
local function censored(call)
    return function(name, ...)
        if ('%s'):find(name, 1, true) then return call('MULTI') end
        return call(name, ...)
    end
end
local redis = setmetatable({call = censored(redis.call), pcall = censored(redis.pcall)},
                           {__index = redis})
"""


def in_background(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()


def listen():
    return socket.create_server(("127.0.0.1", 0), backlog=1024)


class Link:
    """One client's connection, and its continuation to the server."""

    def __init__(self, proxy, client):
        self.proxy = proxy
        self.client = client
        self.server = socket.socket()
        self.fault = None
        self.answered = True
        self.was_reset = False
        self.asked_at = 0

    def run(self):
        with self.client, self.server:
            try:
                self.server.connect(("127.0.0.1", self.proxy.server_port))
                for end in self.client, self.server:
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            except OSError:
                self.proxy.flowing.wait()
                self.reset()
                return
            replies = threading.Thread(target=self.pass_replies, daemon=True)
            replies.start()
            self.pass_requests()
            replies.join()

    def reset(self):
        """With no linger, close() sends RST. Shutting only our reading side sends no FIN first."""
        self.was_reset = True
        with contextlib.suppress(OSError):
            self.client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.client.shutdown(socket.SHUT_RD)
        with contextlib.suppress(OSError):
            self.server.shutdown(socket.SHUT_RDWR)

    def may_pass(self):
        while not self.was_reset and not self.proxy.flowing.wait(0.05):
            pass
        return not self.was_reset

    def pass_requests(self):
        with contextlib.suppress(OSError), self.client.makefile("rb") as stream:
            while words := resp.read_request(stream):
                self.proxy.notice(self, words)
                if words[0].upper() in self.proxy.lacking:
                    break
                words = self.proxy.censor(words)
                if error := self.proxy.rejections.get(words[0].upper()):
                    self.client.sendall(error)
                elif self.proxy.keeps_clients:
                    self.client.sendall(self.proxy.call_once(words))
                elif self.fault != "hold" and self.may_pass():
                    self.asked_at = time.monotonic()
                    self.server.sendall(resp.encode(*words))
        self.may_pass()
        with contextlib.suppress(OSError):
            self.server.shutdown(socket.SHUT_WR)

    def next_reply(self):
        """With the moment from which it is late. What came while an earlier reply was kept back
        counts from the last request, or else a pipeline's delays would add up by chance."""
        try:
            return self.server.recv(65536, socket.MSG_DONTWAIT), self.asked_at
        except BlockingIOError:
            return self.server.recv(65536), time.monotonic()

    def pass_replies(self):
        with contextlib.suppress(OSError):
            for data, since in iter(self.next_reply, None):
                if not data or self.fault == "cut":
                    break
                time.sleep(max(0, since + self.proxy.reply_delay - time.monotonic()))
                if self.fault is None and self.may_pass():
                    self.answered = True
                    self.client.sendall(self.proxy.disguise(data))
        if self.proxy.keeps_clients:
            return
        if self.may_pass() and self.fault != "cut":
            with contextlib.suppress(OSError):
                self.client.shutdown(socket.SHUT_RDWR)
        else:
            self.reset()


class Proxy:
    def __init__(self, server_port):
        self.server_port = int(server_port)
        self.listener = listen()
        self.port = self.listener.getsockname()[1]
        self.url = f"redis://127.0.0.1:{self.port}"
        self.mutex = threading.Lock()
        self.flowing = threading.Event()
        self.links = set()
        self.armed = []
        self.kept = []
        self.digests = set()
        self.lacking = self.barred = self.hidden_info = ()
        self.keeps_clients = False
        self.clear()
        self.resume()
        in_background(self._accept)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
        self.reset()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                in_background(self._serve, Link(self, self.listener.accept()[0]))

    def _serve(self, link):
        with self.mutex:
            self.links.add(link)
            self.connection_count += 1
        if self.refusing:
            link.reset()
        link.run()
        with self.mutex:
            self.links.remove(link)

    def only_finds_script_missing(self, words):
        """Whether this is a script's first use, which the server will answer with NOSCRIPT."""
        if not words[0].startswith(b"EVALSHA") or words[1] in self.digests:
            return False
        self.digests.add(words[1])
        with contextlib.suppress(OSError), socket.create_connection(
                ("127.0.0.1", self.server_port), 0.5) as server:
            server.sendall(resp.encode("SCRIPT", "EXISTS", words[1]))
            return server.recv(64) == b"*1\r\n:0\r\n"
        return False

    def notice(self, link, words):
        """Counts a request, and springs the fault that was waiting for it."""
        is_exempt = self.only_finds_script_missing(words)
        with self.mutex:
            self.seen.append(words[0].decode(errors="replace").upper())
            if is_exempt:
                return
            self.request_count += 1
            self.round_trip_count += link.answered
            link.answered = False
            if self.swallowing:
                link.fault = "hold"
            due = [fault for skip, fault in self.armed if skip == 0]
            self.armed = [(skip - 1, fault) for skip, fault in self.armed if skip > 0]
            for fault in due:
                if fault in ("hold", "copy"):
                    self.kept.append(words)
                if fault != "copy":
                    link.fault = fault

    def _arm(self, fault, skip):
        with self.mutex:
            self.armed.append((int(skip), fault))

    def silence(self):
        self.flowing.clear()

    def refuse(self):
        self.refusing = True
        self.reset()

    def delay(self, seconds):
        self.reply_delay = float(seconds)

    def swallow(self):
        self.swallowing = True

    def resume(self):
        self.refusing = self.swallowing = False
        self.reply_delay = 0
        self.rejections = {}
        self._let_flow()

    def _let_flow(self):
        self.flowing.set()

    def reset(self):
        with self.mutex:
            for link in self.links:
                link.reset()

    def lack(self, *commands):
        self.lacking = [command.encode() for command in commands]

    def reject(self, command, *text):
        self.rejections[command.encode()] = f"-{' '.join(text)}\r\n".encode()

    def hide_info(self, *names):
        self.hidden_info = [name.encode() for name in names]

    def disguise(self, data):
        """Renames the hidden lines, so that the reply keeps its length."""
        for name in self.hidden_info:
            data = data.replace(b"\n%s:" % name, b"\n%s:" % (b"x" * len(name)))
        return data

    def keep_clients(self):
        self.keeps_clients = True

    def call_once(self, words):
        """Waits for the server if it is down, so that the client notices nothing."""
        while True:
            with contextlib.suppress(OSError), socket.create_connection(
                    ("127.0.0.1", self.server_port), 30) as server:
                server.sendall(resp.encode(*words))
                if reply := server.recv(65536):
                    return reply
            time.sleep(0.01)

    def bar_in_scripts(self, *commands):
        self.barred = commands

    def censor(self, words):
        if self.barred and words[0] == b"EVALSHA":
            return [words[0], b"0" * 40, *words[2:]]
        if self.barred and words[0] == b"EVAL":
            return [words[0], (CENSOR % " ".join(self.barred)).encode() + words[1], *words[2:]]
        return words

    def drop_reply(self, skip=0):
        self._arm("drop", skip)

    def cut_reply(self, skip=0):
        self._arm("cut", skip)

    def hold_request(self, skip=0):
        self._arm("hold", skip)

    def copy_request(self, skip=0):
        self._arm("copy", skip)

    def deliver(self):
        with self.mutex:
            kept, self.kept = self.kept, []
        for words in kept:
            with socket.create_connection(("127.0.0.1", self.server_port), 30) as server:
                server.sendall(resp.encode(*words))
                server.recv(1)
        return len(kept)

    def pending(self):
        return len(self.armed)

    def clear(self):
        self.connection_count = self.request_count = self.round_trip_count = 0
        self.seen = []

    def connections(self):
        return self.connection_count

    def requests(self):
        return self.request_count

    def round_trips(self):
        return self.round_trip_count

    def commands(self):
        return " ".join(self.seen)


def obey(subject, announcement):
    """Prints the announcement and a control port. Each line sent there calls a method."""
    control = listen()
    print(announcement, control.getsockname()[1], flush=True)
    while True:
        with control.accept()[0] as caller, caller.makefile("rw") as stream:
            try:
                method, *arguments = stream.readline().split()
                result = getattr(subject, method)(*arguments)
                print("ok", "" if result is None else result, file=stream)
            except (AttributeError, OSError, TypeError, ValueError) as error:
                print("error", error, file=stream)


def main(server_port):
    proxy = Proxy(server_port)
    obey(proxy, proxy.port)


if __name__ == "__main__":
    main(*sys.argv[1:])

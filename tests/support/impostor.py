#!/usr/bin/python3
"""A server on loopback that is not Redis, or not a sane one. It prints its port first.

    impostor.py BEHAVIOUR [ARGUMENT]...

answer TEXT            to every request
greet TEXT             before any request
hang_up [TEXT]         after the first request
flood HEAD UNIT        HEAD, then UNIT without end
drip HEAD UNIT         likewise, twenty times a second
quote                  an error that repeats the request, as Redis does for an unknown command
alert NUMBER           answers each TLS client with that fatal alert, and prints "alert"
note_sni CERT KEY      prints the server name that each TLS client asks for

Texts take backslash escapes, and PORT stands for the impostor's own.
"""

import contextlib
import socket
import ssl
import sys
import threading
import time

import resp


def requests(client):
    with client.makefile("rb") as stream:
        while words := resp.read_request(stream):
            yield words


def answer(client, text):
    for _ in requests(client):
        client.sendall(text)


def greet(client, text):
    client.sendall(text)
    answer(client, b"")


def hang_up(client, text=b""):
    next(requests(client), None)
    client.sendall(text)


def drip(client, head, unit, pause=0.05):
    next(requests(client), None)
    client.sendall(head)
    while True:
        client.sendall(unit)
        time.sleep(pause)


def flood(client, head, unit):
    drip(client, head, unit * (1 + 65536 // len(unit)), pause=0)


def quote(client):
    for words in requests(client):
        client.sendall(b"-ERR unknown command, with args: %s\r\n" % b" ".join(words[:3])[:60])


def alert(client, number):
    client.recv(65536)
    print("alert", flush=True)
    client.sendall(bytes([21, 3, 3, 0, 2, 2, int(number)]))


def note_sni(client, certificate, key):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    context.sni_callback = lambda _, name, __: print(f"SNI {name}", flush=True)
    with context.wrap_socket(client, server_side=True) as secured:
        answer(secured, b"-ERR noted\r\n")


def serve(behaviour, client, arguments):
    with client, contextlib.suppress(OSError):
        behaviour(client, *arguments)


def main(name, *texts):
    behaviour = globals()[name]
    listener = socket.create_server(("127.0.0.1", 0))
    port = str(listener.getsockname()[1])
    arguments = [text.replace("PORT", port).encode().decode("unicode_escape").encode("latin-1")
                 for text in texts]
    print(port, flush=True)
    while True:
        client, _ = listener.accept()
        threading.Thread(target=serve, args=(behaviour, client, arguments), daemon=True).start()


if __name__ == "__main__":
    main(*sys.argv[1:])

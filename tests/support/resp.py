"""Just enough of Redis's protocol for the test kit.

    connection.sendall(encode("GET", "key"))
    value = read(connection.makefile("rb"))    # str, int, list or None; raises ReplyError
"""


class ReplyError(Exception):
    pass


def encode(*words):
    words = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(w), w) for w in words)


def read(stream):
    line = stream.readline()
    if not line:
        raise ConnectionError("connection closed")
    kind, text = line[:1], line[1:-2].decode(errors="replace")
    if kind == b"-":
        raise ReplyError(text)
    if kind == b"+":
        return text
    number = int(text)
    if kind == b":":
        return number
    if number < 0:
        return None
    if kind == b"$":
        return stream.read(number + 2)[:-2].decode(errors="replace")
    return [read(stream) for _ in range(number)]


def read_request(stream):
    """The words of the next request, as bytes; None if the stream ends first."""
    try:
        count = int(stream.readline()[1:])
        words = [stream.read(int(stream.readline()[1:]) + 2) for _ in range(count)]
    except ValueError:
        return None
    return [word[:-2] for word in words] if words[-1].endswith(b"\r\n") else None

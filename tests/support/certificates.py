#!/usr/bin/python3
"""A throwaway certificate authority, made with openssl.

    certificates.py DIR                    makes DIR/{ca,server,client}.{crt,key}
    certificates.py DIR NAME SAN [DAYS]    also NAME.crt and NAME.key; DAYS -1 has expired

server.crt is good for localhost, 127.0.0.1 and ::1. Another DIR is another authority.
"""

import subprocess
import sys
from pathlib import Path

NEW_KEY = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"


def openssl(directory, arguments, stdin=None):
    return subprocess.run(["openssl", *arguments.split()], cwd=directory, input=stdin,
                          capture_output=True, check=True).stdout


def issue(directory, name, alternative_names, days=2):
    Path(directory, f"{name}.ext").write_text(f"subjectAltName={alternative_names}\n")
    request = openssl(directory, f"req {NEW_KEY} -subj /CN={name} -keyout {name}.key")
    openssl(directory, f"x509 -req -CA ca.crt -CAkey ca.key -CAcreateserial -days {days} "
                       f"-extfile {name}.ext -out {name}.crt", request)


def create(directory):
    """Does nothing if the directory has an authority already."""
    if Path(directory, "ca.crt").exists():
        return
    Path(directory).mkdir(parents=True, exist_ok=True)
    openssl(directory, f"req -x509 {NEW_KEY} -subj /CN=test-ca -days 2 -keyout ca.key -out ca.crt")
    issue(directory, "server", "DNS:localhost,IP:127.0.0.1,IP:::1")
    issue(directory, "client", "DNS:client")


if __name__ == "__main__":
    create(sys.argv[1])
    if sys.argv[2:]:
        issue(*sys.argv[1:])

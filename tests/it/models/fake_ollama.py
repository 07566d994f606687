#!/usr/bin/env python3
"""Stands in for the `ollama` program. It leaves all answers to the test's own server, whose port the test fills in."""

import http.client
import json
import os
import socket
import sys
import threading
from pathlib import Path

TEST_SERVER = ("127.0.0.1", int("PORT"))


def relay(source: socket.socket, target: socket.socket) -> None:
    while data := source.recv(65536):
        target.sendall(data)
    target.shutdown(socket.SHUT_WR)


def report(facts: object) -> None:
    connection = http.client.HTTPConnection(*TEST_SERVER)
    connection.request("POST", f"/{sys.argv[1]}", json.dumps(facts))
    answer = connection.getresponse()
    if answer.status != 200:
        sys.exit(answer.read().decode())


if sys.argv[1] == "create":
    folder = Path(Path(sys.argv[4]).read_text(encoding="utf-8").split('"')[1])
    report({"name": sys.argv[2], "files": {file.name: file.read_text(encoding="utf-8") for file in folder.iterdir()}})
else:
    report(dict(os.environ))
    host, port = os.environ["OLLAMA_HOST"].split(":")
    with socket.create_server((host, int(port))) as listener:
        while True:
            client, server = listener.accept()[0], socket.create_connection(TEST_SERVER)
            for ends in ((client, server), (server, client)):
                threading.Thread(target=relay, args=ends, daemon=True).start()

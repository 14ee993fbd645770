"""Runs the easyfirst command for each line of input, and answers with a line. Every host is the mock at HF_ENDPOINT.

The Hub's client reads its settings as it loads, so this needs a process of its own.
"""

import io
import json
import os
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from unittest import mock

import datasets
import requests
from sklearn.datasets import _twenty_newsgroups

from easyfirst.cli.main import main
from easyfirst.data import texts
from easyfirst.data.readers import files

MOCK = os.environ["HF_ENDPOINT"]
CHECKSUMS = json.loads(sys.argv[1])  # Of the mock's files, by their real URLs


def at_the_mock(url):
    return url.replace("https://", f"{MOCK}/")


def refuse_other_hosts(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] != "127.0.0.1":
        raise OSError(f"A test tried to reach {arguments[0]}.")


sys.addaudithook(refuse_other_hosts)
datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = datasets.config.USE_PARQUET_EXPORT = False  # These have their own hosts.
get = requests.Session.get
requests.Session.get = lambda session, url, **options: get(session, at_the_mock(url), **options)
archive = _twenty_newsgroups.ARCHIVE
_twenty_newsgroups.ARCHIVE = archive._replace(url=at_the_mock(archive.url), checksum=CHECKSUMS[archive.url])
mock.patch("huggingface_hub.utils._http.time", wraps=time, sleep=lambda _: None).start()  # Between its attempts
files.SHA256 = {url: CHECKSUMS[url] for url in files.SHA256}
(texts.REUTERS_SHA256,) = (checksum for url, checksum in CHECKSUMS.items() if url.endswith("reuters.npz"))

for line in sys.stdin:
    sys.argv = ["easyfirst", *json.loads(line)]
    output, status = io.StringIO(), 0
    with redirect_stdout(output), redirect_stderr(output):
        try:
            main()
        except SystemExit as stop:
            status = stop.code
    print(json.dumps([status, output.getvalue()]), flush=True)

"""Asks for recommendations at a steady rate, whether or not earlier answers have come."""

import asyncio
import json
import re
import sys
import time
from pathlib import Path

import uvloop

_CONNECTIONS = 64
_LENGTH = re.compile(rb"content-length: (\d+)")
_KEPT_EVERY = 97


async def ask(port: int, paths: list[str], rate: float, seconds: float) -> dict[str, object]:
    """A request's wait counts from when it was due. At rate 0, each connection asks as fast as it can."""
    idle: asyncio.Queue[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = asyncio.Queue()
    for _ in range(_CONNECTIONS):
        idle.put_nowait(await asyncio.open_connection("127.0.0.1", port))
    waits_s, answers = [], []

    async def one(path: str, due: float, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.write(f"GET {path} HTTP/1.1\r\nhost: localhost\r\n\r\n".encode())
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(_LENGTH.search(head)[1]))
        waits_s.append(time.perf_counter() - due)
        if not head.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(head + body)
        if len(waits_s) % _KEPT_EVERY == 0:
            answers.append((path, body.decode()))
        idle.put_nowait((reader, writer))

    began, sent = time.perf_counter(), 0
    async with asyncio.TaskGroup() as requests:
        while (due := began + sent / rate if rate else time.perf_counter()) < began + seconds:
            while due > time.perf_counter():
                # The loop's timers count whole milliseconds, and a shorter sleep would spin.
                await asyncio.sleep(0.001)
            requests.create_task(one(paths[sent % len(paths)], due, *await idle.get()))
            sent += 1
    return {"rate": sent / (time.perf_counter() - began), "waits_s": waits_s, "answers": answers}


if __name__ == "__main__":
    port, paths, rate, seconds, output = sys.argv[1:]
    asking = ask(int(port), Path(paths).read_text().split(), float(rate), float(seconds))
    Path(output).write_text(json.dumps(uvloop.run(asking)))

"""Forwards TCP connections on loopback, and holds every byte back for a while in each direction.

Usage: delay.py MILLISECONDS FROM:TO [FROM:TO ...]
"""

import asyncio
import contextlib
import sys
import time
from functools import partial


async def carry(source: asyncio.StreamReader, sink: asyncio.StreamWriter, delay: float) -> None:
    """Copies one direction of a connection, `delay` seconds late."""
    under_way: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

    async def deliver() -> None:
        while (parcel := await under_way.get())[1]:
            await asyncio.sleep(parcel[0] - time.monotonic())
            sink.write(parcel[1])
        sink.close()

    delivery = asyncio.create_task(deliver())
    with contextlib.suppress(ConnectionError):
        while data := await source.read(1 << 16):
            under_way.put_nowait((time.monotonic() + delay, data))
    under_way.put_nowait((0, b""))
    await delivery


async def forward(
    port: int, delay: float, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    """Joins a new connection to `port`."""
    try:
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
    except ConnectionError:
        writer.close()
        return
    await asyncio.gather(carry(reader, far_writer, delay), carry(far_reader, writer, delay))


async def main(milliseconds: str, *routes: str) -> None:
    """Listens until it is killed."""
    for route in routes:
        near, far = map(int, route.split(":"))
        await asyncio.start_server(partial(forward, far, int(milliseconds) / 1000), "127.0.0.1", near)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))

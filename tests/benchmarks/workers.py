"""Shared jobs: how workers add up, and what a page costs the database."""

import asyncio
import threading
import time
import uuid
from collections import Counter

from tests.benchmarks import runs
from tests.benchmarks.servers import made_up
from tests.support.databases import Server


def crawl(origin, workers, concurrency, database=None):
    name, more = uuid.uuid4().hex, {"JOB_DATABASE": database} if database else {}
    with runs.scratch() as folder:
        started, processes = time.perf_counter(), []
        for number in range(workers):
            (place := folder / str(number)).mkdir()
            options = {"JOBDIR": place / name, **runs.at_once(concurrency), **more}
            processes.append(runs.start(runs.ours(origin + "/p/0", place, **options), place))
        assert [process.wait() for process in processes] == [0] * workers
        return time.perf_counter() - started


def counting_relay(port, totals):
    """A relay to the database that counts bytes, and a round trip each time that the client speaks anew."""
    loop = asyncio.new_event_loop()

    async def relay(client_in, client_out):
        server_in, server_out = await asyncio.open_connection("127.0.0.1", port)
        last = [""]

        async def pump(source, sink, direction):
            while data := await source.read(1 << 20):
                totals[direction] += len(data)
                totals["round trips"] += direction == "bytes in" != last[0]
                last[0] = direction
                sink.write(data)
            sink.close()

        await asyncio.gather(pump(client_in, server_out, "bytes in"), pump(server_in, client_out, "bytes out"))

    server = loop.run_until_complete(asyncio.start_server(relay, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return server.sockets[0].getsockname()[1]


def main():
    for kind in ("postgresql", "mysql"):
        server = Server(kind)
        try:
            with made_up(pages=1200, latency=0.1) as (origin,):
                one, four = (crawl(origin, workers, 4, server.url) for workers in (1, 4))
                print(f"{kind}, 100 ms latency: 1 worker {one:.1f} s, 4 workers {four:.1f} s ({one / four:.1f}x)")
            with made_up(pages=5000) as (origin,):
                local, shared = crawl(origin, 1, 32), crawl(origin, 1, 32, server.url)
                print(f"{kind}, no latency: SQLite {local:.1f} s, one worker {shared:.1f} s ({local / shared:.0%})")
                totals = Counter()
                crawl(origin, 1, 32, server.url.replace(str(server.port), str(counting_relay(server.port, totals))))
                print(f"{kind}, a page:", {name: round(total / 5000, 2) for name, total in totals.items()}, flush=True)
        finally:
            server.remove()


if __name__ == "__main__":
    main()

"""Long work in a process of its own, which leaves the server and its workers free."""

import asyncio
import json
import sys
import tempfile
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from starlette.requests import Request

from nkdna_kg.server.access import rights_of
from nkdna_kg.server.routing import root_of

# Starts each event, as in a JSON text sequence (RFC 7464). Other output is a library's own.
EVENT_MARK = "\x1e"
_LONGEST_LINE = 2**26

Event = dict[str, Any]


async def events_of(
    request: Request, job: str, arguments: dict[str, Any], files: dict[str, bytes]
) -> AsyncGenerator[Event]:
    """Run a function of `job_process` in a folder with `files`. Closing this ends the process.

    Events have a `status` with the share `done`, or a `note`. The last has a `result` or `error`.
    """
    root, rights = root_of(request), asdict(rights_of(request))
    with tempfile.TemporaryDirectory(prefix="nkdna-", ignore_cleanup_errors=True) as folder:
        for name, data in files.items():
            await asyncio.to_thread(Path(folder, name).write_bytes, data)
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", f"{__package__}.job_process", str(root), folder),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            limit=_LONGEST_LINE,
            start_new_session=True,
        )
        assert process.stdin is not None
        assert process.stdout is not None
        try:
            process.stdin.write(json.dumps([job, arguments, rights], default=list).encode() + b"\n")
            async for line in process.stdout:
                other, mark, text = line.decode(errors="replace").partition(EVENT_MARK)
                sys.stderr.write(other)
                if mark:
                    yield (event := json.loads(text))
                    if event.keys() & {"result", "error"}:
                        return
            yield {"error": "the work ended early; the server's standard error may say why"}
        finally:
            with suppress(ProcessLookupError):
                process.kill()

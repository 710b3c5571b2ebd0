"""The page on which people play and study the games."""

import socket
import threading
import webbrowser
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from bonspiel.agents import AgentSpec
from bonspiel.envs.core import InputError
from bonspiel.web.profile import PageProfile

__all__ = ["PageProfile", "play"]


def play(runs: Sequence[AgentSpec] = (), *, host: str = "127.0.0.1", port: int = 8150, browser: bool = True) -> None:
    """Serve the page until interrupted, with `runs` or any other agents on offer. Port 0 is any free one."""
    import uvicorn

    from bonspiel.web.roster import Roster
    from bonspiel.web.server import make_app
    from bonspiel.web.work import Traffic

    roster = Roster(runs)
    traffic = Traffic()
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error}; try another --port") from None
    with listener:
        shown = "127.0.0.1" if host == "0.0.0.0" else f"[{host}]" if ":" in host else host
        address = f"http://{shown}:{listener.getsockname()[1]}/"
        print(f"Playing at {address}", flush=True)
        threading.Thread(target=roster.warm_up, args=[traffic.wait_for_quiet], daemon=True).start()
        if browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server = uvicorn.Server(uvicorn.Config(make_app(roster, host, traffic), log_level="warning", ws="none"))
        with ThreadPoolExecutor(1) as pool:  # the server needs an event loop of its own, and a notebook has one running
            try:
                pool.submit(server.run, [listener]).result()
            finally:
                server.should_exit = server.force_exit = True

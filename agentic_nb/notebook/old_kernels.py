"""Makes the canvas work on ipykernel before 7.4. All our use of its private parts is here."""

from collections.abc import Iterator
from typing import Any

from ipykernel._version import version_info

from agentic_nb import host
from agentic_nb.overlay import shared

_COMM_MESSAGES = ("comm_open", "comm_msg", "comm_close")


def prevent_lost_requests() -> None:
    """7.0 to 7.3 stop reading for good if a request arrives just as a reply leaves.

    A canvas makes that likely. As 7.4 does, we send replies through the socket's stream.
    """
    kernel = host.kernel()
    if version_info[:2] < (7, 4) and (thread := getattr(kernel, "shell_channel_thread", None)):
        thread.manager._shell_socket = kernel.shell_stream


@shared
def deliver_clicks_at_once() -> Iterator[None]:
    """Older kernels queue a widget's messages behind the running cell."""
    if version_info[:2] >= (7, 4):
        yield
        return
    kernel = host.kernel()
    stream = _main_shell_stream(kernel)
    enqueue = stream._recv_callback

    def receive(frames: list[Any]) -> Any:
        session = kernel.session
        identities, parts = session.feed_identities(frames, copy=False)
        # Only the header is read here: a signature can be checked once, and never again.
        kind = session.unpack(parts[1].bytes)["msg_type"]
        if kind not in _COMM_MESSAGES:
            return enqueue(frames)
        message = session.deserialize(parts, content=True, copy=False)
        kernel.shell_handlers[kind](stream, identities, message)
        kernel._publish_status("idle", "shell", parent=message)
        return None

    stream.on_recv(receive, copy=False)
    try:
        yield
    finally:
        stream.on_recv(enqueue, copy=False)


def _main_shell_stream(kernel: Any) -> Any:
    if thread := getattr(kernel, "shell_channel_thread", None):
        return thread.manager.get_shell_channel_to_subshell_pair(None).to_stream
    return kernel.shell_stream

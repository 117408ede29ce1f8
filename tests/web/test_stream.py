import json
import socket as sockets

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from driving import gather, is_finished, read_until
from harness.server import eventually


def send(socket, **message):
    socket.send(json.dumps(message))


def test_a_listener_gets_every_metric_before_the_end_and_no_views(server):
    run = server.start(preset="zero-init", params={"steps": 400})
    for _ in ("while it runs", "afterwards"):
        with server.stream(run) as socket:
            messages = read_until(socket, is_finished)
        assert gather(messages) == server.call("GET", f"{run}/metrics")
        assert {message["type"] for message in messages} == {"status", "metrics", "diagnosis"}


def test_reconnecting_from_the_cursor_loses_and_repeats_nothing(server):
    run, messages, cursor, visits = server.start(params={"steps": 600}, speed=600), [], 0, 0
    while not (messages and is_finished(messages[-1])):
        with server.stream(run, f"?cursor={cursor}") as socket:
            messages += read_until(socket, lambda message: message["type"] == "metrics" or is_finished(message))
        cursor, visits = messages[-1].get("cursor"), visits + 1
    assert visits > 3
    assert gather(messages) == server.call("GET", f"{run}/metrics")


def test_views_wait_for_acknowledgements_and_then_show_the_latest(server):
    run = server.start(params={"steps": 1000}, paused=True, speed=3000)
    with server.stream(run) as socket:
        send(socket, type="subscribe", views={"output": {}})
        assert read_until(socket, lambda message: message["type"] == "view")[-1]["step"] == 0
        server.call("POST", f"{run}/resume")
        assert [message["type"] for message in read_until(socket, is_finished)].count("view") == 1
        send(socket, type="ack", view="output")
        frame = read_until(socket, lambda message: message["type"] == "view")[-1]
    assert (frame["step"], frame["view"]) == (1000, server.call("GET", f"{run}/views/output"))


def test_a_socket_that_stops_reading_holds_nobody_up_and_later_gets_everything(server):
    run = server.start(params={"steps": 600, "hidden": [64] * 6}, speed=200)
    narrow = sockets.socket()
    narrow.setsockopt(sockets.SOL_SOCKET, sockets.SO_RCVBUF, 4096)
    narrow.connect(("127.0.0.1", server.port))
    with server.stream(run, sock=narrow, max_queue=1) as stalled, server.stream(run) as healthy:
        send(stalled, type="subscribe", views={"network": {}})
        heard = []
        while not (heard and is_finished(heard[-1])):
            send(stalled, type="ack", view="network")  # it asks for frames of 250 kB, and reads none
            heard.append(json.loads(healthy.recv(60)))
        late = read_until(stalled, is_finished)
    assert gather(late) == gather(heard) == server.call("GET", f"{run}/metrics")


def test_a_bad_message_gets_an_error_and_the_socket_lives_on(server):
    with server.stream(server.start(paused=True)) as socket:
        subscriptions = [{"nope": {}}, {"warp": {"back": 99}}]
        for text in ("{", b"\xff", "{}", *(json.dumps({"type": "subscribe", "views": v}) for v in subscriptions)):
            socket.send(text)
            assert read_until(socket, lambda message: message["type"] == "error")[-1]["problem"]["status"] in (404, 422)
        send(socket, type="subscribe", views={"point": {"x": 1}, "warp": {"back": 99}})
        assert read_until(socket, lambda message: message["type"] == "view")[-1]["view"]["kind"] == "bars"


def test_a_message_over_the_limit_closes_the_socket_naming_the_limit(server):
    with server.stream(server.start(paused=True)) as socket, pytest.raises(ConnectionClosed, match=r"1009.*65536"):
        socket.send("x" * 70_000)
        read_until(socket, lambda message: False)


def test_deleting_a_run_closes_its_sockets(server):
    run = server.start(params={"steps": 10**6})
    eventually(lambda: server.call("GET", run)["step"])
    with server.stream(run) as socket, pytest.raises(ConnectionClosed, match="4404"):
        server.call("DELETE", run)
        read_until(socket, lambda message: False)
    assert server.api.get(f"/api{run}").status_code == 404


def test_a_missing_run_or_a_bad_cursor_is_refused_at_the_handshake(server):
    run = server.start(paused=True)
    for path, query, status in (("/runs/x", "", 404), (run, "?cursor=-1", 422), (run, "?cursor=999", 422)):
        with pytest.raises(InvalidStatus, match=str(status)), server.stream(path, query):
            pass
